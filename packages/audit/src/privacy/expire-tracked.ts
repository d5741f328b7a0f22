import { type Fragment, identifier, type SqlTransaction, sql } from '@red/core';
import { join } from '@red/core/internal';
import { adm } from '../storage/names.js';
import { belongs, keyTextsOf, type OpenTable, type Owners, type Side } from './owned-rows.js';

interface Expiry {
  readonly before: Date;
  /** The owners under a legal hold, whose rows stay. */
  readonly held: readonly Owners[];
  /** How many to remove. Without it they are only counted. */
  readonly limit: number | undefined;
}

function isHeld(open: OpenTable, side: Side, held: readonly Owners[]): Fragment {
  return join([sql`false`, ...held.map((owners) => belongs(open, side, owners))], ' or ');
}

async function remove(tx: SqlTransaction, from: Fragment, due: Fragment, limit?: number): Promise<number> {
  const found = sql`select tableoid, ctid from ${from} where ${due} limit ${limit ?? null}`;
  const removed = sql`
    delete from ${from} where ctid = any(array(select ctid from found)) and (tableoid, ctid) in (table found) returning 1`;
  const [row] = await tx.query(sql`
    with found as materialized (${found}), gone as (${limit ? removed : sql`table found`}) select count(*) from gone`);
  return Number(row?.count);
}

/** Deletes the rows that last changed before an instant, which history records. Without those audit fields they stay. */
export async function expireRows(tx: SqlTransaction, open: OpenTable, expiry: Expiry): Promise<number> {
  const { before, held, limit } = expiry;
  const { hasFields, fieldNames } = open.tracked;
  if (!hasFields || fieldNames.update_at === undefined) return 0;
  const times = [fieldNames.update_at, fieldNames.created_at].flatMap((name) =>
    name ? identifier('r', name) : [],
  );
  const due = sql`coalesce(${join(times)}) < ${before.toISOString()} and (${isHeld(open, 'r', held)}) is not true`;
  tx.script(sql`set local search_path to default`);
  const removed = await remove(tx, sql`${open.table} r`, due, limit);
  tx.script(sql`set local search_path = pg_catalog, pg_temp`);
  return removed;
}

/** Removes the entries of transactions whose last write is before an instant. Reads and undos before it then fail. */
export async function expireEntries(tx: SqlTransaction, open: OpenTable, expiry: Expiry): Promise<number> {
  const { before, held, limit } = expiry;
  const { history, tracked } = open;
  if (!history) return 0;
  const instant = before.toISOString();
  if (limit) {
    tx.query(sql`
      update ${adm(tx.db, 'tracked_table')}
      set periods = periods - tstzmultirange(tstzrange(null, ${instant})),
          expired_before = greatest(expired_before, ${instant})
      where id = ${tracked.id}`);
  }
  const heldKeys = sql`select ${keyTextsOf(open, 'r')} from ${open.table} r where ${isHeld(open, 'r', held)}`;
  const due = sql`
    history_at < ${instant} and (${isHeld(open, 'h', held)} or (${keyTextsOf(open, 'h')}) in (${heldKeys})) is not true
    and not exists (select from ${history} later
                    where later.history_at >= ${instant} and later.history_began < ${instant}
                      and (later.history_transaction, later.history_began) = (h.history_transaction, h.history_began))`;
  return remove(tx, sql`${history} h`, due, limit);
}
