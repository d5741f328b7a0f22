import { type Database, migrate, type Transaction, type TransactionOptions, transact } from '@red/core';
import { applyTable } from '@red/historisation';
import {
  definitionsLock,
  type SecurityStore,
  securityStoreOf,
  storageOf,
  tableLock,
} from '@red/historisation/internal';
import { securityFormat } from '../format/security-format.js';
import { isMart } from '../marts/define-mart.js';
import { splitTarget, type Target } from './grant-request.js';

/** Held while grants or groups change. Take it after the locks of tables and of definitions. */
const grantsLock = 'security grants';

type Work<Result> = (store: SecurityStore, tx: Transaction) => Promise<Result>;

/** Installs the `security` format if needed, and runs a transaction on the store of grants. */
export async function withGrants<Result>(
  db: Database,
  options: TransactionOptions,
  work: Work<Result>,
): Promise<Result> {
  await migrate(db, securityFormat);
  return transact(db, (tx) => work(securityStoreOf(tx), tx), options);
}

/**
 * The same with the locks for granting on `relations`. It waits for a table's loads only if it is not secured yet. The
 * `given` tables are created first if they do not exist, so that grants can come before the first load.
 */
export async function whileGranting<Result>(
  db: Database,
  given: readonly Target['table'][],
  relations: readonly string[],
  work: Work<Result>,
): Promise<Result> {
  for (const table of given) {
    if (typeof table !== 'object' || isMart(table)) continue;
    if (!(await withGrants(db, {}, (_, tx) => storageOf(tx).catalog.definition(table.name))))
      await applyTable(db, table, { keepProtection: true });
  }
  return withGrants(db, { restartable: true }, async (store, tx) => {
    const secured = await store.secured();
    const waiting = relations.filter((relation) => !secured.has(relation));
    const tableLocks = waiting.map((relation) => tableLock(splitTarget(relation).name)).sort();
    for (const lock of [...tableLocks, definitionsLock, grantsLock]) await tx.lock(lock);
    return work(store, tx);
  });
}

/** The same with the lock for ending grants. */
export function whileRevoking<Result>(db: Database, work: Work<Result>): Promise<Result> {
  return withGrants(db, { restartable: true }, async (store, tx) => {
    await tx.lock(grantsLock);
    return work(store, tx);
  });
}
