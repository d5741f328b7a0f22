import { type Fragment, type SqlDatabase, type SqlTransaction, sql } from '@red/core';
import type { FieldNames } from '../model/field-names.js';
import type { HistoryColumn, LiveColumn } from '../model/match-columns.js';
import { adm } from './names.js';
import type { Relation } from './relation.js';

/** What Postgres's catalog said about a table when RED last looked. It is stored in `tracked_table.traces`. */
export interface CatalogSnapshot {
  /** Changes when a dump is restored. The OIDs and transaction numbers below can be compared only within one origin. */
  readonly origin: string;
  /** The file number of the table, or of each partition. A rewrite changes it. */
  readonly files: Readonly<Record<string, string>>;
  readonly partitionNames: readonly string[];
  /** The partitions that had no rows, where that was looked up. */
  readonly empty?: readonly string[];
  /** For each column number, the transaction that last altered the column. */
  readonly alteredBy: Readonly<Record<string, string>>;
  /** When later alterations were first seen, by `<column number>:<transaction>`. */
  readonly alterationsSeen?: Readonly<Record<string, string>>;
  readonly keyChecksums?: readonly string[];
  /** The last step of history at that time. */
  readonly step: string;
}

/** A row of `adm.tracked_table`, with its columns. */
export interface Tracked {
  readonly id: number;
  readonly hasFields: boolean;
  /** The audit fields belong to RED, even while `hasFields` is off. */
  readonly ownsFields: boolean;
  /** Their columns, as `shape` calls them. */
  readonly fieldNames: FieldNames;
  readonly hasHistory: boolean;
  readonly snapshot: CatalogSnapshot | null;
  readonly historyName: string | null;
  /** The table's columns when its triggers were written. */
  readonly shape: readonly LiveColumn[] | null;
  /** Entries below this step were written under another primary key. */
  readonly firstStep: string;
  readonly columns: readonly HistoryColumn[];
}

export interface TrackedRelation {
  readonly relation: Relation;
  readonly tracked: Tracked;
}

export function historyOf(db: SqlDatabase, { historyName }: Tracked): Fragment {
  return db.name('history', historyName as string);
}

export function liveColumns({ columns }: Tracked): HistoryColumn[] {
  return columns.filter(({ dropped }) => !dropped);
}

export function keyColumns({ columns }: Tracked): HistoryColumn[] {
  return columns
    .filter(({ keyPosition }) => keyPosition !== null)
    .sort((left, right) => Number(left.keyPosition) - Number(right.keyPosition));
}

export function keyNames(tracked: Tracked): string[] {
  return keyColumns(tracked).map(({ name }) => name);
}

export async function readTracked(tx: SqlTransaction, oid: string): Promise<Tracked | undefined> {
  const [row] = await tx.query<{ tracked: string }>(sql`
    select json_build_object(
      'id', id, 'hasFields', has_fields, 'hasHistory', has_history, 'historyName', history_name,
      'ownsFields', owns_fields, 'fieldNames', field_names, 'snapshot', traces,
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
  const { id, hasFields, ownsFields, hasHistory, snapshot, historyName, shape, firstStep, columns } = tracked;
  tx.query(sql`
    update ${adm(tx.db, 'tracked_table')}
    set has_fields = ${hasFields}, has_history = ${hasHistory}, history_name = ${historyName},
        owns_fields = ${ownsFields}, field_names = ${JSON.stringify(tracked.fieldNames)}::jsonb,
        traces = ${JSON.stringify(snapshot)}::jsonb,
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
