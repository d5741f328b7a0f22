import { type Fragment, type SqlDatabase, sql } from '@red/core';
import { isReplica, join, lockKey, pastInstant, raw, withLiterals } from '@red/core/internal';

// A run takes its stamp when it starts, and commits later. Meanwhile no later time is settled. So the run first
// announces the time with a shared advisory lock, which everybody sees in pg_locks until the transaction ends.
// The upper 19 bits of the lock's key identify the table or the warehouse, and the lower 44 hold the milliseconds.

export function millisecondsOf(instant: Fragment): Fragment {
  return sql`floor(extract(epoch from ${instant}) * 1000)::bigint`;
}

/**
 * The warehouse's time for a reading of the server's clock. They are the same, unless the warehouse came from a
 * server whose clock was ahead. It then goes on from that one's time at half speed, until this clock has caught up.
 */
export function technicalTime(db: SqlDatabase, reading: Fragment): Fragment {
  return sql`greatest(${reading}, (${reading} + (select max(caught_up) from ${db.name('adm', 'clock')})) / 2)`;
}

/** The milliseconds of the latest token that `knownNow` gave, or NULL. A sequence takes no lock, and is in a dump. */
export function lastToken(db: SqlDatabase): Fragment {
  const sequence = sql`to_regclass(${withLiterals(db.name('adm', 'last_token'))})`;
  return sql`case when has_sequence_privilege(${sequence}, 'select') then pg_sequence_last_value(${sequence}) end`;
}

export function tagOf(db: SqlDatabase, table?: string): bigint {
  return BigInt.asUintN(19, lockKey(db, `stamps/${table ?? ''}`));
}

/** `tagOf` in SQL, for a table whose name is known only when the query runs. */
export function tagInSql(db: SqlDatabase, table: Fragment): Fragment {
  const parts = ['red', db.schema('adm'), sql`'stamps/' || ${table}`].map(
    (part) => sql`convert_to(${part}, 'UTF8')`,
  );
  const digest = sql`sha256(${join(parts, ` || decode('00', 'hex') || `)})`;
  return sql`(('x' || encode(substr(${digest}, 6, 3), 'hex'))::bit(24)::bigint & ((1 << 19) - 1))`;
}

/**
 * Selects the time `now`, whether this is a `replica`, and on a standby the last `token`. It waits for the next
 * millisecond, so a run that announces itself after a look at the locks gets a later time.
 */
export function clockReading(db: SqlDatabase): Fragment {
  return sql`
    select ${technicalTime(db, raw('next'))} - 1 as now, ${isReplica(db)} as replica,
           case when pg_is_in_recovery() then ${lastToken(db)} end as token
    from (select ${millisecondsOf(pastInstant)} + 1 as next offset 0) reading`;
}

/** The last millisecond up to `limit` that lies before every run which has announced itself under this tag. */
export function beforeOpenRuns(limit: Fragment, tag: Fragment, includesOwn: boolean): Fragment {
  return sql`(
    select least(${limit}::bigint, min(key & ((1::bigint << 44) - 1)) - 1)
    from (select (classid::bigint << 32) | objid::bigint as key from pg_locks
          where locktype = 'advisory' and objsubid = 1 and mode = 'ShareLock'
            and (${includesOwn} or pid is distinct from pg_backend_pid())
            and database = (select oid from pg_database where datname = current_database())) announced
    where key >> 44 = ${tag})`;
}

/** A condition that a row of `adm.run` was committed after this snapshot was taken. */
export function committedAfter(snapshot: Fragment): Fragment {
  return sql`done_in >= pg_snapshot_xmin(${snapshot}) and done_in < pg_snapshot_xmax(pg_current_snapshot())
    and not pg_visible_in_snapshot(done_in, ${snapshot})`;
}
