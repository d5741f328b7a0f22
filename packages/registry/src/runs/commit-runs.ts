import { type Database, RedError, type Transaction, type TransactionOptions, transact } from '@red/core';
import { afterCommit } from './end-run.js';
import { requireRun } from './require-run.js';
import type { RunHandle, RunInfo } from './run.js';
import { claimRun } from './start-run.js';
import { runStoreOf } from './store-of.js';

/**
 * Runs the working transaction of runs, which `work` finishes. Where the answer to its commit is lost, the run log
 * says what became of it, so the outcome stays unknown only if the server cannot be asked.
 */
export async function commitRuns<Value>(
  db: Database,
  runs: readonly RunHandle[],
  work: (tx: Transaction) => Promise<Value>,
  options: TransactionOptions = {},
): Promise<Value> {
  let worked: { value: Value } | undefined;
  async function claimed(tx: Transaction): Promise<Value> {
    for (const run of runs) claimRun(tx, run);
    worked = { value: await work(tx) };
    return worked.value;
  }

  try {
    return await transact(db, claimed, options);
  } catch (error) {
    if (!worked || !(error instanceof RedError) || error.code !== 'COMMIT_UNKNOWN') throw error;
    const logged = await transact(db, (tx) => settledRuns(tx, runs)).catch(() => undefined);
    if (!logged) throw error;
    if (logged.some(({ status }) => status === 'running')) {
      throw new RedError(
        'CONNECTION_FAILED',
        'The connection to Postgres was lost, and the commit did not go through. The work is undone; try again.',
      );
    }
    for (const { id, status, counts } of logged) afterCommit(db, id, status, counts);
    return worked.value;
  }
}

/** Claiming them waits for the lost transaction to end. */
function settledRuns(tx: Transaction, runs: readonly RunHandle[]): Promise<RunInfo[]> {
  for (const run of runs) claimRun(tx, run);
  return Promise.all(runs.map(({ id }) => requireRun(runStoreOf(tx), id)));
}
