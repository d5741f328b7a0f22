import { PGlite } from '@electric-sql/pglite';
import { type DatabaseOptions, openDatabase, type SqlDatabase } from '@red/core';
import { pgliteDriver } from './pglite-driver.js';

/**
 * Opens the warehouse in a folder, and creates it if the folder is new or empty.
 *
 * @example const db = await openEmbedded('./warehouse');
 */
export async function openEmbedded(folder: string, options: DatabaseOptions = {}): Promise<SqlDatabase> {
  return openDatabase(
    pgliteDriver(await PGlite.create(folder), async () => {}),
    options,
  );
}
