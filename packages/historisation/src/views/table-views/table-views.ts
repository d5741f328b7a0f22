import { type Fragment, type SqlDatabase, sql } from '@red/core';
import { raw } from '@red/core/internal';
import type { StoredTable } from '../../model/table/stored-table.js';
import type { View } from '../ddl/view.js';
import { relationsOf } from '../sql/relations.js';
import { todayAt } from '../sql/time-zones.js';
import { baseViews } from './base-views.js';
import { withHistoryQueries } from './history-queries.js';
import { fusionView, referenceViews } from './reference-views.js';
import { runViews } from './run-views.js';
import { stagingView } from './staging-view.js';
import { declaredColumns, technicalColumns } from './view-columns.js';

/** All views of a table except the secured ones. `tables` are all tables of the warehouse. */
export function tableViews(db: SqlDatabase, table: StoredTable, tables: readonly StoredTable[]): View[] {
  return [
    stagingView(db, table),
    ...runViews(db, table),
    deletionView(db, table),
    fusionView(db, table),
    ...referenceViews(db, table, tables),
    ...withHistoryQueries(db, 'psb', table, tables, baseViews(db, table)),
  ].map((view) => ({ ...view, description: table.description }));
}

/** DEL: the versions that retention would remove now. */
function deletionView(db: SqlDatabase, table: StoredTable): View {
  const ago = (days: Fragment): Fragment => sql`now() - ${days} * interval '24 hours'`;
  const businessDays = raw(table.events ? 'r.live_days' : 'r.history_days');
  const business =
    table.businessTime === 'date'
      ? sql`${todayAt(raw('now()'), table)} - ${businessDays}`
      : ago(businessDays);
  return {
    name: db.name('psa', `${table.name}_del`),
    columns: [
      ...technicalColumns(table, 'v', 'bsk bdomain bdate_from bdate_to tdate_from tdate_to'),
      ...declaredColumns(table.columns, 'v'),
    ],
    from: sql`
      from ${relationsOf(db, table).versions} v
      join ${db.name('adm', 'table_retention')} r on r.table_name = ${table.name}
      left join ${db.name('adm', 'table_policy')} p on p.table_name = ${table.name}
      where (v.bdate_to <= ${business} or v.tdate_to <= ${ago(raw('r.history_days'))})
        and (r.hold_until > (now() at time zone 'UTC')::date or p.held_keys @> v.bsk) is not true`,
  };
}
