import { type Fragment, type SqlDatabase, type SqlTransaction, sql } from '@red/core';
import {
  continueTime,
  fixedStatement,
  isReplica,
  join,
  lockKey,
  millisecondsOfTimestamp,
  pastInstant,
  raw,
  timestampOfMilliseconds,
  withLiterals,
} from '@red/core/internal';
import { neverKnown } from '../../model/timeline/business-time.js';
import { latest } from '../../model/timeline/intervals.js';
import type { Clock } from '../ports/clock.js';

// A run takes its stamp when it starts, and commits later. Meanwhile `settled` must stay below that stamp. So the run
// first announces the time with a shared advisory lock, which everybody sees in pg_locks until the transaction ends.
// The upper 19 bits of the lock's key identify the table or the warehouse, and the lower 44 hold the milliseconds.

function millisecondsOf(instant: Fragment): Fragment {
  return sql`floor(extract(epoch from ${instant}) * 1000)::bigint`;
}

/**
 * The warehouse's time for a reading of the server's clock. They are the same, unless the warehouse came from a
 * server whose clock was ahead. It then goes on from that one's time at half speed, until this clock has caught up.
 */
function technicalTime(db: SqlDatabase, reading: Fragment): Fragment {
  return sql`greatest(${reading}, (${reading} + (select max(caught_up) from ${db.name('adm', 'clock')})) / 2)`;
}

/** A run that is further ahead than this had a wrong clock. Following it would make retention remove data early. */
const maxClockLag = 2 * 24 * 60 * 60 * 1000;

/** Edits in quick succession get stamps a millisecond apart, and then wait for the clock. A longer lead has another cause. */
const maxWaitMilliseconds = 10;

/** The milliseconds of the latest token that `knownNow` gave, or NULL. A sequence takes no lock, and is in a dump. */
function lastToken(db: SqlDatabase): Fragment {
  const sequence = sql`to_regclass(${withLiterals(db.name('adm', 'last_token'))})`;
  return sql`case when has_sequence_privilege(${sequence}, 'select') then pg_sequence_last_value(${sequence}) end`;
}

/** Makes later runs stay after a token even if the clock goes back. A session that cannot write leaves no record. */
export async function recordToken(tx: SqlTransaction, token: string): Promise<void> {
  const [sequence, time] = [withLiterals(tx.db.name('adm', 'last_token')), millisecondsOfTimestamp(token)];
  await tx.query(sql`
    select setval(${sequence}, ${time})
    where ${time}::bigint - coalesce(${lastToken(tx.db)}, 0) not between -${maxClockLag}::bigint and 0
      and has_sequence_privilege(${sequence}, 'update') and current_setting('transaction_read_only') = 'off'`);
}

/** A restored dump, or a folder that was moved, can meet a clock that is behind its last run or token. */
export async function continueFromLastRun(db: SqlDatabase): Promise<boolean> {
  const now = present(db);
  // The log's times are rounded, so they can be a millisecond ahead.
  const lastRunAhead = sql`
    select reached
    from (select ${millisecondsOf(raw('max(ended_at)'))} as reached
          from (select ended_at from ${db.name('adm', 'run')} order by id desc limit 100) runs
          union select ${lastToken(db)}) last
    where reached - ${now} between 2 and ${maxClockLag}
      and not ${isReplica(db)} and current_setting('transaction_read_only') = 'off'
      and has_table_privilege(${withLiterals(db.name('adm', 'clock'))}, 'insert')
    order by reached desc`;
  if ((await db.query(lastRunAhead)).length === 0) return false;
  await db.transaction(async (tx) => {
    await tx.lock('clock');
    const [last] = await tx.query(lastRunAhead);
    if (last) await continueTime(tx, Number(last.reached));
  });
  return true;
}

function tagOf(db: SqlDatabase, table?: string): bigint {
  return BigInt.asUintN(19, lockKey(db, `stamps/${table ?? ''}`));
}

function present(db: SqlDatabase): Fragment {
  return technicalTime(db, millisecondsOf(raw('clock_timestamp()')));
}

/** A transaction announces itself once for each table, since it may make more edits than Postgres has room for locks. */
function announceAndRead(db: SqlDatabase, tables: readonly string[]): Fragment {
  const announced = raw(`coalesce(current_setting('red.announced', true), '')`);
  const announcements = [undefined, ...tables].map((table) => {
    const tag = tagOf(db, table);
    return sql`
      case when strpos(${announced}, ${`(${tag})`}) = 0 then concat(
        pg_advisory_xact_lock_shared(${tag << 44n}::bigint + before),
        set_config('red.announced', ${announced} || ${`(${tag})`}, true)) end`;
  });
  return sql`
    select ${present(db)} as now, ${lastToken(db)} as token
    from (select ${present(db)} as before offset 0) reading where num_nulls(variadic array[${join(announcements)}]) >= 0`;
}

export function postgresClock(tx: SqlTransaction): Clock {
  const { db } = tx;
  return {
    async stamp(tables, floor) {
      const [clock] = await tx.query(
        fixedStatement(db, `historisation/stamp ${JSON.stringify(tables)}`, () =>
          announceAndRead(db, tables),
        ),
      );
      const [now, token] = [Number(clock?.now), Number(clock?.token)];
      // The clock may have been set back since a token was given.
      const time = token >= now && token - now <= maxClockLag ? token + 1 : now;
      return timestampOfMilliseconds(Math.max(time, floor ? millisecondsOfTimestamp(floor) + 1 : 0));
    },

    waitFor(stamp) {
      // pg_sleep would hang an embedded database for ever if a test has stopped the clock.
      if (tx.db.engine !== 'server') return;
      tx.query(sql`
        select pg_sleep(lead / 1000.0) from (select ${millisecondsOfTimestamp(stamp)}::bigint - ${present(db)} as lead offset 0) ahead
        where lead between 1 and ${maxWaitMilliseconds}`);
    },

    async settled(table, lastStamp = neverKnown) {
      // A run that announces itself after the look at the locks must get a later millisecond.
      const [clock] = await tx.query(sql`
        select ${technicalTime(tx.db, raw('next'))} - 1 as now, ${isReplica(tx.db)} as replica,
               case when pg_is_in_recovery() then ${lastToken(tx.db)} end as token,
               case when current_setting('transaction_isolation') !~ '^read' then pg_current_snapshot() end as snapshot
        from (select ${millisecondsOf(pastInstant)} + 1 as next offset 0) reading`);
      const [now, snapshot] = [timestampOfMilliseconds(Number(clock?.now)), clock?.snapshot ?? undefined];
      if (clock?.replica === 't') {
        const settled = clock.token ? timestampOfMilliseconds(Number(clock.token)) : neverKnown;
        return { now, settled, snapshot, isReplica: true };
      }
      const [row] = await tx.query(sql`
        select least(${millisecondsOfTimestamp(latest([now, lastStamp]))}::bigint, min(key & ((1::bigint << 44) - 1)) - 1) as settled
        from (select (classid::bigint << 32) | objid::bigint as key from pg_locks
              where locktype = 'advisory' and objsubid = 1 and mode = 'ShareLock'
                and (${table === undefined} or pid is distinct from pg_backend_pid())
                and database = (select oid from pg_database where datname = current_database())) announced
        where key >> 44 = ${tagOf(db, table)}`);
      return { now, snapshot, settled: timestampOfMilliseconds(Number(row?.settled)) };
    },
  };
}
