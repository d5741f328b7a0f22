import type { SqlDatabase } from './database.js';
import { isHosted, outerHandle } from './join-transaction.js';

/** For each component, the version that this handle knows to be installed. `within` starts from what is committed. */
export function installedVersions(db: SqlDatabase): Map<string, number> {
  return db.slot('core/formats', () => new Map(isHosted(db) ? installedVersions(outerHandle(db)) : []));
}

/** True if the functions of core's format, which came with its version 2, are known to be committed. */
export function hasCoreFunctions(db: SqlDatabase): boolean {
  return (installedVersions(outerHandle(db)).get('core') ?? 0) >= 2;
}
