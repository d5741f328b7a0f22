import { RedError, type Transaction } from '@red/core';
import type { RunInfo } from '@red/registry';
import { type KeyWriters, openKeyWriters } from '../../history/key-writers.js';
import type { TableState } from '../../model/records/privacy-records.js';
import { RowLayout } from '../../model/table/row-layout.js';
import type { StoredTable } from '../../model/table/stored-table.js';
import { neverKnown } from '../../model/timeline/business-time.js';
import { latest } from '../../model/timeline/intervals.js';
import type { StatingRun } from '../../model/timeline/key-history.js';
import { storageOf } from '../../store/storage-of.js';
import type { TableStores } from '../../store/stores.js';
import type { LoadPlan } from '../plan/load-plan.js';
import type { OpenLoad } from '../receive/open-load.js';
import type { NewLoad } from './admit-file.js';
import { type EarlierArrival, findArrival } from './arrival.js';
import type { PreparedTables } from './prepare-tables.js';

export interface AdmittedLoad extends NewLoad {
  /** The earlier runs that tried to load the same delivery. */
  readonly attempts: readonly RunInfo[];
}

/** The locked table that a load writes to, and the run that it writes as. Nothing here changes during the load. */
export interface Target {
  readonly tx: Transaction;
  readonly layout: RowLayout;
  readonly stores: TableStores;
  readonly keys: KeyWriters;
  readonly state: TableState;
  /** The table has no history and no indexes yet. */
  readonly isFirstRun: boolean;
  readonly domain: string;
  readonly run: StatingRun;
  readonly signal: AbortSignal | undefined;
}

/**
 * Gives each load its target, in order. Loads of different tables share one stamp, so that no `knownAt` sees some of
 * them without the others. New keys are stored after the last load.
 */
export async function* openTargets(
  tx: Transaction,
  loads: readonly NewLoad[],
  { tables, earlierDefinitions }: PreparedTables,
  signal: AbortSignal | undefined,
): AsyncGenerator<[AdmittedLoad, Target]> {
  if (loads.length === 0) return;
  const storage = storageOf(tx);
  const names = [...tables.keys()];
  const tableOf = ({ plan }: OpenLoad): StoredTable => tables.get(plan.table.name) as StoredTable;
  const [keys, states, present, arrivals] = await Promise.all([
    openKeyWriters(tx, [...tables.values()]),
    Promise.all([...tables.values()].map((table) => storage.table(table).control.state())),
    storage.clock.stamp(names, undefined),
    Promise.all(loads.map((load) => findArrival(tx, load, storage.table(tableOf(load)).control))),
  ]);
  const lastStamps = new Map(names.map((name, index) => [name, states[index]?.lastStamp]));
  const floor = latest([neverKnown, ...states.flatMap(({ lastStamp }) => lastStamp ?? [])]);
  const shared = present > floor ? present : await storage.clock.stamp(names, floor);

  for (const [index, load] of loads.entries()) {
    const { plan, comparison } = load;
    const table = tableOf(load);
    const last = lastStamps.get(table.name);
    const stamp = last && last >= shared ? await storage.clock.stamp([table.name], last) : shared;
    lastStamps.set(table.name, stamp);
    if (comparison && (comparison.stamp !== last || comparison.version !== table.version))
      throw comparisonOutdated(plan);

    const { attempts, arrival } = arrivals[index] as EarlierArrival;
    const layout = new RowLayout(table, earlierDefinitions.get(plan));
    const scope = plan.mode === 'full' ? layout.time.scope(plan.date) : undefined;
    const target = {
      tx,
      layout,
      stores: storage.table(table),
      keys,
      state: states[names.indexOf(table.name)] as TableState,
      isFirstRun: !last,
      domain: plan.domain,
      run: { id: load.run.id, stamp, date: plan.date, arrival, scope },
      signal,
    };
    yield [{ ...load, attempts }, target];
  }
  await keys.finish();
}

function comparisonOutdated({ subject }: LoadPlan): RedError {
  return new RedError(
    'COMPARISON_OUTDATED',
    `${subject} was compared with history, which another run then changed. History is unchanged. Run it again.`,
  );
}
