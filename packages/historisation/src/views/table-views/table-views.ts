import type { SqlDatabase } from '@red/core';
import type { StoredTable } from '../../model/table/stored-table.js';
import type { View } from '../ddl/view.js';
import { baseViews } from './base-views.js';
import { fusionView, referenceViews } from './reference-views.js';
import { loadViews } from './run-views.js';

/** All of a table's views but the secured ones. */
export function tableViews(db: SqlDatabase, table: StoredTable, tables: readonly StoredTable[]): View[] {
  return [
    ...loadViews(db, table),
    fusionView(db, table),
    ...referenceViews(db, table, tables),
    ...baseViews(db, table),
  ];
}
