import { type Database, RedError, type Transaction } from '@red/core';
import { retryOnDeadlock } from '@red/core/internal';
import { commitRuns, type FailedOutcome, failRun, type RunHandle, startRun } from '@red/registry';
import { readAgain } from '../delivery/delivery.js';
import type { AdmittedLoad, Target } from './admit/open-targets.js';
import { type PreparedTables, prepareTables, tableLocks } from './admit/prepare-tables.js';
import { retryWithMarks } from './check/marked-records.js';
import type { LoadOutcome, LoadResult } from './finish/end-run.js';
import { type HeldLoad, keepHeldRejects } from './finish/keep-held-rejects.js';
import { noteHeld } from './held/held-note.js';
import { isUndatedDeltaFile, runRequestOf } from './plan/describe-run.js';
import type { LoadPlan } from './plan/load-plan.js';
import type { OpenLoad } from './receive/open-load.js';
import type { OpenLoads } from './receive/with-deliveries.js';

type OnOutcome = (load: AdmittedLoad, target: Target, outcome: LoadOutcome) => void | Promise<void>;

/** Writes open deliveries into their locked tables. `onOutcome` also hears of a delivery that is held. */
export type WriteLoads = (
  tx: Transaction,
  loads: readonly OpenLoad[],
  prepared: PreparedTables,
  signal: AbortSignal | undefined,
  onOutcome: OnOutcome,
) => Promise<LoadResult[]>;

/** An attempt that only changed a table. It has read no records, so the next can use its open deliveries. */
interface TableChanged {
  readonly unread: OpenLoad[];
}

const maxAttempts = 10;

/** The runs of loads that share a transaction. It starts them, commits them, and logs why they failed. */
export class LoadRuns {
  private readonly runs: RunHandle[] = [];
  private readonly checksums = new Map<RunHandle, string | undefined>();
  private held: (HeldLoad & Pick<FailedOutcome, 'entries'>) | undefined;

  constructor(
    private readonly db: Database,
    private readonly signal: AbortSignal | undefined,
  ) {}

  /** It takes all plans so far. Those that have a run keep it, also when their sources are read again. */
  async start(plans: readonly LoadPlan[]): Promise<void> {
    for (const plan of plans.slice(this.runs.length))
      this.runs.push(await startRun(this.db, runRequestOf(plan, this.runs)));
  }

  /** A change of a table locks its readers out, so it gets a short transaction of its own, before the load's. */
  async commit(open: OpenLoads, write: WriteLoads): Promise<LoadResult[]> {
    let unread: OpenLoad[] | undefined;
    const openOrKeep: OpenLoads = async (runs) => {
      const loads = unread ?? (await open(runs));
      unread = undefined;
      return loads;
    };
    for (let attempts = 1; attempts <= maxAttempts; attempts++) {
      const outcome = await retryWithMarks(() => retryOnDeadlock(() => this.attempt(openOrKeep, write)));
      if (Array.isArray(outcome)) return outcome;
      unread = outcome.unread;
    }
    throw new RedError(
      'DEFINITION_OUTDATED',
      'The definition of a table keeps changing under this load. History is unchanged. Give all its loads the same one.',
    );
  }

  async fail(error: unknown): Promise<void> {
    const held = this.held;
    // The caller needs the reasons for the hold more than an error in storing its rejects.
    if (held) await keepHeldRejects(this.db, held).catch(() => {});
    for (const run of this.runs) {
      const counts =
        held?.load.run === run ? { [held.load.plan.table.name]: held.outcome.counts } : undefined;
      await failRun(this.db, run, error, {
        status: counts && 'held',
        counts,
        entries: counts && held?.entries,
        checksum: this.checksums.get(run),
      });
    }
  }

  private async attempt(open: OpenLoads, write: WriteLoads): Promise<LoadResult[] | TableChanged> {
    const signal = this.signal;
    const opened = await open(this.runs);
    let isRestart = false;
    const work = async (tx: Transaction): Promise<LoadResult[] | TableChanged> => {
      // A transaction that starts again reads its deliveries from their beginning.
      const loads = isRestart ? await open(this.runs) : opened;
      isRestart = true;
      const prepared = await prepareTables(tx, loads);
      if (prepared.changed) return { unread: loads };
      return write(tx, loads, prepared, signal, async (load, target, outcome) => {
        if (!outcome.record)
          this.held = { load, layout: target.layout, outcome, entries: await noteHeld(load, loads, outcome) };
      });
    };
    try {
      return await commitRuns(this.db, this.runs, work, {
        signal,
        restartable: true,
        queueFor: tableLocks(opened),
      });
    } catch (error) {
      // The checksum in the run log tells a retry on another day from a new delivery.
      for (const { plan, run, delivery } of signal?.aborted ? [] : opened)
        if (isUndatedDeltaFile(plan))
          this.checksums.set(run, await readAgain(delivery).catch(() => undefined));
      throw error;
    }
  }
}
