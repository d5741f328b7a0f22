import { type SqlTransaction, sql } from '@red/core';
import { isCommittedRow } from '@red/core/internal';
import type { StoredTable } from '../../model/table/stored-table.js';

/** The latest definition of every table, in order of name. */
export async function storedDefinitions(tx: SqlTransaction): Promise<StoredTable[]> {
  const rows = await tx.query<{ definition: string }>(sql`
    select distinct on (table_name collate "C") definition from ${tx.db.name('adm', 'table_definition')}
    order by table_name collate "C", version desc`);
  return rows.map(({ definition }) => JSON.parse(definition));
}

/** True only if the table is defined, and no rollback of this transaction can change how. */
export async function isDefinitionCommitted(tx: SqlTransaction, table: string): Promise<boolean> {
  const [row] = await tx.query(sql`
    select bool_and(${isCommittedRow}) as committed from ${tx.db.name('adm', 'table_definition')}
    where table_name = ${table}`);
  return row?.committed === 't';
}
