import { type Fragment, identifier, type SqlDatabase, type SqlTransaction, sql } from '@red/core';
import type { KeptColumn, LiveColumn } from '../columns/match-columns.js';
import { adm } from './names.js';

/** What the catalog said of a table when RED last looked. */
export interface Traces {
  /** Numbers of the catalog hold only where this is the same. */
  readonly origin: string;
  /** The files of the table's rows, by partition. A rewrite makes new ones. */
  readonly files: Readonly<Record<string, string>>;
  readonly partitionNames: readonly string[];
  /** The partitions that had no rows, where that was looked up. */
  readonly empty?: readonly string[];
  /** By the number of a column, the transaction that last altered it. */
  readonly alteredBy: Readonly<Record<string, string>>;
  /** When alterations since then were first seen, by the column's number and the transaction. */
  readonly alterationsSeen?: Readonly<Record<string, string>>;
  readonly keyChecksums?: readonly string[];
  /** The last step of history at that time. */
  readonly step: string;
}

/** A row of `adm.tracked_table`, with its columns. */
export interface Tracked {
  readonly id: number;
  readonly hasFields: boolean;
  /** The audit fields are RED's, also while it does not fill them. */
  readonly ownsFields: boolean;
  readonly hasHistory: boolean;
  readonly traces: Traces | null;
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
      'ownsFields', owns_fields, 'traces', traces,
      'shape', shape, 'firstStep', first_step::text,
      'columns', array(
        select json_build_object(
          'name', name, 'type', type, 'place', place, 'historyName', c.history_name, 'historyType', history_type,
          'keyPosition', key_position, 'dropped', dropped,
          'addedStep', added_step::text, 'retypedStep', retyped_step::text,
          'rewrittenSteps', rewritten_steps::text[], 'alteredBefore', altered_before)
        from ${adm(tx.db, 'tracked_column')} as c
        where tracked = t.id
        order by length(place), place)
    ) as tracked
    from ${adm(tx.db, 'tracked_table')} as t
    where relation = ${oid}::oid`);
  return row && JSON.parse(row.tracked);
}

export async function saveTracked(tx: SqlTransaction, tracked: Tracked): Promise<void> {
  const { id, hasFields, ownsFields, hasHistory, traces, historyName, shape, firstStep, columns } = tracked;
  tx.query(sql`
    update ${adm(tx.db, 'tracked_table')}
    set has_fields = ${hasFields}, has_history = ${hasHistory}, history_name = ${historyName},
        owns_fields = ${ownsFields}, traces = ${JSON.stringify(traces)}::jsonb,
        shape = ${JSON.stringify(shape)}::jsonb, first_step = ${firstStep}
    where id = ${id}`);
  tx.query(sql`delete from ${adm(tx.db, 'tracked_column')} where tracked = ${id}`);
  await tx.query(sql`
    insert into ${adm(tx.db, 'tracked_column')}
    select ${id}::integer, *
    from json_to_recordset(${JSON.stringify(columns)}::json) as c (
      "historyName" text, "historyType" text, name text, type text, place text, "keyPosition" integer,
      dropped boolean, "addedStep" bigint, "retypedStep" bigint, "rewrittenSteps" bigint[], "alteredBefore" jsonb)`);
}
