import { type SqlTransaction, sql } from '@red/core';
import { isoInstant } from '@red/core/internal';
import type { LogEntry } from '../../model/log-entry.js';
import { fileKey, type RunHandle } from '../../model/run.js';
import type { RunStore } from '../run-store.js';
import { drawIds, insertDoneRun } from './done-runs.js';
import { readHeartbeats } from './heartbeats.js';
import { insertRun } from './insert-run.js';
import { isLoadedRun, runTables } from './runs-format.js';
import { selectRuns } from './select-runs.js';
import { updateEndedRun } from './update-ended-run.js';

type LogRow = Omit<LogEntry, 'run' | 'details'> & { run: string; details: string };

export function postgresRunStore(tx: SqlTransaction): RunStore {
  const { run, group, log } = runTables(tx.db);

  return {
    insert: (newRun, entry) => insertRun(tx.db, tx, newRun, entry) as Promise<RunHandle>,
    reserve: () => drawIds(tx),
    insertDone: (reserved, done) => insertDoneRun(tx, reserved, done),
    end: (id, end) => updateEndedRun(tx, id, end),
    append: async (id, entries) => {
      await tx.query(sql`
        insert into ${log} (run, at, level, code, message, details)
        select ${id}::integer, coalesce(at, clock_timestamp()), level, code, message, details::json
        from unnest(
          ${entries.map(({ at }) => at ?? null)}::timestamptz[],
          ${entries.map(({ level }) => level)}::text[],
          ${entries.map(({ code }) => code)}::text[],
          ${entries.map(({ message }) => message)}::text[],
          ${entries.map(({ details }) => JSON.stringify(details))}::text[]
        ) as entry (at, level, code, message, details)`);
    },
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
    log: async (ids) => {
      const rows = await tx.query<LogRow>(sql`
        select run, ${isoInstant(sql`at`)} as at, level, code, message, details
        from ${log}
        where run = any(${ids}::integer[])
        order by position`);
      return rows.map((row) => ({ ...row, run: Number(row.run), details: JSON.parse(row.details) }));
    },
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
