import { RedError, type SqlDatabase, sql } from '@red/core';
import { join } from '@red/core/internal';
import { committedAfter } from '../../views/sql/clock-sql.js';

/** All connections of the pool may be in transactions that wait for this same answer. */
const maxWaitMilliseconds = 1000;

/**
 * Asks on another connection for the earliest stamp among the runs that have committed after a snapshot was taken: the
 * runs of one table, or of all.
 */
export async function firstMissedStamp(
  db: SqlDatabase,
  snapshot: string,
  table?: string,
): Promise<string | undefined> {
  const missed = sql`
    select id, table_name from ${db.name('adm', 'run')}
    where ${committedAfter(sql`${snapshot}::pg_snapshot`)}`;
  const signal = AbortSignal.timeout(maxWaitMilliseconds);
  try {
    const tables = await db.query<{ name: string }>(
      sql`select distinct table_name as name from (${missed}) as missed
          where table_name in (select table_name from ${db.name('adm', 'table_definition')})
            and table_name = coalesce(${table ?? null}, table_name)`,
      { signal },
    );
    if (tables.length === 0) return undefined;
    const stamps = tables.map(
      ({ name }) =>
        sql`select tdate from ${db.name('psa', `${name}_ctl`)} where run in (select id from missed)`,
    );
    const first = sql`with missed as (${missed}) select min(tdate) as stamp from (${join(stamps, ' union all ')}) as stamps`;
    return (await db.query({ ...first, withSettings: true }, { signal }))[0]?.stamp ?? undefined;
  } catch (error) {
    if (!signal.aborted) throw error;
    throw new RedError(
      'DATABASE_BUSY',
      'Above read committed this call needs a second connection, and the pool had none free for a second. Nothing was ' +
        'changed. Make the pool larger than the number of such transactions, or use read committed.',
    );
  }
}
