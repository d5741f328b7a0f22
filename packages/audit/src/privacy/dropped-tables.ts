import { type Fragment, identifier, type SqlDatabase, type SqlTransaction, sql } from '@red/core';
import { join } from '@red/core/internal';
import { alignHistory } from '../alterations/align-history.js';
import { adm } from '../storage/names.js';
import { findOid, readRelation } from '../storage/relation.js';
import {
  historyOf,
  keyNames,
  liveColumns,
  readTracked,
  saveTracked,
  type Tracked,
} from '../storage/tracked-table.js';
import { type OpenTable, openTracked } from './owned-rows.js';

// The history of a dropped table stays. For export and erasure it stands for that table, which has no present rows.

/** A query for the dropped tables that have left a history: the `relation` of their record, and that `history`. */
export function droppedHistories(db: SqlDatabase): Fragment {
  return sql`
    select t.relation, kept.oid::regclass as history
    from ${adm(db, 'tracked_table')} t
    join pg_class kept on kept.relname = t.history_name::name
      and kept.relnamespace = (select oid from pg_namespace where nspname = ${db.schema('history')})
    where not exists (select from pg_class where oid = t.relation)`;
}

/** Opens a tracked table as `openTracked` does, or a dropped one by the name of its history. */
export async function openTrackedOrDropped(
  tx: SqlTransaction,
  label: string,
  columns: readonly string[] = [],
): Promise<OpenTable> {
  const [dropped] = await tx.query<{ oid: string }>(sql`
    select relation::oid as oid from (${droppedHistories(tx.db)}) as dropped where history::text = ${label}`);
  if (!dropped) return openTracked(tx, label, columns);

  let tracked = (await readTracked(tx, dropped.oid)) as Tracked;
  const history = historyOf(tx.db, tracked);
  const live = liveColumns(tracked);
  const relation = {
    ...(await readRelation(tx, await findOid(tx, label))),
    columns: live,
    key: keyNames(tracked),
  };
  // An alteration just before the drop may have left pending values. Without a snapshot, they have been moved.
  if (tracked.snapshot) {
    const aligned = await alignHistory(tx, history, tracked.columns, relation);
    tracked = { ...tracked, columns: aligned.columns, snapshot: null };
    await saveTracked(tx, tracked);
  }
  const list = live.map(({ name, historyName }) => sql`${identifier(historyName)} as ${identifier(name)}`);
  const table = sql`(select ${join([sql`tableoid, ctid`, ...list])} from ${history} where false)`;
  return { relation, tracked, table, history, isDropped: true };
}
