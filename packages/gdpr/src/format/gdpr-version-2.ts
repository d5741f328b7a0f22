import { indexStoredHistory } from '@red/audit/internal';
import { type SqlTransaction, sql } from '@red/core';

export async function upgradeToVersion2(tx: SqlTransaction): Promise<void> {
  await recordKnownColumns(tx);
  await tx.script(sql`
    alter table ${tx.db.name('adm', 'subject_link')}
      -- Set where the subject is a tracked table. A table can have several links to that, which via tells apart.
      add parent regclass references ${tx.db.name('adm', 'tracked_table')} (relation) on update cascade,
      add via text not null default '',
      drop constraint subject_link_pkey,
      add primary key (relation, subject, via)`);
  const links = await tx.query<{ oid: string; columns: string }>(sql`
    select relation::oid as oid, link -> 'columns' as columns
    from ${tx.db.name('adm', 'subject_link')} join ${tx.db.name('adm', 'tracked_table')} using (relation)
    where exists (select from pg_class c
                  where c.oid = to_regclass(quote_ident(${tx.db.schema('history')}) || '.' || quote_ident(history_name))
                    and pg_has_role(relowner, 'usage'))`);
  for (const { oid, columns } of links) await indexStoredHistory(tx, oid, JSON.parse(columns));
}

/**
 * Version 1 did not record which columns a table had when it was linked. Columns that were added later are the
 * table's last ones, and their catalogue rows are all younger than the link. After a restore from a dump that no
 * longer shows, and all columns count as known.
 */
export async function recordKnownColumns(tx: SqlTransaction): Promise<void> {
  await tx.query(sql`
    update ${tx.db.name('adm', 'subject_link')} l
    set link = link || jsonb_build_object('notPersonal', array(
      select seen - 'type' - 'historyType'
      from jsonb_array_elements(${tx.db.name('adm', 'columns_of')}(relation)) seen
      join pg_attribute a on (attrelid, attname) = (relation, seen->>'name')
      where not link->'personal' ? attname
        and exists (select from pg_attribute later
                    where later.attrelid = relation and later.attnum >= a.attnum and age(later.xmin) >= age(l.xmin))))
    where exists (select from pg_class where oid = relation and has_schema_privilege(relnamespace, 'usage'))`);
}
