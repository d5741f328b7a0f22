import { type Fragment, type SqlDatabase, type SqlQueries, sql } from '@red/core';
import { raw, withLiterals } from '@red/core/internal';
import { isConcealed } from '@red/surrogate-keys/internal';
import type { NewLogEntry } from '../../model/log-entry.js';
import { fileKey, type RunHandle } from '../../model/run.js';
import type { NewRun } from '../run-store.js';
import { isLoadedRun, runTables } from './runs-format.js';

/**
 * Inserts a run with its group, dependencies and first log entry. It is one statement without parameters, so it needs
 * one round trip and no transaction. If the condition `unless` holds, it stores nothing and returns `undefined`.
 */
export async function insertRun(
  db: SqlDatabase,
  queries: SqlQueries,
  run: NewRun,
  entry: NewLogEntry,
  unless: Fragment = sql`false`,
): Promise<RunHandle | undefined> {
  const tables = runTables(db);
  const { file, shownFile = file, process, businessDate = null, reverses = null } = run;
  const statement = sql`
    with known as (${knownGroup(db, run)}),
    made as (
      insert into ${tables.group} (file_key, file_name, file_target, business_date)
      select ${file ? fileKey(file) : null}, ${shownFile?.name ?? null}, ${shownFile?.target ?? null}, ${businessDate}
      where not exists (select from known) and not ${unless}
      -- Only an update returns the group that a racing process has just made.
      on conflict (file_key, business_date) where file_key is not null
        do update set file_name = excluded.file_name
      returning id, null::text as table_name
    ),
    started as (
      insert into ${tables.run} (
        run_group, kind, table_name, business_date, dataset, fact_family, parser_version, channel, user_name,
        parameters, reverses, host, pid, heartbeat_at)
      select id, ${run.kind}, coalesce(${run.table ?? null}, table_name), ${businessDate},
        ${run.dataset ?? null}, ${run.factFamily ?? null}, ${run.parserVersion ?? null}, ${run.channel ?? null},
        ${run.user ?? null}, ${JSON.stringify(run.parameters ?? {})}::jsonb, ${reverses}::integer,
        ${process?.host ?? null}, ${process?.pid ?? null}::integer,
        ${process ? sql`clock_timestamp()` : null}::timestamptz
      from (table known union all table made) as run_group where not ${unless}
      returning id, run_group
    ),
    ${run.dependsOn.length > 0 ? sql`depending as (${dependencyInsert(db, run.dependsOn)}),` : sql``}
    logged as (${logInsert(db, sql`started`, entry)})
    table started`;
  const [row] = await queries.query(raw(withLiterals(statement)));
  return row && { id: Number(row.id), group: Number(row.run_group) };
}

/** An insert of one entry for each `id` in `runs`. */
export function logInsert(db: SqlDatabase, runs: Fragment, entry: NewLogEntry): Fragment {
  return sql`
    insert into ${runTables(db).log} (run, level, code, message, details)
    select id, ${entry.level}, ${entry.code}, ${entry.message}, ${JSON.stringify(entry.details)}::json
    from ${runs}`;
}

function knownGroup(db: SqlDatabase, { file, businessDate, reverses }: NewRun): Fragment {
  const { group, run } = runTables(db);
  if (reverses !== undefined) {
    return sql`select run_group as id, table_name from ${run} where id = ${reverses}`;
  }
  // A redacted name, as the log shows it after an erasure, also finds its group.
  const sameFile =
    file && isConcealed(file.name)
      ? sql`file_name = ${file.name} and file_target = ${file.target}`
      : sql`file_key = ${file ? fileKey(file) : null}`;
  const sameDate = businessDate === undefined ? sql`is null` : sql`= ${businessDate}`;
  return sql`
    select id, null::text as table_name from ${group}
    where ${sameFile} and business_date ${sameDate} limit 1`;
}

function dependencyInsert(db: SqlDatabase, groups: readonly number[]): Fragment {
  const { dependency, run } = runTables(db);
  return sql`
    insert into ${dependency} (run, on_group, standing_at_start)
    select started.id, on_group, (select id from ${run} where run_group = on_group and ${isLoadedRun})
    from started, unnest(${groups}::integer[]) as on_group`;
}
