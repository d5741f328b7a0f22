import { type Fragment, type SqlDatabase, type SqlTransaction, sql } from '@red/core';
import { isoInstant } from '@red/core/internal';
import type { LogEntry, NewLogEntry } from '../../model/log-entry.js';
import { runTables } from './runs-format.js';

/** An insert of one entry for each `id` in `runs`. */
export function logInsert(db: SqlDatabase, runs: Fragment, entry: NewLogEntry): Fragment {
  return sql`
    insert into ${runTables(db).log} (run, level, code, message, details)
    select id, ${entry.level}, ${entry.code}, ${entry.message}, ${JSON.stringify(entry.details)}::json
    from ${runs}`;
}

export async function appendLog(
  tx: SqlTransaction,
  id: number,
  entries: readonly NewLogEntry[],
): Promise<void> {
  await tx.query(sql`
    insert into ${runTables(tx.db).log} (run, at, level, code, message, details)
    select ${id}::integer, coalesce(at, clock_timestamp()), level, code, message, details::json
    from unnest(
      ${entries.map(({ at }) => at ?? null)}::timestamptz[],
      ${entries.map(({ level }) => level)}::text[],
      ${entries.map(({ code }) => code)}::text[],
      ${entries.map(({ message }) => message)}::text[],
      ${entries.map(({ details }) => JSON.stringify(details))}::text[]
    ) as entry (at, level, code, message, details)`);
}

export async function readLog(tx: SqlTransaction, ids: readonly number[]): Promise<LogEntry[]> {
  const rows = await tx.query<Omit<LogEntry, 'run' | 'details'> & { run: string; details: string }>(sql`
    select run, ${isoInstant(sql`at`)} as at, level, code, message, details
    from ${runTables(tx.db).log}
    where run = any(${ids}::integer[])
    order by position`);
  return rows.map((row) => ({ ...row, run: Number(row.run), details: JSON.parse(row.details) }));
}
