import { type SqlTransaction, sql } from '@red/core';

// An application's tables are not the warehouse's to copy. Their history stays with them: it is read backwards from
// the table, and an erasure finds its rows through the table.

/** The tables that are tracked, or whose history is kept. A dropped one goes by its history. */
export async function trackedNames(tx: SqlTransaction): Promise<string[]> {
  const rows = await tx.query<{ name: string }>(sql`
    select coalesce(c.oid::regclass::text, ${tx.db.schema('history')} || '.' || quote_ident(history_name)) as name
    from ${tx.db.name('adm', 'tracked_table')} left join pg_class c on c.oid = relation
    where history_name is not null or (has_fields and c.oid is not null)
    order by 1`);
  return rows.map(({ name }) => name);
}

/** Their entries stay, as those of dropped tables, so that the batches which wrote them are known not to be undoable. */
export async function forgetTracked(tx: SqlTransaction, formats: readonly string[]): Promise<void> {
  await tx.script(sql`
    update ${tx.db.name('adm', 'tracked_table')}
    set has_fields = false, has_history = false, history_name = null, shape = null, periods = '{}';
    delete from ${tx.db.name('adm', 'tracked_column')}`);
  if (formats.includes('gdpr')) await tx.query(sql`delete from ${tx.db.name('adm', 'subject_link')}`);
}
