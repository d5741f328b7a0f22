import type { SqlDatabase, SqlTransaction } from '../database/database.js';
import { type Fragment, raw, sql, withLiterals } from '../sql/fragment.js';

/**
 * An expression that gives the database's clock, but only once that has moved on to a later millisecond. It spins a
 * bounded number of times: under a test's stopped clock, pg_sleep would hang an embedded database for ever.
 */
export const pastInstant: Fragment = raw(`(
  with recursive waiting (instant, turn) as (
    select clock_timestamp(), 0
    union all
    select instant, turn + 1 from waiting
    where turn < 100000 and date_trunc('milliseconds', clock_timestamp()) <= instant
  )
  select max(instant) from waiting)`);

/** A condition that holds on a standby, and where a subscription fills the warehouse. Neither sees its source's writers. */
export function isReplica(db: SqlDatabase): Fragment {
  return sql`(pg_is_in_recovery() or exists (
    select from pg_subscription_rel where srrelid = to_regclass(${withLiterals(db.name('adm', 'run'))})))`;
}

/**
 * Makes technical time go on from a millisecond that the warehouse reached under another clock, so that no later run
 * changes the answer for an old `knownAt`. Gives how far this clock is behind that.
 */
export async function continueTime(tx: SqlTransaction, reached: number): Promise<number> {
  const clock = tx.db.name('adm', 'clock');
  tx.query(sql`delete from ${clock}`);
  const [gap] = await tx.query(sql`
    with gap as (
      select ${reached}::bigint + 1 - floor(extract(epoch from clock_timestamp()) * 1000)::bigint as behind
    ),
    noted as (insert into ${clock} select ${reached}::bigint + 1 + behind from gap where behind > 0)
    select greatest(behind, 0) as behind from gap`);
  return Number(gap?.behind);
}
