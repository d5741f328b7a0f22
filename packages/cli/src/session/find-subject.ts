import type { Database, Table } from '@red/core';
import { trackedSubjectKey } from '@red/gdpr/internal';
import { storedTables } from '@red/historisation';
import { findTable, readKey } from './find-table.js';

/** A person as the arguments name them. A table with a schema in front is a tracked one, unless a historised one has that name. */
export async function findSubject(
  db: Database,
  name: string,
  values: readonly string[],
  nullMarker: string | undefined,
): Promise<{ table: Table | string; key: Record<string, string | null> }> {
  if (name.includes('.') && !(await storedTables(db)).some((each) => each.name === name))
    return {
      table: name,
      key: readKey({ name, key: await trackedSubjectKey(db, name) }, values, nullMarker),
    };
  const table = await findTable(db, name);
  return { table, key: readKey(table, values, nullMarker) };
}
