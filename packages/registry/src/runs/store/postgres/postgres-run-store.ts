import { type SqlTransaction, sql } from '@red/core';
import { fileKey, type RunHandle } from '../../model/run.js';
import type { RunStore } from '../run-store.js';
import { readHeartbeats } from './heartbeats.js';
import { insertRun } from './insert-run.js';
import { appendLog, readLog } from './log.js';
import { isLoadedRun, runTables } from './runs-format.js';
import { selectRuns } from './select-runs.js';
import { updateEndedRun } from './update-ended-run.js';

export function postgresRunStore(tx: SqlTransaction): RunStore {
  const { run, group, log } = runTables(tx.db);

  return {
    insert: (newRun, entry) => insertRun(tx.db, tx, newRun, entry) as Promise<RunHandle>,
    end: (id, end) => updateEndedRun(tx, id, end),
    append: (id, entries) => appendLog(tx, id, entries),
    admit: (id) => tx.script(sql`update ${run} set admitted = true where id = ${id}`),
    loadedRuns: async (of) => {
      const groups =
        'group' in of ? of.group : sql`select id from ${group} where file_key = ${fileKey(of.file)}`;
      const rows = await tx.query(sql`
        select id, run_group, checksum from ${run} where run_group in (${groups}) and ${isLoadedRun} order by id desc`);
      return rows.map((row) => ({
        id: Number(row.id),
        group: Number(row.run_group),
        checksum: row.checksum ?? undefined,
      }));
    },
    find: (filter, dead = []) => selectRuns(tx, filter, dead),
    log: (ids) => readLog(tx, ids),
    expireLog: async (before, limit) => {
      const due = sql`select run, position from ${log} where run in (select id from ${run} where ended_at < ${before})`;
      const removed = sql`delete from ${log} where (run, position) in (${due} limit ${limit ?? null}) returning run`;
      const [row] = await tx.query(
        sql`with entries as (${limit ? removed : due}) select count(*) from entries`,
      );
      return Number(row?.count);
    },
    heartbeats: () => readHeartbeats(tx),
    lockRuns: async (locks, ids, recheck) => {
      // Rolling back to a savepoint is the only way to release locks before the transaction ends.
      tx.script(sql`savepoint hold_runs`);
      for (const name of locks) tx.lock(name);
      await tx.script(
        sql`select from ${run} where id = any(${ids}::integer[]) order by run_group for no key update`,
      );
      const result = await recheck();
      if (result === undefined) tx.script(sql`rollback to hold_runs`);
      await tx.script(sql`release hold_runs`);
      return result;
    },
    markReversed: (id, reversedBy, purgedBy) =>
      tx.script(sql`
        update ${run} set status = 'reversed', reversed_by = ${reversedBy}, purged_by = ${purgedBy ?? null}
        where id = ${id}`),
  };
}
