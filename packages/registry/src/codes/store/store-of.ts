import type { Database, Transaction } from '@red/core';
import type { CodeStore } from './code-store.js';
import { memoryCodeStore } from './memory/memory-code-store.js';
import { postgresCodeStore } from './postgres/postgres-code-store.js';

export function codeStoreOf(tx: Transaction): CodeStore {
  return tx.kind === 'memory' ? memoryCodeStore(tx) : postgresCodeStore(tx.db, tx);
}

/** For work of single statements, which on Postgres need no transaction around them. */
export function withCodeStore<T>(db: Database, work: (store: CodeStore) => Promise<T>): Promise<T> {
  return db.kind === 'memory'
    ? db.transaction((tx) => work(memoryCodeStore(tx)))
    : work(postgresCodeStore(db, db));
}
