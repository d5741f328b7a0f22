import { checkDatabase } from './check-database.js';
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
