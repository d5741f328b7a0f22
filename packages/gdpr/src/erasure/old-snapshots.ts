import { type Fragment, type SqlDatabase, sql } from '@red/core';
import { askWorkers, awaitAnyWorkers, hasCitus, raw } from '@red/core/internal';

// VACUUM FULL silently keeps a deleted row while any transaction could still see it. These functions detect that.

/** Which transactions had ended at one moment, on the server and on each of its Citus workers. */
export interface Cutoff {
  readonly db: SqlDatabase;
  readonly signal: AbortSignal | undefined;
  readonly hasWorkers: boolean;
  /** An expression for the first transaction number after that moment, on whichever server evaluates it. */
  readonly xid: Fragment;
}

export async function takeCutoff(db: SqlDatabase, signal: AbortSignal | undefined): Promise<Cutoff> {
  const next = raw('pg_snapshot_xmax(pg_current_snapshot())');
  const hasWorkers = await db.transaction((tx) => awaitAnyWorkers(tx).then(() => hasCitus(tx)), { signal });
  const node = raw(hasWorkers ? '(select groupid from pg_dist_local_group)::text' : `'server'`);
  const answers = await askEveryServer({ db, signal, hasWorkers }, sql`select ${node} || ' ' || ${next}`);
  const numbers = JSON.stringify(Object.fromEntries(answers.map(({ answer }) => answer.split(' '))));
  return { db, signal, hasWorkers, xid: sql`xid((${numbers}::text::json ->> ${node})::xid8)` };
}

/** Describes whatever can still see rows that were deleted before the cutoff. `ofCatalogs` adds logical replication. */
export async function olderReaders(cutoff: Cutoff, ofCatalogs: boolean): Promise<string[]> {
  const isOlder = (column: string): Fragment => sql`age(${raw(column)}) > age(${cutoff.xid})`;
  // A transaction that has written counts in any database, since every snapshot here must allow for it.
  const readers = sql`
    select string_agg(reader, ', ') from (
      select concat('process ', pid, ' (user ' || usename || ')') as reader from pg_stat_activity
      where pid <> pg_backend_pid() and pid not in (select pid from pg_stat_progress_vacuum)
        and (${isOlder('backend_xid')} or ${isOlder('backend_xmin')} and (datname = current_database() or datid is null))
      union all
      select format('the prepared transaction %L', gid) from pg_prepared_xacts where ${isOlder('transaction')}
      union all
      select format('the replication slot %I', slot_name) from pg_replication_slots
      where ${isOlder('xmin')} or ${ofCatalogs}::boolean and ${isOlder('catalog_xmin')}
      limit 10) readers`;
  return (await askEveryServer(cutoff, readers))
    .filter(({ answer }) => answer !== '')
    .map(({ worker, answer }) => (worker ? `${answer} on the worker ${worker}` : answer));
}

/**
 * Whether a rewrite has dropped those rows. It stores the oldest transaction that it kept rows for in `relfrozenxid`.
 */
export async function isRewritten(cutoff: Cutoff, table: string): Promise<boolean> {
  const shards = sql`select shard_name(logicalrelid, shardid) from pg_dist_shard where logicalrelid = ${table}::text::regclass`;
  const parts = await cutoff.db.transaction(
    (tx) =>
      tx.query<{ name: string }>(sql`
        select ${table}::text as name union select relid::text from pg_partition_tree(${table}::text::regclass)
        ${cutoff.hasWorkers ? sql`union ${shards}` : sql``}`),
    { signal: cutoff.signal },
  );
  const names = parts.map(({ name }) => name);
  // A worker has an empty copy of a distributed table beside its shards.
  const behind = sql`
    select count(*) from unnest(${names}::text[]) as name join pg_class c on c.oid = to_regclass(name)
    where relkind in ('r', 'm') and age(relfrozenxid) > age(${cutoff.xid}) and pg_relation_size(c.oid) > 0`;
  return (await askEveryServer(cutoff, behind)).every(({ answer }) => answer === '0');
}

/** For a query that gives one value. NULL comes back as the empty text. */
function askEveryServer(
  { db, signal, hasWorkers }: Omit<Cutoff, 'xid'>,
  query: Fragment,
): Promise<{ worker?: string; answer: string }[]> {
  return db.transaction(
    async (tx) => {
      const [own] = await tx.query(sql`select (${query})::text as answer`);
      return [{ answer: own?.answer ?? '' }, ...(hasWorkers ? await askWorkers(tx, query) : [])];
    },
    { signal },
  );
}
