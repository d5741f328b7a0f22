import { type Database, RedError, type Transaction, transact } from '@red/core';
import { entryOfError, logEntry, type NewLogEntry } from './log-entry.js';
import type { RunCounts, RunHandle, RunStatus } from './run.js';
import { announceCommit } from './run-commits.js';
import { endSpan } from './run-spans.js';
import type { Dependency } from './run-store.js';
import { runStoreOf } from './store-of.js';
import { unwatch } from './watch.js';

interface Warning {
  readonly code: string;
  readonly message: string;
}

export interface RunOutcome {
  readonly status?: 'done' | 'skipped' | undefined;
  readonly checksum?: string | undefined;
  /** Goes to the log just before the end. */
  readonly warning?: Warning | readonly Warning[] | undefined;
  readonly counts?: RunCounts | undefined;
}

export interface FailedOutcome {
  readonly status?: 'failed' | 'held' | undefined;
  readonly counts?: RunCounts | undefined;
  readonly checksum?: string | undefined;
  /** Entries that were waiting for the failed transaction. */
  readonly entries?: readonly NewLogEntry[] | undefined;
}

/** Ends the run with its working transaction. Await it, and let a refusal roll the transaction back. */
export async function finishRun(tx: Transaction, run: RunHandle, outcome: RunOutcome = {}): Promise<void> {
  const { status = 'done', checksum, counts = {}, warning = [] } = outcome;
  const warnings = [warning].flat().map(({ code, message }) => logEntry('warning', code, message));
  if (warnings.length > 0) await runStoreOf(tx).append(run.id, warnings);
  const entry =
    status === 'done'
      ? logEntry('info', 'RUN_DONE', 'The run is done.', { counts })
      : logEntry('info', 'RUN_SKIPPED', 'The run was skipped: its file is loaded already.');
  const dependencies = await runStoreOf(tx).end(run.id, { status, checksum, counts, entry });
  if (!dependencies) {
    throw new RedError(
      'RUN_NOT_RUNNING',
      `Run ${run.id} is not running, so it cannot end. Start a new run.`,
      {
        details: { run: run.id },
      },
    );
  }
  const withdrawn = dependencies.filter(isWithdrawn).map(({ group }) => group);
  if (withdrawn.length > 0) throw dependencyMissing(run, withdrawn);
  tx.onCommit(() => afterCommit(tx.db, run.id, status, counts));
}

export function afterCommit(db: Database, id: number, status: RunStatus, counts: RunCounts): void {
  unwatch(db, id);
  endSpan(db, id, { status, counts });
  if (status === 'done') announceCommit(db, id);
}

/** A group that was reloaded meanwhile counts too: the run may have read the data that is gone. */
function isWithdrawn({ atStart, now }: Dependency): boolean {
  return now === null || (atStart !== null && atStart !== now);
}

export function dependencyMissing(run: RunHandle, groups: readonly number[]): RedError {
  return new RedError(
    'DEPENDENCY_MISSING',
    `Run ${run.id} depends on run groups that are not loaded, or were reversed while it ran: ` +
      `${groups.slice(0, 20).join(', ')}. The run has failed. Load them, then run it again.`,
    { details: { run: run.id, groups } },
  );
}

/**
 * Records a failure, after the working transaction has ended. A run whose commit went through stays done. It never
 * throws: a run that cannot be recorded falls silent, and so reads as failed.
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
  unwatch(db, run.id);
  endSpan(db, run.id, { status, counts, errorCode: entry.code });
}
