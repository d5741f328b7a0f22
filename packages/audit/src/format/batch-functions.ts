import { type Fragment, type SqlDatabase, sql } from '@red/core';
import { raw } from '@red/core/internal';
import { registryLimits } from '@red/registry/internal';
import { adm, batchKind, isUndoing, settingName, writingRole } from '../storage/names.js';

/** The functions for clients in other languages. */
export const clientFunctions = ['create_batch', 'use_batch', 'close_extract', 'count_batch', 'close_batch'];

const asOwner = raw('language plpgsql security definer set search_path = pg_catalog, pg_temp');
// For functions that are called only by other functions or triggers, and inherit their role and search path.
const asCaller = raw('language plpgsql');

/** The SQL functions for batches. They write the same registry rows as `startRun`, `finishRun` and `failRun`. */
export function batchFunctions(db: SqlDatabase): Record<string, Fragment> {
  const run = adm(db, 'run');
  const log = sql`${adm(db, 'run_log')} (run, level, code, message, details)`;
  const writes = adm(db, 'batch_write');
  const hold = adm(db, 'hold_batch');
  const counts = adm(db, 'count_batch');
  const figures = sql`json_build_object('inserted', inserted, 'updated', updated, 'deleted', deleted)`;
  const extractLock = sql`hashtextextended(concat_ws(' ', ${db.schema('adm')}::text, 'extract', batch, tracked), 0)`;
  return {
    // Writers lock the batch's run in shared mode and closing locks it exclusively, so the summary misses no write.
    hold_batch: sql`(batch integer, alone boolean) returns ${run} ${asCaller} as $$
      declare
        held ${run};
      begin
        if alone then
          select * into held from ${run} where run_group = batch and kind = ${batchKind} for update;
        else
          select * into held from ${run} where run_group = batch and kind = ${batchKind} for key share;
        end if;
        if held.status is distinct from 'running' then
          raise exception 'batch % is not open', batch using errcode = 'RA001', hint = 'Open a new batch.';
        end if;
        return held;
      end $$`,

    count_write: sql`(batch integer, tracked integer, inserted bigint, updated bigint, deleted bigint)
      returns void ${asCaller} as $$
      begin
        if ${isUndoing(db)} then return; end if;
        perform ${hold}(batch, false);
        if inserted + updated + deleted = 0 then return; end if;
        perform pg_advisory_xact_lock_shared(${extractLock});
        if exists (select from ${adm(db, 'closed_extract')} as closed
                   where (closed.batch, closed.tracked) = (count_write.batch, count_write.tracked)) then
          raise exception 'the part of batch % for this table is closed', batch
            using errcode = 'RA002', hint = 'Write in another batch.';
        end if;
        insert into ${writes} values (batch, tracked, inserted, updated, deleted);
      end $$`,

    create_batch: sql`(dataset text default null, user_name text default null) returns integer ${asOwner} as $$
      declare
        batch integer;
        started integer;
      begin
        if '' in (dataset, user_name)
           or greatest(octet_length(dataset), octet_length(user_name)) > ${registryLimits.nameBytes} then
          raise exception 'a data set or user is named by 1 to % bytes', ${registryLimits.nameBytes}
            using errcode = 'RA003';
        end if;
        insert into ${adm(db, 'run_group')} default values returning id into batch;
        insert into ${run} (run_group, kind, dataset, user_name)
        values (batch, ${batchKind}, dataset, coalesce(user_name, ${writingRole}))
        returning id into started;
        insert into ${log} values (started, 'info', 'RUN_STARTED', 'The run started.', '{}');
        return batch;
      end $$`,

    use_batch: sql`(batch integer) returns void ${asOwner} as $$
      begin
        perform set_config(${settingName(db, 'user_name')}, (${hold}(batch, false)).user_name, true),
                set_config(${settingName(db, 'batch')}, batch::text, true);
      end $$`,

    count_batch: sql`(batch integer)
      returns table (table_name text, inserted bigint, updated bigint, deleted bigint) ${asOwner} as $$
      begin
        if not exists (select from ${run} where run_group = batch and kind = ${batchKind}) then
          raise exception 'there is no batch %', batch using errcode = 'RA001';
        end if;
        return query
          select t.relation::text, sum(w.inserted)::bigint, sum(w.updated)::bigint, sum(w.deleted)::bigint
          from ${writes} as w
          join ${adm(db, 'tracked_table')} as t on t.id = w.tracked
          where w.batch = count_batch.batch
          group by t.id
          order by t.id;
      end $$`,

    close_extract: sql`(batch integer, relation regclass) returns void ${asOwner} as $$
      declare
        held ${run} := ${hold}(batch, false);
        tracked integer := (
          select id from ${adm(db, 'tracked_table')} as t where t.relation = close_extract.relation);
      begin
        if tracked is null then
          raise exception '% is not tracked', relation using errcode = 'RA003';
        end if;
        -- It waits for this table's writers only: those of another may be closing theirs at the same moment.
        perform pg_advisory_xact_lock(${extractLock});
        insert into ${adm(db, 'closed_extract')} values (batch, tracked) on conflict do nothing;
        if not found then return; end if;
        insert into ${writes} values (batch, tracked, 0, 0, 0);
        insert into ${log}
        select held.id, 'info', 'EXTRACT_CLOSED', format('The part for %s is closed.', relation),
               json_build_object('table', table_name, 'counts', ${figures})
        from ${counts}(batch)
        where table_name = relation::text;
      end $$`,

    // Sums `batch_write` into one row for each table, and returns the run's counts.
    sum_batch: sql`(batch integer, done boolean) returns json ${asOwner} as $$
      declare
        held ${run} := ${hold}(batch, true);
      begin
        with summed as (delete from ${writes} as w where w.batch = sum_batch.batch returning w.*)
        insert into ${writes}
        select sum_batch.batch, tracked, sum(inserted), sum(updated), sum(deleted) from summed group by tracked;
        if done and held.dataset is not null then
          insert into ${adm(db, 'dataset')} (name) values (held.dataset) on conflict do nothing;
          insert into ${adm(db, 'dataset_table')}
          select held.dataset, table_name from ${counts}(batch) on conflict do nothing;
        end if;
        return (select coalesce(json_object_agg(table_name, ${figures}), '{}') from ${counts}(batch));
      end $$`,

    close_batch: sql`(batch integer, status text default 'done') returns json ${asOwner} as $$
      declare
        summary json;
        ended integer;
      begin
        if status is null or status not in ('done', 'failed') then
          raise exception 'a batch is closed as ''done'' or ''failed''' using errcode = 'RA003';
        end if;
        summary := ${adm(db, 'sum_batch')}(batch, status = 'done');
        update ${run} set status = close_batch.status, counts = summary, ended_at = clock_timestamp(),
                          done_in = case when close_batch.status = 'done' then pg_current_xact_id() end
        where run_group = batch and kind = ${batchKind}
        returning id into ended;
        if status = 'done' then
          insert into ${log}
          values (ended, 'info', 'RUN_DONE', 'The run is done.', json_build_object('counts', summary));
        else
          insert into ${log} values (ended, 'error', 'APPLICATION_ERROR', 'The batch was closed as failed.', '{}');
        end if;
        return summary;
      end $$`,
  };
}
