import { type Database, type Remedy, type Transaction, transact } from '@red/core';
import { isJoined } from '@red/core/internal';
import { stopHeartbeat } from './liveness.js';
import { entryOfError, logEntry, type NewLogEntry } from './model/log-entry.js';
import type { RunCounts, RunHandle, RunStatus } from './model/run.js';
import { dependencyMissing, runNotRunning } from './model/run-errors.js';
import { announceCommit } from './on-run-committed.js';
import { endSpan } from './run-spans.js';
import type { Dependency } from './store/run-store.js';
import { runStoreOf } from './store/store-of.js';

interface Warning {
  readonly code: string;
  readonly message: string;
  readonly remedies?: readonly Remedy[];
}

/** What `finishRun` records. The status defaults to `done`. */
export interface RunOutcome {
  readonly status?: 'done' | 'skipped' | undefined;
  readonly checksum?: string | undefined;
  /** Logged just before the run's last entry. */
  readonly warning?: Warning | readonly Warning[] | undefined;
  readonly counts?: RunCounts | undefined;
}

/** What `failRun` records. The status defaults to `failed`. */
export interface FailedOutcome {
  readonly status?: 'failed' | 'held' | undefined;
  readonly counts?: RunCounts | undefined;
  readonly checksum?: string | undefined;
  /** Log entries that the failed transaction would have written. */
  readonly entries?: readonly NewLogEntry[] | undefined;
}

/** Ends the run inside the transaction that did its work. Await it. If it throws, let that transaction roll back. */
export async function finishRun(tx: Transaction, run: RunHandle, outcome: RunOutcome = {}): Promise<void> {
  const { status = 'done', checksum, counts = {}, warning = [] } = outcome;
  await logWarnings(tx, run, [warning].flat());
  const entry =
    status === 'done'
      ? logEntry('info', 'RUN_DONE', 'The run is done.', { counts })
      : logEntry('info', 'RUN_SKIPPED', 'The run was skipped: its file is loaded already.');
  const dependencies = await runStoreOf(tx).end(run.id, { status, checksum, counts, entry });
  if (!dependencies) throw runNotRunning(run.id, 'is not running, so it cannot end. Start a new run.');
  const missing = dependencies.filter(isMissing).map(({ group }) => group);
  if (missing.length > 0) throw dependencyMissing(run, missing);
  tx.onCommit(() => afterCommit(tx.db, run.id, status, counts));
  // The transaction that a handle has joined can still fail after the call has returned.
  if (isJoined(tx.db)) tx.onRollback(() => afterRollback(tx.db, run.id));
}

export async function logWarnings(
  tx: Transaction,
  run: RunHandle,
  warnings: readonly Warning[],
): Promise<void> {
  const entries = warnings.map(({ code, message, remedies }) =>
    logEntry('warning', code, message, { remedies }),
  );
  if (entries.length > 0) await runStoreOf(tx).append(run.id, entries);
}

function afterRollback(db: Database, id: number): void {
  stopHeartbeat(db, id);
  endSpan(db, id, { status: 'rolled back' });
}

export function afterCommit(db: Database, id: number, status: RunStatus, counts: RunCounts): void {
  stopHeartbeat(db, id);
  endSpan(db, id, { status, counts });
  if (status === 'done') announceCommit(db, id);
}

/** True if the group is not loaded, or was reloaded meanwhile: the run may have read the data that was replaced. */
function isMissing({ atStart, now }: Dependency): boolean {
  return now === null || (atStart !== null && atStart !== now);
}

/**
 * Records a failure, after the run's transaction has ended. A run that has committed stays done. It never throws:
 * if the failure cannot be recorded, the run's heartbeat stops, and so it is shown as failed.
 */
export async function failRun(
  db: Database,
  run: RunHandle,
  error: unknown,
  { status = 'failed', counts = {}, checksum, entries = [] }: FailedOutcome = {},
): Promise<void> {
  const entry = entryOfError(error);
  await transact(db, async (tx) => {
    const store = runStoreOf(tx);
    if (entries.length > 0) await store.append(run.id, entries);
    await store.end(run.id, { status, counts, checksum, entry });
  }).catch(() => {});
  stopHeartbeat(db, run.id);
  endSpan(db, run.id, { status, counts, errorCode: entry.code });
}
