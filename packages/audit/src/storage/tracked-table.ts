import { type Fragment, identifier, type SqlDatabase, type SqlTransaction, sql } from '@red/core';
import type { KeptColumn, LiveColumn } from '../columns/match-columns.js';
import { adm } from './names.js';

/** A row of `adm.tracked_table`, with its columns. */
export interface Tracked {
  readonly id: number;
  readonly hasFields: boolean;
  readonly hasHistory: boolean;
  readonly historyName: string | null;
  readonly shape: readonly LiveColumn[] | null;
  readonly firstStep: string;
  readonly columns: readonly KeptColumn[];
}

export function historyOf(db: SqlDatabase, { historyName }: Tracked): Fragment {
  return db.name('history', historyName as string);
}

export function liveColumns({ columns }: Pick<Tracked, 'columns'>): KeptColumn[] {
  return columns.filter(({ dropped }) => !dropped);
}

export function keyColumns({ columns }: Pick<Tracked, 'columns'>): KeptColumn[] {
  return columns
    .filter(({ keyPosition }) => keyPosition !== null)
    .sort((left, right) => Number(left.keyPosition) - Number(right.keyPosition));
}

/** A column of the table's row `alias`, in the type that the history has for it. */
export function asKept(alias: string, { name, historyType }: KeptColumn): Fragment {
  return sql(['', `::${historyType}`], identifier(alias, name));
}

export async function readTracked(tx: SqlTransaction, oid: string): Promise<Tracked | undefined> {
  const [row] = await tx.query<{ tracked: string }>(sql`
    select json_build_object(
      'id', id, 'hasFields', has_fields, 'hasHistory', has_history, 'historyName', history_name,
      'shape', shape, 'firstStep', first_step::text,
      'columns', array(
        select json_build_object(
          'name', name, 'type', type, 'place', place, 'historyName', c.history_name, 'historyType', history_type,
          'keyPosition', key_position, 'dropped', dropped,
          'addedStep', added_step::text, 'retypedStep', retyped_step::text)
        from ${adm(tx.db, 'tracked_column')} as c
        where tracked = t.id
        order by length(place), place)
    ) as tracked
    from ${adm(tx.db, 'tracked_table')} as t
    where relation = ${oid}::oid`);
  return row && JSON.parse(row.tracked);
}

export async function saveTracked(tx: SqlTransaction, tracked: Tracked): Promise<void> {
  const { id, hasFields, hasHistory, historyName, shape, firstStep, columns } = tracked;
  tx.query(sql`
    update ${adm(tx.db, 'tracked_table')}
    set has_fields = ${hasFields}, has_history = ${hasHistory}, history_name = ${historyName},
        shape = ${JSON.stringify(shape)}::jsonb, first_step = ${firstStep}
    where id = ${id}`);
  tx.query(sql`delete from ${adm(tx.db, 'tracked_column')} where tracked = ${id}`);
  await tx.query(sql`
    insert into ${adm(tx.db, 'tracked_column')}
    select ${id}::integer, *
    from json_to_recordset(${JSON.stringify(columns)}::json) as c (
      "historyName" text, "historyType" text, name text, type text, place text, "keyPosition" integer,
      dropped boolean, "addedStep" bigint, "retypedStep" bigint)`);
}
