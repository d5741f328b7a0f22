import { type SqlDatabase, type Transaction, transact } from '@red/core';
import { erasedKeysIn, type Redactor, type SearchedTable } from '@red/surrogate-keys/internal';
import type { JobStore } from './job-store.js';
import { memoryJobs, redactMemoryJobs } from './memory-jobs.js';
import { postgresJobs, redactPostgresJobs } from './postgres-jobs.js';
import { withRedaction } from './redact-records.js';

export function jobStoreOf(tx: Transaction): JobStore {
  const store = tx.kind === 'memory' ? memoryJobs(tx) : postgresJobs(tx.db, tx);
  return withRedaction(store, (texts) => erasedKeysIn(tx, texts));
}

export function jobStoreOutsideTransaction(db: SqlDatabase): JobStore {
  return withRedaction(postgresJobs(db, db), (texts) => transact(db, (tx) => erasedKeysIn(tx, texts)));
}

/** Removes erased people from the stored records. */
export async function redactJobs(tx: Transaction, redactor: Redactor): Promise<SearchedTable[]> {
  if (tx.kind === 'postgres') return redactPostgresJobs(tx, redactor);
  redactMemoryJobs(tx, redactor);
  return [];
}
