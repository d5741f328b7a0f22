import { type Database, type KeyOf, type RowOf, type Table, type Transaction, transact } from '@red/core';
import { withRollback } from '@red/core/internal';
import { type RunHandle, startRunWithin } from '@red/registry';
import { type Counts, noCounts } from '../model/records/records.js';
import { sizes } from '../model/sizes.js';
import { keysIn } from '../model/timeline/touched-keys.js';
import { type Change, changesOfRuns } from '../read/changes.js';
import { type Reject, showReject } from '../read/rejects.js';
import { RowShape } from '../read/row-shape.js';
import type { Target } from './admit/open-targets.js';
import { prepareTables } from './admit/prepare-tables.js';
import { retryWithMarks } from './check/marked-records.js';
import type { LoadOutcome } from './finish/end-run.js';
import { writeLoads } from './load.js';
import { withChildResults } from './plan/child-plans.js';
import { runRequestOf } from './plan/describe-run.js';
import type { LoadPlan } from './plan/load-plan.js';
import { prepareWarehouse, withDeliveries } from './receive/with-deliveries.js';

/** What a load with `dryRun: true` would do. Nothing is stored. */
export interface DryRunResult<T extends Table = Table> {
  readonly counts: Counts;
  /** Why the delivery would be held without `force`. Empty if it would load. */
  readonly held: readonly string[];
  /** The warnings that its checks and flagged values would give. Unset if there are none. */
  readonly warnings?: readonly string[];
  /** Up to 20 of the changes that it would make, and of the records that it would reject or flag. */
  readonly changes: readonly Omit<Change<RowOf<T>, KeyOf<T>>, 'run' | 'knownAt'>[];
  readonly rejects: readonly Omit<Reject, 'run'>[];
  /** Set if the load has `children`: the same for each of those tables, by its name. */
  readonly children?: Readonly<Record<string, DryRunResult>>;
}

const sampleSize = 20;

/** Does the whole load and rolls it back, so that it cannot disagree with the real one. */
export async function dryRun(
  db: Database,
  given: LoadPlan,
  signal: AbortSignal | undefined,
): Promise<DryRunResult> {
  const plan = { ...given, force: true };
  await prepareWarehouse(db, [plan]);
  return withDeliveries(db, [plan], signal, (open, added) =>
    withRollback<DryRunResult>((rollBack) => {
      const work = async (tx: Transaction): Promise<never> => {
        // This is the result where the file is skipped.
        const plans = [plan, ...added];
        const results = plans.map(
          (): DryRunResult => ({ counts: noCounts, held: [], changes: [], rejects: [] }),
        );
        const runs: RunHandle[] = [];
        for (const each of plans) runs.push(await startRunWithin(tx, runRequestOf(each, runs)));
        const loads = await open(runs);
        await writeLoads(tx, loads, await prepareTables(tx, loads), signal, async (load, target, outcome) => {
          if (load.plan === plan || load.plan.parent)
            results[plans.indexOf(load.plan)] = await sample(load.plan, target, outcome);
        });
        return rollBack(withChildResults(plans, results)[0] as DryRunResult);
      };
      return retryWithMarks(() => transact(db, work, { signal, restartable: true }));
    }),
  );
}

async function sample(
  plan: LoadPlan,
  { run, stores, layout }: Target,
  { counts, reasons, rejects, record, warnings = [] }: LoadOutcome,
): Promise<DryRunResult> {
  const keys = keysIn(await stores.control.touchedKeys({ runs: [run.id] })).slice(0, sizes.batch);
  const scope = { stores, layout, shape: new RowShape(plan.table, layout.table) };
  const changes = record ? await changesOfRuns(scope, [record], keys) : [];
  return {
    counts,
    held: reasons,
    ...(warnings.length > 0 && { warnings: warnings.map(({ message }) => message) }),
    changes: changes.slice(0, sampleSize).map(({ run: _run, knownAt: _knownAt, ...change }) => change),
    rejects: rejects
      .toSorted((left, right) => left.line - right.line)
      .slice(0, sampleSize)
      .map((reject) => showReject(reject, layout.time))
      .map(({ run: _run, ...reject }) => reject),
  };
}
