import { codecs, type Fragment, raw, type SqlDatabase, sql, type View, type ViewColumn } from '@red/core';
import type { StoredTable } from '../../definition/stored-table.js';
import { openStamp, relationsOf } from './relations.js';
import { declaredColumns, technicalColumns } from './view-columns.js';

/** The PSB layer: both time axes, what is believed now, and what of that is valid today. */
export function baseViews(db: SqlDatabase, table: StoredTable): View[] {
  const visible = table.columns.filter(({ hidden }) => !hidden);
  const business: ViewColumn[] = [
    ...declaredColumns(visible, 'v').map((column, index) => ({
      ...column,
      name: visible[index]?.exposeAs as string,
    })),
    // The line end closes a comment at the end of the expression.
    ...table.computed.map(({ name, type, sql }) => ({
      name,
      sqlType: codecs[type].sqlType,
      expression: raw(`${sql}\n`),
    })),
  ];
  const view = (suffix: string, technical: string, where: Fragment): View => ({
    name: db.name('psb', table.name + suffix),
    columns: [...technicalColumns(table, 'v', `bsk bdomain${technical}`), ...business],
    from: sql`from ${relationsOf(db, table).versions} v ${where}`,
  });
  const now =
    table.businessTime === 'date'
      ? sql`(statement_timestamp() at time zone ${table.timeZone})::date`
      : raw('statement_timestamp()');

  return [
    view('_dr', ' bdate_from bdate_to tdate_from tdate_to opened_run closed_run stated_run', raw('')),
    view('_ta', ' bdate_from bdate_to', sql`where v.tdate_to = ${openStamp}`),
    view('', '', sql`where v.tdate_to = ${openStamp} and v.bdate_from <= ${now} and v.bdate_to > ${now}`),
  ];
}
