import { type Fragment, type SqlDatabase, type SqlTransaction, sql } from '@red/core';
import {
  continueTime,
  fixedStatement,
  isReplica,
  join,
  millisecondsOfTimestamp,
  raw,
  timestampOfMilliseconds,
  withLiterals,
} from '@red/core/internal';
import { neverKnown } from '../../model/timeline/business-time.js';
import { latest } from '../../model/timeline/intervals.js';
import {
  beforeOpenRuns,
  clockReading,
  lastToken,
  millisecondsOf,
  tagOf,
  technicalTime,
} from '../../views/sql/clock-sql.js';
import type { Clock } from '../ports/clock.js';

/** A run that is further ahead than this had a wrong clock. Following it would make retention remove data early. */
const maxClockLag = 2 * 24 * 60 * 60 * 1000;

/** Edits in quick succession get stamps a millisecond apart, and then wait for the clock. A longer lead has another cause. */
const maxWaitMilliseconds = 10;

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
      const [clock] = await tx.query(sql`
        select *, case when current_setting('transaction_isolation') !~ '^read' then pg_current_snapshot() end as snapshot
        from (${clockReading(db)}) clock`);
      const [now, snapshot] = [timestampOfMilliseconds(Number(clock?.now)), clock?.snapshot ?? undefined];
      if (clock?.replica === 't') {
        const settled = clock.token ? timestampOfMilliseconds(Number(clock.token)) : neverKnown;
        return { now, settled, snapshot, isReplica: true };
      }
      const limit = sql`${millisecondsOfTimestamp(latest([now, lastStamp]))}`;
      const [row] = await tx.query(
        sql`select ${beforeOpenRuns(limit, sql`${tagOf(db, table)}`, table === undefined)} as settled`,
      );
      return { now, snapshot, settled: timestampOfMilliseconds(Number(row?.settled)) };
    },
  };
}
