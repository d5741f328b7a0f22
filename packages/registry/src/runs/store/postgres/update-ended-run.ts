import { type SqlTransaction, sql } from '@red/core';
import { sqlStateOf } from '@red/core/internal';
import { loadedByOtherRun } from '../../model/run-errors.js';
import type { Dependency, RunEnd } from '../run-store.js';
import { logInsert } from './insert-run.js';
import { isLoadedRun, runTables } from './runs-format.js';

const uniqueViolation = '23505';

export async function updateEndedRun(
  tx: SqlTransaction,
  id: number,
  { status, checksum, counts, entry }: RunEnd,
): Promise<Dependency[] | undefined> {
  const { run, dependency, dataset, datasetTable } = runTables(tx.db);
  const statement = sql`
    with ended as (
      update ${run}
      set status = ${status}, checksum = ${checksum ?? null}, counts = ${JSON.stringify(counts)},
          ended_at = clock_timestamp(), done_in = ${status === 'done' ? sql`pg_current_xact_id()` : sql`null`}
      where id = ${id} and status = 'running'
      returning id, status, dataset, table_name
    ),
    logged as (${logInsert(tx.db, sql`ended`, entry)}),
    done as (select * from ended where status = 'done'),
    named as (
      insert into ${dataset} (name) select dataset from done where dataset is not null
      on conflict do nothing returning name
    ),
    -- Reading "named" makes it run first: the order of defineDataset, so that the two cannot deadlock.
    entered as (
      insert into ${datasetTable}
      select dataset, table_name from done, (select count(*) from named) as after_naming
      where dataset is not null and table_name is not null
      on conflict do nothing
    )
    -- The share locks make a concurrent reversal either wait and find this run, or win and be seen here.
    select (
      select json_agg(json_build_object('group', on_group, 'atStart', standing_at_start, 'now', now))
      from (
        select on_group, standing_at_start,
               (select id from ${run} where run_group = on_group and ${isLoadedRun} for share) as now
        from ${dependency}
        where run = (select id from done)
        order by on_group
      ) as needed
    ) as dependencies
    from ended`;
  const [row] = await tx.query(statement).catch((error: unknown) => {
    throw sqlStateOf(error) === uniqueViolation ? loadedByOtherRun(id) : error;
  });
  return row && JSON.parse(row.dependencies ?? '[]');
}
