import { type Database, RedError, type Transaction } from '@red/core';
import { retryOnDeadlock, throwIfCancelled } from '@red/core/internal';
import { commitRuns, failRun, type RunHandle, startRun } from '@red/registry';
import { readAgain } from '../delivery/delivery.js';
import { tableLock } from '../model/table/stored-table.js';
import { withFollowUp } from '../privacy/erasure/follow-up.js';
import { completeLoads, type LoadResult } from './complete-loads.js';
import { isUndatedDeltaFile, runRequestOf } from './describe-run.js';
import { type Held, keepReasons } from './keep-reasons.js';
import type { OpenLoad } from './open-load.js';
import type { LoadPlan } from './plan/load-plan.js';
import { prepareTables } from './prepare-tables.js';
import { type OpenLoads, prepareFor, withDeliveries } from './with-deliveries.js';

const maxAttempts = 10;

/** Runs loads in one transaction. Each is in the run log from its start, whatever becomes of it. */
export async function runLoads(
  db: Database,
  plans: readonly LoadPlan[],
  signal: AbortSignal | undefined,
): Promise<LoadResult[]> {
  throwIfCancelled(signal);
  await prepareFor(db, plans);
  const runs: RunHandle[] = [];
  let held: Held | undefined;
  const checksums = new Map<RunHandle, string | undefined>();

  /** Gives nothing where it changed a table instead: that locks readers out, so it is committed before the load. */
  async function attempt(tx: Transaction, loads: readonly OpenLoad[]): Promise<LoadResult[] | undefined> {
    const prepared = await prepareTables(tx, loads);
    if (prepared.changed) return undefined;
    return withFollowUp(tx, () =>
      completeLoads(tx, loads, prepared, signal, async (load, outcome) => {
        if (!outcome.record) held = { load, outcome };
      }),
    );
  }

  async function inTransaction(open: OpenLoads): Promise<LoadResult[] | undefined> {
    let unread: OpenLoad[] | undefined = await open(runs);
    const undated = unread.filter(({ plan }) => isUndatedDeltaFile(plan));
    // A transaction that starts again reads its sources from their beginning.
    const work = async (tx: Transaction): Promise<LoadResult[] | undefined> => {
      const loads = unread ?? (await open(runs));
      unread = undefined;
      return attempt(tx, loads);
    };
    const queueFor = [...new Set(plans.map(({ table }) => tableLock(table.name)))].sort();
    return commitRuns(db, runs, work, { signal, restartable: true, queueFor }).catch(
      async (error: unknown) => {
        // By its content, a retry on another day is told from a new delivery.
        for (const { run, delivery } of signal?.aborted ? [] : undated)
          checksums.set(run, await readAgain(delivery).catch(() => undefined));
        throw error;
      },
    );
  }

  const receiveAndLoad = (planned: readonly LoadPlan[]): Promise<LoadResult[]> =>
    withDeliveries(db, planned, signal, async (open) => {
      for (let attempts = 1; attempts <= maxAttempts; attempts++) {
        const results = await retryOnDeadlock(() => inTransaction(open));
        if (results) return results;
      }
      throw new RedError(
        'DEFINITION_OUTDATED',
        'The definition of a table keeps changing under this load. History is unchanged. Give all its loads the same one.',
      );
    });

  try {
    for (const plan of plans) runs.push(await startRun(db, runRequestOf(plan)));
    return await receiveAndLoad(plans).catch((error: unknown) => {
      const overtaken =
        error instanceof RedError && ['CURSOR_MOVED', 'COMPARISON_OUTDATED'].includes(error.code);
      if (!overtaken || !plans.every(canBeReadAgain)) throw error;
      return receiveAndLoad(plans.map((plan) => ({ ...plan, fingerprints: false })));
    });
  } catch (error) {
    // The reasons for a hold are worth more than an error in recording them.
    if (held) await keepReasons(db, held).catch(() => {});
    for (const run of runs) {
      const counts =
        held?.load.run === run ? { [held.load.plan.table.name]: held.outcome.counts } : undefined;
      await failRun(db, run, error, { status: counts && 'held', counts, checksum: checksums.get(run) });
    }
    throw error;
  }
}

/** An iterable may be empty the second time. */
function canBeReadAgain({ source }: LoadPlan): boolean {
  return 'repeatable' in source
    ? source.repeatable
    : Array.isArray(source) || 'cursorName' in source || 'inDatabase' in source;
}
