import { type SqlTransaction, sql } from '@red/core';
import type { StoredTable } from '../../model/table/stored-table.js';

/** The latest definition of every table, in order of name. */
export async function storedDefinitions(tx: SqlTransaction): Promise<StoredTable[]> {
  const rows = await tx.query<{ definition: string }>(sql`
    select distinct on (table_name collate "C") definition from ${tx.db.name('adm', 'table_definition')}
    order by table_name collate "C", version desc`);
  return rows.map(({ definition }) => JSON.parse(definition));
}
