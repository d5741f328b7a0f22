import { type Fragment, type SqlTransaction, sql } from '@red/core';
import { isoInstant, join, raw } from '@red/core/internal';
import { concealedName } from '@red/surrogate-keys/internal';
import type { RunInfo } from '../../model/run.js';
import { type RunFilter, type SearchableLabel, searchableLabels } from '../run-store.js';
import { runTables } from './runs-format.js';

const labelColumns: Record<SearchableLabel, string> = {
  kind: 'r.kind',
  table: 'r.table_name',
  dataset: 'r.dataset',
  factFamily: 'r.fact_family',
  parserVersion: 'r.parser_version',
  channel: 'r.channel',
  user: 'r.user_name',
};

export async function selectRuns(
  tx: SqlTransaction,
  filter: RunFilter,
  dead: readonly number[],
): Promise<RunInfo[]> {
  const { run, group, dependency } = runTables(tx.db);
  const status = sql`
    case when r.status = 'running' and r.id = any(${dead}::integer[]) then 'failed' else r.status end`;
  const rows = await tx.query<{ run: string }>(sql`
    select json_strip_nulls(json_build_object(
      'id', r.id,
      'group', r.run_group,
      'status', ${status},
      ${join(searchableLabels.map((label) => raw(`'${label}', ${labelColumns[label]}`)))},
      'businessDate', r.business_date,
      'file', case when g.file_key is not null
                   then json_build_object('name', g.file_name, 'target', g.file_target) end,
      'checksum', r.checksum,
      'parameters', r.parameters,
      'dependsOn', array(select on_group from ${dependency} where run = r.id order by on_group),
      'counts', r.counts,
      'startedAt', ${isoInstant(sql`r.started_at`)},
      'endedAt', ${isoInstant(sql`r.ended_at`)},
      'reverses', r.reverses,
      'reversedBy', r.reversed_by,
      'purgedBy', r.purged_by
    )) as run
    from ${run} r
    join ${group} g on g.id = r.run_group
    where ${join(conditions(filter, status, dependency), ' and ')}
    order by r.id desc
    limit ${filter.limit ?? null}`);
  return rows.map((row) => JSON.parse(row.run));
}

function conditions(filter: RunFilter, status: Fragment, dependency: Fragment): Fragment[] {
  const found = [sql`true`];
  const add = <Value>(value: Value | undefined, condition: (value: Value) => Fragment): void => {
    if (value !== undefined) found.push(condition(value));
  };
  for (const label of searchableLabels)
    add(filter[label], (text) => sql`${raw(labelColumns[label])} = ${text}`);
  add(filter.ids, (ids) => sql`r.id = any(${ids}::integer[])`);
  add(filter.groups, (groups) => sql`r.run_group = any(${groups}::integer[])`);
  add(
    filter.dependsOn,
    (groups) => sql`r.id in (select run from ${dependency} where on_group = any(${groups}::integer[]))`,
  );
  add(filter.statuses, (statuses) => sql`${status} = any(${statuses}::text[])`);
  add(filter.file, (name) => sql`g.file_name in (${name}, ${concealedName(name)})`);
  add(filter.checksum, (checksum) => sql`r.checksum = ${checksum}`);
  add(filter.parameters, (parameters) => sql`r.parameters @> ${JSON.stringify(parameters)}::jsonb`);
  // Only runs that have parameters are in their index.
  if (Object.keys(filter.parameters ?? {}).length > 0) found.push(sql`r.parameters <> '{}'`);
  add(filter.startedFrom, (instant) => sql`r.started_at >= ${instant}::timestamptz`);
  add(filter.startedTo, (instant) => sql`r.started_at < ${instant}::timestamptz`);
  add(filter.businessFrom, (date) => sql`r.business_date >= ${date}`);
  add(filter.businessTo, (date) => sql`r.business_date < ${date}`);
  add(filter.before, (id) => sql`r.id < ${id}`);
  return found;
}
