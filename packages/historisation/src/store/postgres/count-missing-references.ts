import { type SqlTransaction, sql } from '@red/core';
import type { StoredTable } from '../../model/table/stored-table.js';
import { forReading } from './citus/shards.js';

/** By domain, the number of rows of the views CV and CVR. */
export async function countMissingInViews(
  tx: SqlTransaction,
  table: StoredTable,
): Promise<Map<string, number>> {
  const [inKey, others] = [tx.db.name('psa', `${table.name}_cv`), tx.db.name('psa', `${table.name}_cvr`)];
  const rows = await forReading(tx, table).query<{ domain: string; missing: string }>(sql`
    select bdomain as domain, count(*) as missing
    from (select bdomain from ${inKey} union all select bdomain from ${others}) missing group by bdomain`);
  return new Map(rows.map(({ domain, missing }) => [domain, Number(missing)]));
}
