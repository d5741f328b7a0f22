import type { Transaction } from '@red/core';
import type { ReversalStep, RunCounts } from '@red/registry';
import { refuseEarlyRun } from '../history/horizon.js';
import { activeFullRuns, readArrivals, statingRun } from '../history/run-ranks.js';
import { inBatches } from '../model/batches.js';
import { type ControlRecord, type Counts, noCounts } from '../model/records/records.js';
import { RowLayout } from '../model/table/row-layout.js';
import { earliest } from '../model/timeline/intervals.js';
import { covers, type Revision, type StampedRun, withArrivals } from '../model/timeline/key-history.js';
import { keysIn, TouchedKeysBuilder } from '../model/timeline/touched-keys.js';
import { planWithdrawal, withdrawRun } from '../model/timeline/withdraw-run.js';
import { hideRestrictedLater, recheckRunLater, withRecheck } from '../privacy/recheck/recheck.js';
import type { KeyedRevision } from '../store/ports/history-store.js';
import { storageOf } from '../store/storage-of.js';
import type { TableStores } from '../store/stores.js';
import { purgeRun } from './purge-run.js';

export interface Undoing {
  readonly layout: RowLayout;
  readonly stores: TableStores;
  readonly record: ControlRecord;
  readonly by: StampedRun;
  /** Every key on which the run can have had an effect. */
  readonly keys: readonly number[];
  readonly touched: TouchedKeysBuilder;
}

/** Undoes one run on its table, whose lock the registry holds. */
export function reverseStep(tx: Transaction, step: ReversalStep): Promise<RunCounts> {
  return withRecheck(tx, () => undoRun(tx, step));
}

async function undoRun(
  tx: Transaction,
  { run, by, purge, alreadyReversed }: ReversalStep,
): Promise<RunCounts> {
  const storage = storageOf(tx);
  const table = await storage.catalog.definition(run.table ?? '');
  const stores = table && storage.table(table);
  const [record] = (await stores?.control.list({ runs: [run.id] })) ?? [];
  // The table was dropped, and the run's data with it.
  if (!table || !stores || !record) return {};

  const layout = new RowLayout(table);
  const state = await stores.control.state();
  const { lastStamp, horizon } = state;
  if (record.mode !== 'fusion') refuseEarlyRun(layout, horizon, record);
  const stamp = await storage.clock.stamp([table.name], lastStamp);
  const { domain, date, mode } = record;
  const undoing: Undoing = {
    layout,
    stores,
    record,
    by: { id: by.id, stamp },
    keys: mode === 'fusion' ? [] : await affectedKeys(layout, stores, record),
    touched: new TouchedKeysBuilder(date, layout.openEnd),
  };

  let counts = noCounts;
  if (!alreadyReversed) {
    if (mode === 'fusion') stores.fusions.close(run.id, undoing.by);
    else counts = await withdraw(undoing);
    stores.control.update([run.id], { reversedBy: by.id });
  }
  if (purge) await purgeRun(tx, undoing);
  recheckRunLater(tx, table, state);
  if (state.restricted && mode === 'fusion') hideRestrictedLater(tx);

  const described = {
    run: by.id,
    group: by.group,
    domain,
    date,
    stamp,
    definitionVersion: table.version,
    counts,
  };
  stores.control.add(
    { ...described, mode: 'reversal', missing: 0, staged: false, reverses: run.id },
    undoing.touched.build(),
  );
  return { [table.name]: counts };
}

/**
 * A full delivery also holds up the keys that it left unchanged. That matters only where something else is stated
 * just beneath it, and whichever run brought that about has the delivery's date in its footprint.
 */
async function affectedKeys(
  { time, ownValidity }: RowLayout,
  stores: TableStores,
  record: ControlRecord,
): Promise<number[]> {
  const { run, domain, date, mode } = record;
  const overlapping = ownValidity ? ([time.beginning, time.openEnd] as const) : ([date, date] as const);
  return keysIn(
    await stores.control.touchedKeys({
      domain,
      runs: [run],
      overlapping: mode === 'full' ? overlapping : undefined,
    }),
  );
}

async function withdraw({ layout, stores, record, by, keys, touched }: Undoing): Promise<Counts> {
  const { time } = layout;
  const { domain } = record;
  const run = statingRun(record, time);
  const fullRuns = (await activeFullRuns(stores, time, domain, time.beginning)).filter(
    ({ id }) => id !== run.id,
  );
  const arrivals = await readArrivals(stores, domain);
  const counts = { ...noCounts };

  const revisionsOf = async (batch: readonly number[]): Promise<KeyedRevision[]> => {
    const storedStatements = withArrivals(
      await stores.history.storedStatements(domain, batch, time.beginning),
      arrivals,
    );
    if (storedStatements.size > 0)
      stores.history.closeStatements(domain, run.id, by, [...storedStatements.keys()]);
    const planned = batch.flatMap((bsk) => {
      const stated = storedStatements.get(bsk) ?? [];
      const withdrawal = planWithdrawal({ versions: [], storedStatements: stated }, run, fullRuns);
      return withdrawal ? [{ bsk, stated, withdrawal }] : [];
    });
    if (planned.length === 0) return [];

    const implied = [...new Set(planned.flatMap(({ withdrawal }) => withdrawal.implied))];
    const versions = await stores.history.versions(
      domain,
      planned.map(({ bsk }) => bsk),
      earliest([
        ...planned.map(({ withdrawal }) => withdrawal.window.from),
        ...implied.map(({ scope }) => scope.from),
      ]),
      implied.length > 0 ? earliest(implied.map(({ stamp }) => stamp)) : undefined,
    );
    return planned.map(({ bsk, stated, withdrawal }) => ({
      bsk,
      revision: withdrawRun(
        { versions: versions.get(bsk) ?? [], storedStatements: stated },
        run,
        withdrawal,
        layout,
      ),
    }));
  };

  for (const batch of inBatches(keys)) {
    const revisions = (await revisionsOf(batch)).filter(({ bsk, revision }) => touched.add(bsk, revision));
    for (const { revision } of revisions) counts[effectOf(revision)]++;
    stores.history.revise(domain, by, revisions);
  }
  return counts;
}

/** What happened to a key where its timeline first differs. */
function effectOf({ changed, closed, opened }: Revision): 'added' | 'changed' | 'deleted' {
  const start = changed[0]?.from as string;
  if (!closed.some((version) => covers(version, start))) return 'added';
  return opened.some((version) => covers(version, start)) ? 'changed' : 'deleted';
}
