import { RedError } from '../red-error.js';
import type { Database } from './database.js';

/** Gives a clear error if a caller passes a promise, a URL or a driver's client instead of a handle. */
export function checkDatabase(db: Database): void {
  if (typeof db?.slot === 'function') return;
  const advice =
    db instanceof Promise
      ? 'The database is still a promise: await connect() or openEmbedded() first.'
      : 'Pass the database as connect(), openEmbedded() or inMemory() returns it.';
  throw new RedError('INVALID_OPTIONS', `${advice} Nothing was changed.`);
}
