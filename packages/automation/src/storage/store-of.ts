import { type Database, type Transaction, transact } from '@red/core';
import type { AutomationStore } from './automation-store.js';
import { memoryStore } from './memory/memory-store.js';
import { postgresStore } from './postgres/postgres-store.js';

export function storeOf(tx: Transaction): AutomationStore {
  return tx.kind === 'memory' ? memoryStore(tx) : postgresStore(tx.db, tx);
}

/** For work of single statements, which on Postgres need no transaction around them. */
export function withStore<T>(db: Database, work: (store: AutomationStore) => Promise<T>): Promise<T> {
  return db.kind === 'memory' ? transact(db, (tx) => work(storeOf(tx))) : work(postgresStore(db, db));
}
