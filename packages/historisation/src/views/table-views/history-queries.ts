import type { SqlDatabase } from '@red/core';
import { securedTable } from '../../model/table/secured-table.js';
import type { StoredTable } from '../../model/table/stored-table.js';
import type { View } from '../ddl/view.js';
import type { ShownLayer } from './argument-checks.js';
import { changesFunction } from './changes-function.js';
import { dimensionView, hasDimension } from './dimension-view.js';
import { onFunctions, periodsFunction } from './row-functions.js';
import { shownTable } from './shown-table.js';

/** Gives a layer's views `t_dr`, `t_ta` and `t` their functions, and adds the dimension. `tables` are all of the warehouse. */
export function withHistoryQueries<Given extends View>(
  db: SqlDatabase,
  layer: ShownLayer,
  table: StoredTable,
  tables: readonly StoredTable[],
  views: readonly Given[],
): (Given | View)[] {
  const shown = shownTable(db, layer, table);
  const functions = [[changesFunction(shown)], [periodsFunction(shown)], onFunctions(shown)];
  const hidesValues =
    layer === 'psb'
      ? table.columns.some(({ hidden }) => hidden)
      : securedTable(table, tables).columns.some((column) => column.protected);
  return [
    ...views.map((view, index) => ({ ...view, functions: functions[index] })),
    ...(hasDimension(table.name, tables) ? [dimensionView(shown, hidesValues)] : []),
  ];
}
