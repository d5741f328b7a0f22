import { RedError, type Transaction } from '@red/core';
import { openKeyWriters } from '../history/key-writers.js';
import type { TableState } from '../model/records/privacy-records.js';
import { RowLayout } from '../model/table/row-layout.js';
import type { StoredTable } from '../model/table/stored-table.js';
import { neverKnown } from '../model/timeline/business-time.js';
import { latest } from '../model/timeline/intervals.js';
import { storageOf } from '../store/storage-of.js';
import { type EarlierArrival, findArrival } from './arrival.js';
import { type DeliveryLoad, type LoadOutcome, loadDelivery } from './load-delivery.js';
import type { OpenLoad } from './open-load.js';
import type { LoadPlan } from './plan/load-plan.js';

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
  const tableOf = ({ plan }: OpenLoad): StoredTable => tables.get(plan.table.name) as StoredTable;
  const [keys, states, present, arrivals] = await Promise.all([
    openKeyWriters(tx, [...tables.values()]),
    Promise.all([...tables.values()].map((table) => storage.table(table).control.state())),
    storage.clock.stamp(names, undefined),
    Promise.all(loads.map((open) => findArrival(tx, open, storage.table(tableOf(open)).control))),
  ]);
  const lastStamps = new Map(names.map((name, index) => [name, states[index]?.lastStamp]));
  const floor = latest([neverKnown, ...states.flatMap(({ lastStamp }) => lastStamp ?? [])]);
  const shared = present > floor ? present : await storage.clock.stamp(names, floor);

  for (const [index, open] of loads.entries()) {
    const table = tableOf(open);
    const last = lastStamps.get(table.name);
    const stamp = last && last >= shared ? await storage.clock.stamp([table.name], last) : shared;
    lastStamps.set(table.name, stamp);
    const { comparison } = open;
    if (comparison && (comparison.stamp !== last || comparison.version !== table.version))
      throw comparisonOutdated(open.plan);
    const load = {
      ...open,
      ...(arrivals[index] as EarlierArrival),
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
