import { type Database, sql, type Table } from '@red/core';
import { trackedSubjectKey } from '@red/gdpr/internal';
import { storedTables } from '@red/historisation';
import { readKey, tableNotFound } from './find-table.js';

/** A person as the arguments name them: a key of the historised table of that name, or else of the tracked one. */
export async function findSubject(
  db: Database,
  name: string,
  values: readonly string[],
  nullMarker: string | undefined,
): Promise<{ table: Table | string; key: Record<string, string | null> }> {
  const tables = await storedTables(db);
  const table = tables.find((each) => each.name === name);
  if (table) return { table, key: readKey(table, values, nullMarker) };
  if (!(await mayBeTracked(db, name))) throw tableNotFound(name, tables);
  return { table: name, key: readKey({ name, key: await trackedSubjectKey(db, name) }, values, nullMarker) };
}

/** A plain name that no table in `public` has is more likely a mistyped historised one. */
async function mayBeTracked(db: Database, name: string): Promise<boolean> {
  if (/[."]/.test(name)) return true;
  if (db.kind === 'memory') return false;
  const found = await db.query(sql`
    select from pg_class where relnamespace = to_regnamespace('public') and relname::text = lower(${name})`);
  return found.length > 0;
}
