import type { Transaction } from '@red/core';
import { addAmbientParameters } from './ambient-parameters.js';
import { afterCommit } from './end-run.js';
import type { RunHandle } from './model/run.js';
import { endSpan, startSpan } from './run-spans.js';
import type { DoneRun } from './store/run-store.js';
import { runStoreOf } from './store/store-of.js';

// Work that takes only milliseconds, such as an edit, is not logged as running. Its run is stored once, as done, with
// the work itself. If the work fails, it leaves no run.

/** Draws the numbers of a new run and its group. It stores nothing. */
export function reserveRun(tx: Transaction): Promise<RunHandle> {
  return runStoreOf(tx).reserve();
}

/** Queues the write of a reserved run. Its labels must name no erased person. */
export function recordRun(tx: Transaction, handle: RunHandle, run: DoneRun): void {
  const { id } = handle;
  runStoreOf(tx).insertDone(handle, addAmbientParameters(run));
  startSpan(tx.db, handle, run);
  tx.onCommit(() => afterCommit(tx.db, id, 'done', run.counts));
  tx.onRollback(() => endSpan(tx.db, id, { status: 'rolled back' }));
}
