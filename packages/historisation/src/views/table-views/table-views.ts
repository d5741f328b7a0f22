import type { SqlDatabase } from '@red/core';
import type { StoredTable } from '../../model/table/stored-table.js';
import type { View } from '../ddl/view.js';
import { baseViews } from './base-views.js';
import { deletionView } from './deletion-view.js';
import { fusionView, referenceViews } from './reference-views.js';
import { runViews } from './run-views.js';

/** All views of a table except the secured ones. `tables` are all tables of the warehouse. */
export function tableViews(db: SqlDatabase, table: StoredTable, tables: readonly StoredTable[]): View[] {
  return [
    ...runViews(db, table),
    deletionView(db, table),
    fusionView(db, table),
    ...referenceViews(db, table, tables),
    ...baseViews(db, table),
  ];
}
