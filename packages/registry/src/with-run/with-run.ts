import {
  type Database,
  type MemoryTransaction,
  type SqlTransaction,
  type Transaction,
  type TransactionOptions,
  transact,
} from '@red/core';
import { checkInput, throwIfCancelled } from '@red/core/internal';
import { z } from 'zod';
import { commitRuns } from '../runs/commit-runs.js';
import { failRun, finishRun } from '../runs/end-run.js';
import type { RunCounts, RunHandle } from '../runs/model/run.js';
import { startRun } from '../runs/start-run.js';
import { runStoreOf } from '../runs/store/store-of.js';
import { admitRun } from './admit-run.js';
import { type ActiveRun, RunJournal } from './run-journal.js';
import { type RunOptions, runOptionsSchema } from './run-options.js';

/** The result of `withRun`. `value` is what the work returned; a skipped run does not call the work. */
export type RunResult<Value> = RunHandle & { readonly counts: RunCounts } & (
    | { readonly status: 'done'; readonly value: Value }
    | { readonly status: 'skipped'; readonly value: undefined }
  );

type TransactionOf<Db extends Database> = Db extends { kind: 'memory' } ? MemoryTransaction : SqlTransaction;
type TransactionWork<Db extends Database, Value> = (
  run: ActiveRun,
  tx: TransactionOf<Db>,
) => Promise<Value> | Value;

/**
 * Records any work as a run. The work may use any client, and `db` itself. If it fails, RED does not undo
 * what it has written.
 *
 * @example await withRun(db, { kind: 'import', file: { name: 'a.csv' } }, async (run) => importFile(run.id));
 */
export async function withRun<Value>(
  db: Database,
  given: RunOptions,
  work: (run: ActiveRun) => Promise<Value> | Value,
): Promise<RunResult<Value>> {
  return recordRun(db, given, work, db, async (journal, options) => {
    const { run } = journal;
    async function admit(tx: Transaction): Promise<boolean> {
      const admitted = await admitRun(tx, run, options);
      if (admitted) await runStoreOf(tx).admit(run.id);
      return admitted;
    }
    if (!(await transact(db, admit, { signal: options.signal, restartable: true }))) return skipped(run);
    const value = await work(run);
    await journal.close();
    // The work has had its effect, so a cancellation now comes too late.
    return commitRuns(db, [run], (tx) => finish(tx, journal, options, value));
  });
}

/** As `withRun`, but the reversal of an earlier run, the work and the run's end commit together or not at all. */
export function withRunTransaction<Db extends Database, Value>(
  db: Db,
  given: RunOptions,
  work: TransactionWork<Db, Value>,
): Promise<RunResult<Value>> {
  return runInTransaction(db, given, work, { runsCallback: true });
}

/** Like `withRunTransaction`, for RED's own work, which may be rolled back and restarted while it waits for a lock. */
export const withRestartableRun: typeof withRunTransaction = (db, given, work) =>
  runInTransaction(db, given, work, { restartable: true });

function runInTransaction<Db extends Database, Value>(
  db: Db,
  given: RunOptions,
  work: TransactionWork<Db, Value>,
  transaction: TransactionOptions,
): Promise<RunResult<Value>> {
  return recordRun(db, given, work, undefined, (journal, options) => {
    const { run } = journal;
    async function whole(tx: Transaction): Promise<RunResult<Value>> {
      journal.reset();
      if (!(await admitRun(tx, run, options))) return skipped(run);
      const value = await tx.guard(() => work(run, tx as TransactionOf<Db>));
      await journal.close();
      return finish(tx, journal, options, value);
    }
    return commitRuns(db, [run], whole, { ...transaction, signal: options.signal });
  });
}

/** Checks the call, starts the run, and records a failure of `attempt`. With `logTo`, entries are stored at once. */
async function recordRun<Result>(
  db: Database,
  given: RunOptions,
  work: unknown,
  logTo: Database | undefined,
  attempt: (journal: RunJournal, options: RunOptions) => Promise<Result>,
): Promise<Result> {
  const options = checkInput(runOptionsSchema(), given, 'The options of the run');
  checkInput(z.function(), work, 'The work of the run');
  const { file, ifLoaded, cascade, signal, ...request } = options;
  throwIfCancelled(signal);
  const target = file?.target ?? request.table ?? request.kind;
  const run = await startRun(db, { ...request, file: file && { name: file.name, target } });
  const journal = new RunJournal(run, logTo);
  try {
    return await attempt(journal, options);
  } catch (error) {
    await journal.close();
    await failRun(db, run, error, { counts: journal.counts, entries: journal.unwritten });
    throw error;
  }
}

function skipped({ id, group }: RunHandle): RunResult<never> {
  return { id, group, status: 'skipped', counts: {}, value: undefined };
}

async function finish<Value>(
  tx: Transaction,
  { run, counts, unwritten }: RunJournal,
  { file }: RunOptions,
  value: Value,
): Promise<RunResult<Value>> {
  if (unwritten.length > 0) await runStoreOf(tx).append(run.id, unwritten);
  await finishRun(tx, run, { checksum: file?.checksum, counts });
  return { id: run.id, group: run.group, status: 'done', counts, value };
}
