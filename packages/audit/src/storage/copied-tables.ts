import { type SqlTransaction, sql } from '@red/core';

// A copy of a warehouse has neither an application's tables nor their history. That history is of no use without
// its table: it is read backwards from the current rows, and an erasure finds its entries through them.

/** The tables that are tracked, or whose history is kept. For a dropped table, the name of its history table. */
export async function trackedNames(tx: SqlTransaction): Promise<string[]> {
  const rows = await tx.query<{ name: string }>(sql`
    select coalesce(c.oid::regclass::text, ${tx.db.schema('history')} || '.' || quote_ident(history_name)) as name
    from ${tx.db.name('adm', 'tracked_table')} left join pg_class c on c.oid = relation
    where history_name is not null or (has_fields and c.oid is not null)
    order by 1`);
  return rows.map(({ name }) => name);
}

/** In a copy, records all tracked tables as dropped. Their rows stay, so that undoing their batches is refused. */
export function forgetTracked(tx: SqlTransaction): Promise<void> {
  return tx.script(sql`
    update ${tx.db.name('adm', 'tracked_table')}
    set has_fields = false, has_history = false, history_name = null, shape = null, periods = '{}';
    delete from ${tx.db.name('adm', 'tracked_column')}`);
}
