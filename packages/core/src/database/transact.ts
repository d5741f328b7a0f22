import { RedError } from '../red-error.js';
import type { Database, Transaction, TransactionOptions } from './database.js';

/** Runs a transaction on either kind of database. */
export function transact<T>(
  db: Database,
  work: (tx: Transaction) => Promise<T> | T,
  options?: TransactionOptions,
): Promise<T> {
  checkDatabase(db);
  return db.kind === 'memory' ? db.transaction(work, options) : db.transaction(work, options);
}

/** Gives a clear error if a caller passes a promise, a URL or a driver's client instead of a handle. */
export function checkDatabase(db: Database): void {
  if (typeof db?.slot === 'function') return;
  const advice =
    db instanceof Promise
      ? 'The database is still a promise: await connect() or openEmbedded() first.'
      : 'Pass the database as connect(), openEmbedded() or inMemory() returns it.';
  throw new RedError('INVALID_OPTIONS', `${advice} Nothing was changed.`);
}
