import type { Transaction } from '@red/core';
import { memoryStorage } from './memory/memory-storage.js';
import { postgresStorage } from './postgres/postgres-storage.js';
import type { Storage } from './stores.js';

export function storageOf(tx: Transaction): Storage {
  return tx.kind === 'memory' ? memoryStorage(tx) : postgresStorage(tx);
}
