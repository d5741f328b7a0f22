import { type Database, type Transaction, transact } from '@red/core';
import { jobStoreOf, jobStoreOutsideTransaction } from '@red/historisation/internal';
import type { AutomationStore } from './automation-store.js';

export function storeOf(tx: Transaction): AutomationStore {
  return jobStoreOf(tx) as AutomationStore;
}

/** For work whose statements need no common transaction. On Postgres it starts none. */
export function withStore<T>(db: Database, work: (store: AutomationStore) => Promise<T>): Promise<T> {
  if (db.kind === 'memory') return transact(db, (tx) => work(storeOf(tx)));
  return work(jobStoreOutsideTransaction(db) as AutomationStore);
}
