import { type SqlTransaction, setReplicaIdentities, sql } from '@red/core';
import { auditFields } from '../tracking/audit-fields.js';
import { tracesOf } from '../tracking/unseen-changes.js';
import { adm } from './names.js';

export async function upgradeToVersion2(tx: SqlTransaction): Promise<void> {
  await setReplicaIdentities(tx);
  await addTraces(tx);
}

async function addTraces(tx: SqlTransaction): Promise<void> {
  const [tables, columns] = [adm(tx.db, 'tracked_table'), adm(tx.db, 'tracked_column')];
  await tx.script(sql`
    alter table ${tables} add owns_fields boolean not null default false, add traces jsonb;
    alter table ${columns} add rewritten_steps bigint[] not null default '{}', add altered_before jsonb not null default '{}';
    update ${columns} set rewritten_steps = array[retyped_step] where retyped_step > 0;
    update ${tables}
    set owns_fields = has_fields or jsonb_path_query_array(coalesce(shape, '[]'), '$[*].name') ?& ${Object.keys(auditFields)}::text[]`);
  // A table that was altered since it was last tracked gets none, so that a new type there counts as a rewrite.
  await tx.query(sql`
    update ${tables} set traces = ${tracesOf(tx.db, sql`relation`)} || '{"step": "0"}'
    where case when exists (select from pg_class where oid = relation and relkind in ('r', 'p') and has_schema_privilege(relnamespace, 'usage'))
               then jsonb_path_query_array(shape, '$[*].type') = jsonb_path_query_array(${adm(tx.db, 'columns_of')}(relation), '$[*].type') end`);
}
