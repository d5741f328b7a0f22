import { type Fragment, sql } from '@red/core';
import { raw, sqlStateOf, type TextRow } from '@red/core/internal';
import type { SourceActivity } from '../remote/source-activity.js';

type Query = (statement: Fragment) => Promise<TextRow[]>;

interface Writer {
  readonly ids: readonly string[];
  readonly relations: readonly string[];
  /** Whether the login may see when the transaction began. */
  readonly dated: boolean;
}

/** Gives the activity, with only those writers that have locked a table that the session reads. */
export type ActivityOf = (session: Query) => Promise<SourceActivity | undefined>;

// Every role sees all locks, but the start of a transaction only for its own sessions or with pg_read_all_stats.
// A transaction gets its real id late, and loses its virtual one when it is prepared, so both are kept.
const statement = `
  select extract(epoch from clock_timestamp()) as now, extract(timezone from now()) as zone_offset,
         (select extract(epoch from min(xact_start)) from pg_stat_activity
          where datname = current_database() and pid <> pg_backend_pid()
            and backend_type <> 'autovacuum worker') as oldest_open,
         (select json_agg(writer)::text from (
            select array_remove(array_agg(l.transactionid::text), null) || l.virtualtransaction as ids,
                   array_remove(array_agg(l.relation::text), null) as relations,
                   bool_or(a.xact_start is not null) as dated
            from pg_locks l left join pg_stat_activity a on a.pid = l.pid
            where l.locktype = 'transactionid' and l.mode = 'ExclusiveLock'
               or l.mode in ('RowExclusiveLock', 'AccessExclusiveLock')
                  and l.database = (select oid from pg_database where datname = current_database())
            group by l.virtualtransaction) as writer) as writers`;

/** Call it before taking the snapshot. In the other order, a transaction that commits in between would show in neither. */
export async function readActivity(query: Query): Promise<ActivityOf> {
  const [row] = await query(raw(statement)).catch((error: unknown) => {
    // Some hosted services do not allow these views.
    if (/^(?:42|0A)/.test(sqlStateOf(error) ?? String((error as { code?: string }).code))) return [];
    throw error;
  });
  return async (session) => {
    if (!row) return undefined;
    const open: readonly Writer[] = JSON.parse(row.writers ?? '[]');
    const read = open.length > 0 ? await session(relationsRead) : [];
    const writers = open.filter(({ relations }) => read.some(({ id }) => relations.includes(id as string)));
    return {
      now: Number(row.now),
      offset: Number(row.zone_offset),
      oldestOpen: row.oldest_open ? Number(row.oldest_open) : undefined,
      writers: writers.flatMap(({ ids }) => ids),
      knowsAllStarts: writers.every(({ dated }) => dated),
    };
  };
}

// Planning a query locks all that it reads, also through views. Ids below 16384 are those of the catalogue.
const relationsRead = sql`
  select relation::text as id from pg_locks where pid = pg_backend_pid() and relation >= 16384::oid`;
