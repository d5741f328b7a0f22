import { type SqlDatabase, type SqlTransaction, sql } from '@red/core';
import { lockKey } from '@red/core/internal';
import { type Heartbeat, runLock } from '../../model/heartbeat.js';
import { runTables } from './runs-format.js';

/** Renews the heartbeat and returns whether the run is still running. It skips a locked row, so it never waits. */
export async function renewHeartbeat(db: SqlDatabase, id: number): Promise<boolean> {
  const { run } = runTables(db);
  const running = sql`select id from ${run} where id = ${id} and status = 'running'`;
  const rows = await db.query(sql`
    with beaten as (
      update ${run} set heartbeat_at = clock_timestamp() where id = (${running} for no key update skip locked)
    )
    ${running}`);
  return rows.length > 0;
}

export async function readHeartbeats(tx: SqlTransaction): Promise<Heartbeat[]> {
  const rows = await tx.query(sql`
    select id, run_group, host, pid, admitted,
           extract(epoch from clock_timestamp() - heartbeat_at) * 1000 as silence
    from ${runTables(tx.db).run}
    where status = 'running' and heartbeat_at is not null`);
  if (rows.length === 0) return [];

  const locks = await tx.query(sql`
    select (classid::bigint << 32) | objid::bigint as key
    from pg_locks
    where locktype = 'advisory' and objsubid = 1 and granted
      and database = (select oid from pg_database where datname = current_database())`);
  const held = new Set(locks.map(({ key }) => key));
  return rows.map((row) => ({
    id: Number(row.id),
    group: Number(row.run_group),
    host: String(row.host),
    pid: Number(row.pid),
    admitted: row.admitted === 't',
    isLocked: held.has(String(lockKey(tx.db, runLock(Number(row.id))))),
    silentMilliseconds: Number(row.silence),
  }));
}
