import { type ComputedColumn, type Fragment, type SqlDatabase, sql } from '@red/core';
import { codecs, raw } from '@red/core/internal';
import type { StoredTable } from '../../model/table/stored-table.js';
import type { View, ViewColumn } from '../ddl/view.js';
import { openStamp, relationsOf } from '../sql/relations.js';
import { todayAt } from '../sql/time-zones.js';
import { declaredColumns, technicalColumns } from './view-columns.js';

/** A table's PSB views: `t_dr` with both time axes, `t_ta` with the open versions, and `t` with today's rows. */
export function baseViews(db: SqlDatabase, table: StoredTable): View[] {
  const visible = table.columns.filter(({ hidden }) => !hidden);
  const business: ViewColumn[] = [
    ...declaredColumns(visible, 'v').map((column, index) => ({
      ...column,
      name: visible[index]?.exposeAs as string,
    })),
    ...table.computed.map(computedColumn),
  ];
  return timeFrames(table, present(table)).map(({ suffix, technical, where }) => ({
    name: db.name('psb', table.name + suffix),
    columns: [...technical, ...business],
    from: sql`from ${relationsOf(db, table).versions} v where ${where}`,
  }));
}

export function computedColumn({ name, type, sql, description }: ComputedColumn): ViewColumn {
  // The line break ends a `--` comment that the expression may end with.
  return { name, description, sqlType: codecs[type].sqlType, expression: raw(`${sql}\n`) };
}

/** Today, or now, on the table's business time axis. */
export function present(table: StoredTable): Fragment {
  const now = raw('statement_timestamp()');
  return table.businessTime === 'date' ? todayAt(now, table) : now;
}

const isOpen = sql`v.tdate_to = ${openStamp}`;

/** A condition: the version `v` is open (or meets `known`), and is valid at this business time. */
export function validAt(moment: Fragment, known: Fragment = isOpen): Fragment {
  return sql`${known} and v.bdate_from <= ${moment} and v.bdate_to > ${moment}`;
}

export interface TimeFrame {
  readonly suffix: string;
  readonly technical: readonly ViewColumn[];
  readonly where: Fragment;
}

/**
 * Which versions `v` each of a table's three views shows, and with which of RED's columns. With a `stamp`, they are as
 * they were then, without anything that was committed later.
 */
export function timeFrames(table: StoredTable, now: Fragment, stamp?: Fragment): TimeFrame[] {
  const opened = stamp ? sql`v.tdate_from <= ${stamp}` : raw('true');
  const open = stamp ? sql`${opened} and v.tdate_to > ${stamp}` : isOpen;
  const ends: Record<string, Fragment | undefined> = {
    tdate_to: stamp && sql`case when v.tdate_to <= ${stamp} then v.tdate_to else ${openStamp} end`,
    closed_run: stamp && sql`case when v.tdate_to <= ${stamp} then v.closed_run end`,
  };
  const frame = (suffix: string, names: string, where: Fragment): TimeFrame => {
    const columns = technicalColumns(table, 'v', `bsk bdomain${names}`);
    const technical = columns.map((each) => ({ ...each, expression: ends[each.name] ?? each.expression }));
    return { suffix, technical, where };
  };
  return [
    frame('_dr', ' bdate_from bdate_to tdate_from tdate_to opened_run closed_run stated_run', opened),
    frame('_ta', ' bdate_from bdate_to', open),
    frame('', '', validAt(now, open)),
  ];
}
