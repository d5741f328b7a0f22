import type { SqlDatabase, SqlTransaction } from '../database/database.js';
import { type Fragment, raw, sql, withLiterals } from '../sql/fragment.js';

/**
 * An expression that reads the database's clock, and returns that instant once the clock is in a later millisecond. It
 * uses a bounded loop, because pg_sleep would hang an embedded database for ever if a test has stopped the clock.
 */
export const pastInstant: Fragment = raw(`(
  with recursive waiting (instant, turn) as (
    select clock_timestamp(), 0
    union all
    select instant, turn + 1 from waiting
    where turn < 100000 and date_trunc('milliseconds', clock_timestamp()) <= instant
  )
  select max(instant) from waiting)`);

/** A condition that holds on a standby and on a logical replica. Neither can see the transactions of its primary. */
export function isReplica(db: SqlDatabase): Fragment {
  return sql`(pg_is_in_recovery() or exists (
    select from pg_subscription_rel where srrelid = to_regclass(${withLiterals(db.name('adm', 'run'))})))`;
}

/**
 * Keeps technical time from going back after a move to a server whose clock is behind, which would change the answer
 * for an old `knownAt`. `reached` is the warehouse's latest time. Returns how many milliseconds the clock is behind it.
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
