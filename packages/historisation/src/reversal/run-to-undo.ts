import type { ControlRecord } from '../model/records/records.js';
import type { RowLayout } from '../model/table/row-layout.js';
import type { StampedRun } from '../model/timeline/key-history.js';
import { keysIn, type TouchedKeysBuilder } from '../model/timeline/touched-keys.js';
import type { TableStores } from '../store/stores.js';

/** A run that is being reversed or purged, with what both steps need. */
export interface RunToUndo {
  readonly layout: RowLayout;
  readonly stores: TableStores;
  readonly record: ControlRecord;
  /** The reversal. */
  readonly by: StampedRun;
  /** Every key on which the run can have had an effect. */
  readonly keys: readonly number[];
  /** Collects what the reversal touches. */
  readonly touched: TouchedKeysBuilder;
}

/**
 * The keys on which a run can have had an effect. For a full run these include keys that it left unchanged, if another
 * statement would win without it. The run that made that statement touched the full run's date, and is found by that.
 */
export async function affectedKeys(
  { time, ownValidity }: RowLayout,
  stores: TableStores,
  { run, domain, date, mode }: ControlRecord,
): Promise<number[]> {
  if (mode === 'fusion') return [];
  const stated = ownValidity ? ([time.beginning, time.openEnd] as const) : ([date, date] as const);
  const overlapping = mode === 'full' ? stated : undefined;
  return keysIn(await stores.control.touchedKeys({ domain, runs: [run], overlapping }));
}
