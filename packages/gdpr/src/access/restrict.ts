import { type Database, migrate, type Table } from '@red/core';
import { checkTable, hideRestricted, knownSubjects, storageOf } from '@red/historisation/internal';
import { gdprFormat } from '../settings/gdpr-format.js';
import { encodeSubjects, type SubjectKeys } from '../subjects/subject-keys.js';
import { withSubjects } from '../subjects/with-subjects.js';

/**
 * Hides subjects from readers' views and `readAs`, with all rows that refer to them, now or later. Loads go on. Gives
 * how many of their keys the warehouse knew.
 */
export function restrict<T extends Table>(db: Database, table: T, keys: SubjectKeys<T>): Promise<number> {
  return change(db, table, keys, true);
}

/** Shows restricted subjects to readers again. Gives how many of their keys the warehouse knew. */
export function liftRestriction<T extends Table>(
  db: Database,
  table: T,
  keys: SubjectKeys<T>,
): Promise<number> {
  return change(db, table, keys, false);
}

async function change(db: Database, table: Table, keys: unknown, restricted: boolean): Promise<number> {
  checkTable(table);
  await migrate(db, gdprFormat);
  // The locks make a running load end first, since it does not know of the restriction.
  return withSubjects(db, { table: table.name }, async (tx, { tables, writers }) => {
    const [root] = tables;
    const given = encodeSubjects(table, root, keys);
    const known = await knownSubjects(tx, root, given);
    // A subject may be restricted before it is loaded.
    const numbered = restricted ? await writers.resolve(root.name, given) : [];
    await writers.finish();
    storageOf(tx).restriction.setSubjects(root.name, [...known, ...numbered], restricted);
    await hideRestricted(tx);
    return known.length;
  });
}
