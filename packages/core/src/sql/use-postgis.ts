import type { SqlTransaction } from '../database/database.js';
import { RedError } from '../red-error.js';
import { sql } from './fragment.js';

/** Makes the type `geometry` and its operators visible for the rest of the transaction, if the database has them. */
export async function findPostgis(tx: SqlTransaction): Promise<boolean> {
  const found = await tx.query(sql`
    select set_config('search_path', format('pg_catalog, %s, pg_temp', extnamespace::regnamespace), true)
    from pg_extension where extname = 'postgis'`);
  return found.length > 0;
}

export async function usePostgis(tx: SqlTransaction): Promise<void> {
  if (await findPostgis(tx)) return;
  const remedy =
    tx.db.engine === 'embedded'
      ? 'An embedded database cannot have it; use a server'
      : 'Have "create extension postgis" run there';
  throw new RedError(
    'EXTENSION_MISSING',
    `A geometry column needs PostGIS, which this database lacks. Nothing was changed. ${remedy}.`,
  );
}
