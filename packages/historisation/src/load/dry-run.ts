import { type Database, type KeyOf, type RowOf, type Table, transact } from '@red/core';
import { batchSize } from '../batches.js';
import { type Change, changesOfRun } from '../reading/changes.js';
import { RowShape } from '../reading/row-shape.js';
import { type Reject, showReject } from '../repair/rejects.js';
import type { Counts } from '../storage/records.js';
import { keysIn } from '../timeline/footprint.js';
import type { LoadPlan } from './load-plan.js';
import { loadDeliveries, prepareTables } from './load-transaction.js';
import { migrateFor, withDeliveries } from './with-deliveries.js';

export interface DryRunResult<T extends Table = Table> {
  readonly counts: Counts;
  /** Why the delivery would be held without `force`. Empty if it would load. */
  readonly held: readonly string[];
  /** Up to 20 of the changes that it would make, and of the records that it would reject. */
  readonly changes: readonly Omit<Change<RowOf<T>, KeyOf<T>>, 'run' | 'knownAt'>[];
  readonly rejects: readonly Omit<Reject, 'run'>[];
}

const sampleSize = 20;

/** Does the whole load and rolls it back, so that it cannot disagree with the real one. */
export async function dryRun(
  db: Database,
  given: LoadPlan,
  signal: AbortSignal | undefined,
): Promise<DryRunResult> {
  const plan = { ...given, force: true };
  await migrateFor(db, [plan]);
  const rollBack = new Error('The dry run is over.');
  let result: DryRunResult | undefined;

  await withDeliveries(db, [{ plan, run: { id: 0, group: 0 } }], signal, async (open) => {
    const loads = await open();
    await transact(
      db,
      async (tx) => {
        const { tables } = await prepareTables(tx, loads);
        await loadDeliveries(
          tx,
          loads,
          tables,
          signal,
          async ({ stores, layout }, { counts, reasons, rejects, record }) => {
            const touched = await stores.control.touchedKeys({ runs: [0] });
            const scope = { stores, layout, shape: new RowShape(plan.table, layout.table) };
            const changes = record
              ? await changesOfRun(scope, record, keysIn(touched).slice(0, batchSize))
              : [];
            result = {
              counts,
              held: reasons,
              changes: changes
                .slice(0, sampleSize)
                .map(({ run: _run, knownAt: _knownAt, ...change }) => change),
              rejects: rejects.slice(0, sampleSize).map((reject) => {
                const { run: _run, ...shown } = showReject(reject, layout.time);
                return shown;
              }),
            };
            throw rollBack;
          },
        );
      },
      { signal },
    ).catch((error: unknown) => {
      if (error !== rollBack) throw error;
    });
  });
  return result as DryRunResult;
}
