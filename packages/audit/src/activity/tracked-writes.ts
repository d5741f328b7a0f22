import { type Fragment, type SqlDatabase, type SqlTransaction, sql } from '@red/core';
import { join } from '@red/core/internal';
import type { FeedPosition } from '../model/feed-position.js';
import { openAudit } from '../open-audit.js';
import { hasNoHistory } from '../reading/with-history.js';
import { isWrite, userHash } from '../storage/history-indexes.js';
import { adm } from '../storage/names.js';
import { findOid, readRelation, type TableName } from '../storage/relation.js';
import type { ActivitySource, FeedWindow } from './activity-source.js';
import { readWrites, type WriteActivity } from './read-writes.js';

interface FeedTable {
  readonly id: string;
  readonly oid: string;
  readonly label: string;
  readonly history: string;
}

/** Whatever its statistics say, Postgres is to walk an index in order, and stop when the page is full. */
const settings = { enable_sort: 'off' };

/** The entries of tracked tables. One's rank is 1, its step, its table's number, and the two numbers of its address. */
export function trackedWrites(names: readonly TableName[] | undefined): ActivitySource<WriteActivity> {
  let tables: FeedTable[] = [];
  return {
    findActivity: async (db, window) =>
      (await openAudit(db)).transaction(
        async (tx) => {
          tables = await feedTables(tx, names);
          if (tables.length === 0) return [];
          const selects = tables.map((table) => newestEntries(tx.db, table, window));
          const found = await tx.query<{ at: string; rank: string }>(sql`
            select at, to_json(rank) as rank from (${join(selects, ' union all ')}) as found
            order by found.at desc, found.rank desc limit ${window.limit}`);
          return found.map(({ at, rank }) => ({ at, rank: JSON.parse(rank) }));
        },
        { signal: window.signal, settings },
      ),

    async readActivity(db, positions, signal) {
      const entries = new Map<FeedPosition, WriteActivity | undefined>();
      // A transaction for each table, because one that locked several could deadlock with a migration.
      for (const table of tables) {
        const own = positions.filter(({ rank }) => rank[2] === Number(table.id));
        if (own.length === 0) continue;
        const addresses = own.map(({ rank }) => ({
          step: String(rank[1]),
          address: `(${rank[3]},${rank[4]})`,
        }));
        const writes = await readWrites(db as SqlDatabase, table, addresses, signal);
        for (const [index, position] of own.entries()) entries.set(position, writes[index]);
      }
      return positions.map((position) => entries.get(position));
    },
  };
}

async function feedTables(tx: SqlTransaction, names: readonly TableName[] | undefined): Promise<FeedTable[]> {
  const oids = names && (await Promise.all(names.map((name) => findOid(tx, name))));
  const isReadable = sql`has_table_privilege(h.oid, 'select') and has_table_privilege(c.oid, 'select')`;
  const tables = await tx.query<FeedTable>(sql`
    select id, c.oid, format('%s.%I', c.relnamespace::regnamespace, c.relname) as label, history_name as history
    from ${adm(tx.db, 'tracked_table')}
    join pg_class as c on c.oid = relation
    join pg_class as h on h.relname = history_name::name and h.relnamespace = ${tx.db.schema('history')}::regnamespace
    where ${oids ? sql`c.oid = any(${oids}::oid[])` : isReadable}`);
  const untracked = oids?.find((oid) => !tables.some((table) => table.oid === oid));
  if (untracked) throw hasNoHistory((await readRelation(tx, untracked)).label);
  return tables;
}

function newestEntries(db: SqlDatabase, { id, history }: FeedTable, window: FeedWindow): Fragment {
  const { users, since, before, limit } = window;
  const place = sql`(ctid::text::point)`;
  const rank = sql`array[1, history_step, ${id}::bigint, ${place}[0]::bigint, ${place}[1]::bigint]`;
  const hash = userHash(sql`history_user`);
  const conditions = [
    isWrite,
    since && sql`history_at >= ${since}`,
    before &&
      sql`history_at <= ${before.at} and (history_at < ${before.at} or ${rank} < ${before.rank}::bigint[])`,
    // With `= any`, the hash stays a part of the order, which the index on time alone cannot give.
    users && sql`${hash} = any(array[${userHash(sql`wanted.name`)}]) and history_user = wanted.name`,
  ].filter((condition): condition is Fragment => Boolean(condition));
  const newest = sql`(
    select history_at as at, ${rank} as rank from ${db.name('history', history)} as entry
    where ${join(conditions, ' and ')}
    order by ${users ? sql`${hash} desc, ` : sql``} history_at desc
    fetch first (${limit}::bigint) rows with ties)`;
  return users
    ? sql`select at, rank from unnest(${users}::text[]) as wanted (name), lateral ${newest} as newest`
    : newest;
}
