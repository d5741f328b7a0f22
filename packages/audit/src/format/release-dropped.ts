import { type SqlDatabase, sql } from '@red/core';
import { adm } from '../storage/names.js';

/**
 * Points the records of dropped tables at an OID that names nothing. A dump holds a dropped table's bare OID, which
 * after a restore may belong to another object. A table counts as dropped if its OID is missing, or if the OID came
 * through a dump and now names a different table.
 */
export async function releaseDropped(db: SqlDatabase): Promise<void> {
  const tracked = adm(db, 'tracked_table');
  const dropped = sql`
    select t.id from ${tracked} t, split_part(t.shape -> 0 ->> 'place', '.', 1) seen_as
    where t.relation::oid::bigint < 4294967295 - 1000000
      and has_table_privilege(t.tableoid, 'update') and current_setting('transaction_read_only') = 'off'
      and (not exists (select from pg_class where oid = t.relation)
           or (starts_with(seen_as, t.relation::oid || '-')
               and seen_as <> t.relation::oid || '-' || ${adm(db, 'origin')}()
               and not exists (select from pg_trigger join pg_proc p on p.oid = tgfoid
                               where tgrelid = t.relation and proname = 'capture_' || t.id)
               and not (not t.has_fields and not t.has_history
                        and (select jsonb_agg(attname) from pg_attribute where attrelid = t.relation)
                            @> jsonb_path_query_array(t.shape, '$[*].name'))))`;
  if ((await db.query(dropped)).length === 0) return;
  await db.query(sql`update ${tracked} set relation = (4294967295 - id)::oid where id in (${dropped})`);
}
