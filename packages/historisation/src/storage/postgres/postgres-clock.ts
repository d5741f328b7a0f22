import {
  type Fragment,
  isReplica,
  lockKey,
  millisecondsOfTimestamp,
  pastInstant,
  raw,
  type SqlTransaction,
  sql,
  timestampOfMilliseconds,
} from '@red/core';
import { neverKnown } from '../../timeline/business-time.js';
import type { Clock } from '../stores.js';

// A run takes its stamp when it starts and commits later. So that readers can stay below it meanwhile, it first
// announces the time through a shared advisory lock, which everybody sees in pg_locks and which ends with the
// transaction. The lock's upper 19 bits name the table or the warehouse, and its lower 44 hold the milliseconds.

function millisecondsOf(instant: Fragment): Fragment {
  return sql`floor(extract(epoch from ${instant}) * 1000)::bigint`;
}

/**
 * The warehouse's time for a reading of the server's clock. They are the same, unless the warehouse was copied from a
 * server whose clock was ahead. It then goes on from that one's time at half speed, until this clock has caught up.
 */
function technicalTime(tx: SqlTransaction, reading: Fragment): Fragment {
  return sql`greatest(${reading}, (${reading} + (select max(caught_up) from ${tx.db.name('adm', 'clock')})) / 2)`;
}

export function postgresClock(tx: SqlTransaction): Clock {
  const tagOf = (table?: string): bigint => BigInt.asUintN(19, lockKey(tx.db, `stamps/${table ?? ''}`));
  const milliseconds = technicalTime(tx, millisecondsOf(raw('clock_timestamp()')));

  return {
    async stamp(tables, floor) {
      const [clock] = await tx.query(sql`
        select ${milliseconds} as now
        from (select count(pg_advisory_xact_lock_shared((tag << 44) + ${milliseconds}))
              from unnest(${[tagOf(), ...tables.map(tagOf)]}::bigint[]) tag offset 0) announced
        where count > 0`);
      const time = Number(clock?.now);
      return timestampOfMilliseconds(Math.max(time, floor ? millisecondsOfTimestamp(floor) + 1 : 0));
    },

    async settled(table) {
      // A run that announces itself after the look at the locks must get a later millisecond.
      const [clock] = await tx.query(sql`
        select ${technicalTime(tx, raw('next'))} - 1 as now, ${isReplica(tx.db)} as replica
        from (select ${millisecondsOf(pastInstant)} + 1 as next offset 0) reading`);
      const time = Number(clock?.now);
      // The primary's runs show in no lock here, and any of its commits may still be on the way.
      if (clock?.replica === 't') return { now: timestampOfMilliseconds(time), settled: neverKnown };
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
