import type { Transaction } from '@red/core';
import { memoryRunStore } from './memory/memory-run-store.js';
import { postgresRunStore } from './postgres/postgres-run-store.js';
import type { RunStore } from './run-store.js';
import { screenRuns } from './screen-runs.js';

export function runStoreOf(tx: Transaction): RunStore {
  return screenRuns(tx, tx.kind === 'memory' ? memoryRunStore(tx) : postgresRunStore(tx));
}
