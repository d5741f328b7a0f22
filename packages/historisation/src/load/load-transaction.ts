import { RedError, requireAutomaticChanges, type Transaction, unwatched } from '@red/core';
import type { RunHandle } from '@red/registry';
import { evolveTable } from '../definition/evolve-table.js';
import { changesNothing, installTable, planTableChange } from '../definition/install-table.js';
import { RowLayout } from '../definition/row-layout.js';
import { type StoredTable, tableLock } from '../definition/stored-table.js';
import type { Delivery, DeliveryExtract } from '../delivery/delivery.js';
import { matchHeader, unknownNames } from '../delivery/match-header.js';
import type { TableState } from '../storage/lifecycle-stores.js';
import { storageOf } from '../storage/storage-of.js';
import { neverKnown } from '../timeline/business-time.js';
import { latest } from '../timeline/intervals.js';
import { type EarlierRun, findEarlierRun } from './admit-file.js';
import type { Comparison } from './compare-in-database.js';
import { openKeyWriters } from './key-writers.js';
import { type DeliveryLoad, type LoadOutcome, loadDelivery } from './load-delivery.js';
import type { LoadPlan } from './load-plan.js';
import type { Resumed } from './resume-source.js';

/** A load whose delivery is open. */
export interface OpenLoad {
  readonly plan: LoadPlan;
  readonly run: RunHandle;
  readonly delivery: Delivery;
  readonly extract: DeliveryExtract;
  readonly resumed?: Resumed;
  /** Set where the delivery holds only the records that differ from history. */
  readonly comparison?: Comparison;
  /** Where the load replaces a run of its file, a stamp from just before that was reversed. */
  readonly replacedAt?: string | undefined;
}

export interface PreparedTables {
  readonly tables: ReadonlyMap<string, StoredTable>;
  /** Whether any was created or altered. */
  readonly changed: boolean;
  /** For each load, the run that had loaded its file when the locks were taken. */
  readonly earlierRuns: readonly (EarlierRun | undefined)[];
}

/** Locks the loads' tables and brings them in line with their definitions, once the headers are known to fit. */
export async function prepareTables(tx: Transaction, loads: readonly OpenLoad[]): Promise<PreparedTables> {
  for (const lock of [...new Set(loads.map(({ plan }) => tableLock(plan.table.name)))].sort()) tx.lock(lock);
  // The questions queue behind the locks, and all take one round trip.
  const earlierRuns = unwatched(Promise.all(loads.map((load) => findEarlierRun(tx, load))));
  return { ...(await evolveTables(tx, loads)), earlierRuns: await earlierRuns };
}

async function evolveTables(
  tx: Transaction,
  loads: readonly OpenLoad[],
): Promise<Omit<PreparedTables, 'earlierRuns'>> {
  const tables = new Map<string, StoredTable>();
  let changed = false;
  for (const { plan, extract } of loads) {
    const change = await planTableChange(tx, plan.table.name, (stored) => {
      const declared = evolveTable(stored, plan.table);
      const extra = plan.unknownColumns === 'add' ? unknownNames(declared, plan, extract.header) : [];
      return extra.length > 0
        ? evolveTable(
            stored,
            plan.table,
            extra.map((name) => name.trim()),
          )
        : declared;
    });
    matchHeader(change.next, plan, extract.header);
    if (!changesNothing(change)) {
      const problem = change.previous ? 'differs from the definition of this load' : 'has not been created';
      requireAutomaticChanges(tx.db, `Table "${plan.table.name}" ${problem}`);
      await installTable(tx, change);
      changed = true;
    }
    tables.set(plan.table.name, change.next);
  }
  return { tables, changed };
}

/** Loads the deliveries in order under one stamp, so that no `knownAt` sees some of their tables without the others. */
export async function loadDeliveries(
  tx: Transaction,
  loads: readonly OpenLoad[],
  tables: ReadonlyMap<string, StoredTable>,
  signal: AbortSignal | undefined,
  afterEach: (load: DeliveryLoad, outcome: LoadOutcome) => Promise<void>,
): Promise<void> {
  if (loads.length === 0) return;
  const storage = storageOf(tx);
  const names = [...tables.keys()];
  const [keys, states, present] = await Promise.all([
    openKeyWriters(tx, [...tables.values()]),
    Promise.all([...tables.values()].map((table) => storage.table(table).control.state())),
    storage.clock.stamp(names, undefined),
  ]);
  const lastStamps = new Map(names.map((name, index) => [name, states[index]?.lastStamp]));
  const floor = latest([neverKnown, ...states.flatMap(({ lastStamp }) => lastStamp ?? [])]);
  const shared = present > floor ? present : await storage.clock.stamp(names, floor);

  for (const open of loads) {
    const table = tables.get(open.plan.table.name) as StoredTable;
    const last = lastStamps.get(table.name);
    const stamp = last && last >= shared ? await storage.clock.stamp([table.name], last) : shared;
    lastStamps.set(table.name, stamp);
    const { comparison } = open;
    if (comparison && (comparison.stamp !== last || comparison.version !== table.version))
      throw comparisonOutdated(open.plan);
    const load = {
      ...open,
      stamp,
      isFirstRun: !last,
      state: states[names.indexOf(table.name)] as TableState,
      layout: new RowLayout(table),
      stores: storage.table(table),
      keys,
      signal,
    };
    await afterEach(load, await loadDelivery(tx, load));
  }
  await keys.finish();
}

function comparisonOutdated({ subject }: LoadPlan): RedError {
  return new RedError(
    'COMPARISON_OUTDATED',
    `${subject} was compared with history, which another run then changed. History is unchanged. Run it again.`,
  );
}
