import { type Database, migrate, type Transaction, transact } from '@red/core';
import { type SecurityStore, securityStoreOf } from '@red/historisation/internal';
import { securityFormat } from '../format/security-format.js';

/** Installs the `security` format if needed, and runs a transaction on the store of grants. */
export async function withGrants<Result>(
  db: Database,
  options: Parameters<typeof transact>[2],
  work: (store: SecurityStore, tx: Transaction) => Promise<Result>,
): Promise<Result> {
  await migrate(db, securityFormat);
  return transact(db, (tx) => work(securityStoreOf(tx), tx), options);
}
