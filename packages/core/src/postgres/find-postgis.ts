import type { SqlTransaction } from '../database/database.js';
import { sql } from '../sql/fragment.js';

/** Makes the type `geometry` and its operators visible for the rest of the transaction, if the database has them. */
export async function findPostgis(tx: SqlTransaction): Promise<boolean> {
  const found = await tx.query(sql`
    select set_config('search_path', format('pg_catalog, %s, pg_temp', extnamespace::regnamespace), true)
    from pg_extension where extname = 'postgis'`);
  return found.length > 0;
}
