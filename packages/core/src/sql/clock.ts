import { type Fragment, raw } from './fragment.js';

/**
 * An expression that gives the database's clock, but only once that has moved on to a later millisecond. It spins,
 * since pg_sleep can wait for ever on embedded, and gives up on a clock that a test has stopped.
 */
export const pastInstant: Fragment = raw(`(
  with recursive waiting (instant, turn) as (
    select clock_timestamp(), 0
    union all
    select instant, turn + 1 from waiting
    where turn < 100000 and date_trunc('milliseconds', clock_timestamp()) <= instant
  )
  select max(instant) from waiting)`);
