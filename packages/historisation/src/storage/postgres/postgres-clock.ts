import {
  type Fragment,
  lockKey,
  millisecondsOfTimestamp,
  raw,
  type SqlTransaction,
  sql,
  timestampOfMilliseconds,
} from '@red/core';
import type { Clock } from '../stores.js';

// A run takes its stamp when it starts and commits later. So that readers can stay below it meanwhile, it first
// announces the time through a shared advisory lock, which everybody sees in pg_locks and which ends with the
// transaction. The lock's upper 19 bits name the table or the warehouse, and its lower 44 hold the milliseconds.

const milliseconds = raw('floor(extract(epoch from clock_timestamp()) * 1000)::bigint');

export function postgresClock(tx: SqlTransaction): Clock {
  const tagOf = (table?: string): bigint => BigInt.asUintN(19, lockKey(tx.db, `stamps/${table ?? ''}`));

  async function now(after: Fragment): Promise<number> {
    const [row] = await tx.query(sql`select ${milliseconds} as now from (${after} offset 0) done`);
    return Number(row?.now);
  }

  /**
   * The present millisecond, once it is over: a run that announces itself later must get a later one. This asks
   * again instead of calling pg_sleep, which on embedded can wait for ever.
   */
  async function pastMillisecond(): Promise<number> {
    const time = await now(raw('select'));
    for (let asked = 0; asked < 200; asked++) if ((await now(raw('select'))) > time) return time;
    return time - 1;
  }

  return {
    async stamp(tables, floor) {
      const time = await now(sql`
        select count(pg_advisory_xact_lock_shared((tag << 44) + ${milliseconds}))
        from unnest(${[tagOf(), ...tables.map(tagOf)]}::bigint[]) tag`);
      return timestampOfMilliseconds(Math.max(time, floor ? millisecondsOfTimestamp(floor) + 1 : 0));
    },

    async settled(table) {
      const time = await pastMillisecond();
      const [row] = await tx.query(sql`
        select least(${time}::bigint, min(key & ((1::bigint << 44) - 1)) - 1) as settled
        from (select (classid::bigint << 32) | objid::bigint as key from pg_locks
              where locktype = 'advisory' and objsubid = 1 and mode = 'ShareLock'
                and database = (select oid from pg_database where datname = current_database())) announced
        where key >> 44 = ${tagOf(table)}`);
      return { now: timestampOfMilliseconds(time), settled: timestampOfMilliseconds(Number(row?.settled)) };
    },
  };
}
