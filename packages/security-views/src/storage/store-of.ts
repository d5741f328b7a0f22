import type { Transaction } from '@red/core';
import { memoryStore } from './memory/memory-store.js';
import { postgresStore } from './postgres/postgres-store.js';
import type { SecurityStore } from './security-store.js';

export function storeOf(tx: Transaction): SecurityStore {
  return tx.kind === 'memory' ? memoryStore(tx) : postgresStore(tx);
}
