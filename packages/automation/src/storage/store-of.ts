import { type Database, type Transaction, transact } from '@red/core';
import { erasedKeysIn } from '@red/surrogate-keys/internal';
import type { AutomationStore } from './automation-store.js';
import { memoryStore } from './memory/memory-store.js';
import { postgresStore } from './postgres/postgres-store.js';
import { withRedaction } from './redact-records.js';

export function storeOf(tx: Transaction): AutomationStore {
  const store = tx.kind === 'memory' ? memoryStore(tx) : postgresStore(tx.db, tx);
  return withRedaction(store, (texts) => erasedKeysIn(tx, texts));
}

/** For work whose statements need no common transaction. On Postgres it starts none. */
export function withStore<T>(db: Database, work: (store: AutomationStore) => Promise<T>): Promise<T> {
  if (db.kind === 'memory') return transact(db, (tx) => work(storeOf(tx)));
  return work(withRedaction(postgresStore(db, db), (texts) => transact(db, (tx) => erasedKeysIn(tx, texts))));
}
