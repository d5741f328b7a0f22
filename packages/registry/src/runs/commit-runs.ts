import { type Database, RedError, type Transaction, type TransactionOptions, transact } from '@red/core';
import { afterCommit } from './end-run.js';
import type { RunHandle, RunInfo } from './model/run.js';
import { claimRun } from './start-run.js';
import { runStoreOf } from './store/store-of.js';

/**
 * Runs the transaction in which `work` does the runs' work and finishes them. If the connection is lost during the
 * commit, it looks the outcome up in the run log. It fails with `COMMIT_UNKNOWN` only if that lookup fails too.
 */
export async function commitRuns<Value>(
  db: Database,
  runs: readonly RunHandle[],
  work: (tx: Transaction) => Promise<Value>,
  options: TransactionOptions = {},
): Promise<Value> {
  let worked: { value: Value } | undefined;
  async function claimAndWork(tx: Transaction): Promise<Value> {
    for (const run of runs) claimRun(tx, run);
    worked = { value: await work(tx) };
    return worked.value;
  }

  try {
    return await transact(db, claimAndWork, options);
  } catch (error) {
    if (!worked || !(error instanceof RedError) || error.code !== 'COMMIT_UNKNOWN') throw error;
    const logged = await transact(db, (tx) => runsAfterLostCommit(tx, runs)).catch(() => undefined);
    if (!logged) throw error;
    if (logged.length < runs.length || logged.some(({ status }) => status === 'running')) {
      throw new RedError(
        'CONNECTION_FAILED',
        'The connection to Postgres was lost, and the commit did not go through. The work is undone; try again.',
      );
    }
    for (const { id, status, counts } of logged) afterCommit(db, id, status, counts);
    return worked.value;
  }
}

/** Taking the runs' locks waits until the transaction of the lost connection has ended. */
function runsAfterLostCommit(tx: Transaction, runs: readonly RunHandle[]): Promise<RunInfo[]> {
  for (const run of runs) claimRun(tx, run);
  return runStoreOf(tx).find({ ids: runs.map(({ id }) => id) });
}
