import { type SqlTransaction, sql } from '@red/core';
import { setReplicaIdentities } from '@red/core/internal';
import { firstWriteOrNow } from '../alterations/alteration-times.js';
import { snapshotOf } from '../alterations/unseen-changes.js';
import { auditFields } from '../storage/audit-fields.js';
import { adm } from '../storage/names.js';

export async function upgradeToVersion2(tx: SqlTransaction): Promise<void> {
  await setReplicaIdentities(tx);
  await addCatalogSnapshots(tx);
  await addAlterationTimes(tx);
}

async function addCatalogSnapshots(tx: SqlTransaction): Promise<void> {
  const [tables, columns] = [adm(tx.db, 'tracked_table'), adm(tx.db, 'tracked_column')];
  await tx.script(sql`
    alter table ${tables} add owns_fields boolean not null default false, add traces jsonb;
    alter table ${columns} add rewritten_steps bigint[] not null default '{}', add altered_before jsonb not null default '{}';
    update ${columns} set rewritten_steps = array[retyped_step] where retyped_step > 0;
    update ${tables}
    set owns_fields = has_fields or jsonb_path_query_array(coalesce(shape, '[]'), '$[*].name') ?& ${Object.keys(auditFields)}::text[]`);
  // A table whose types changed since its last `trackTable` gets no snapshot, so that the change counts as a rewrite.
  await tx.query(sql`
    update ${tables} set traces = ${snapshotOf(tx.db, sql`relation`)} || '{"step": "0"}'
    where case when exists (select from pg_class where oid = relation and relkind in ('r', 'p') and has_schema_privilege(relnamespace, 'usage'))
               then jsonb_path_query_array(shape, '$[*].type') = jsonb_path_query_array(${adm(tx.db, 'columns_of')}(relation), '$[*].type') end`);
}

/** A column that no entry precedes may be as old as the history, so its addition gets no time. */
async function addAlterationTimes(tx: SqlTransaction): Promise<void> {
  const tables = await tx.query<{ id: string; name: string }>(sql`
    select id, history_name as name from ${adm(tx.db, 'tracked_table')}
    where to_regclass(quote_ident(${tx.db.schema('history')}) || '.' || quote_ident(history_name)) is not null`);
  for (const { id, name } of tables) {
    const history = tx.db.name('history', name);
    await tx.query(sql`
      update ${adm(tx.db, 'tracked_column')}
      set altered_before = (
        select coalesce(jsonb_object_agg(at_step, ${firstWriteOrNow(history, sql`altered.at_step`)}), '{}')
        from (select retyped_step where retyped_step > 0
              union select added_step where added_step > (select min(history_step) from ${history})) as altered (at_step))
      where tracked = ${id} and not dropped`);
  }
}
