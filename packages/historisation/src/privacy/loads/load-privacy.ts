import type { Transaction } from '@red/core';
import type { ParsedRecord } from '../../delivery/parsed-record.js';
import type { KeyWriters } from '../../history/key-writers.js';
import { linkRows } from '../../history/link-rows.js';
import type { TableState } from '../../model/records/privacy-records.js';
import type { ControlRecord } from '../../model/records/records.js';
import type { RowLayout } from '../../model/table/row-layout.js';
import type { TableStores } from '../../store/stores.js';
import { recheckRunLater } from '../recheck/recheck.js';
import { type AcceptedRecords, rowsOfDeleteMarkers, unlinkedParentsReader } from './parent-keys.js';
import { openRecordScreen, type RecordScreen, type ScreenOptions } from './screen-records.js';
import { screenRun } from './screen-run.js';

// The one seam between a load and privacy. The load imports nothing else of this layer.

export { withRecheck } from '../recheck/recheck.js';
export { screenRejects } from './screen-records.js';

/** What erasure, restriction and retention ask of one load. In a warehouse that uses none of them it costs no query. */
export interface LoadPrivacy {
  /** Unset where no record of this table can be forbidden. */
  readonly screen: RecordScreen | undefined;
  /** The parents that a record names and that no stored row links it to. They are staged with it, for erasure to find. */
  unlinkedParents(record: ParsedRecord, acceptedInstead?: readonly ParsedRecord[]): string[] | undefined;
  /** Links keys that came with a delete marker, and so have no row, to their parents. */
  linkDeleteMarkers(keys: readonly AcceptedRecords[]): Promise<void>;
  /** The run's control record without any erased person. */
  screenRun(record: ControlRecord): Promise<ControlRecord>;
}

interface LoadedTable {
  readonly tx: Transaction;
  readonly layout: RowLayout;
  readonly stores: TableStores;
  readonly keys: KeyWriters;
  readonly state: TableState;
}

/** Call it within `withRecheck`, under the table's lock. */
export async function openLoadPrivacy(
  { tx, layout, stores, keys, state }: LoadedTable,
  options: ScreenOptions,
): Promise<LoadPrivacy> {
  const { delivery, readKeys } = options;
  recheckRunLater(tx, layout.table, state);
  return {
    screen: await openRecordScreen(tx, layout, state, options),
    unlinkedParents: unlinkedParentsReader(layout, readKeys),
    async linkDeleteMarkers(accepted) {
      const rows = delivery.deleted && rowsOfDeleteMarkers(layout, accepted, readKeys);
      if (rows) await linkRows(layout, stores, keys, rows);
    },
    screenRun: (record) => screenRun(tx, state, record),
  };
}
