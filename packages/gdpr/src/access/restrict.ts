import type { Database } from '@red/core';
import { hideRestricted, knownSubjects, storageOf } from '@red/historisation/internal';
import { encodeSubjects, type SubjectKeys } from '../subjects/subject-keys.js';
import { countOnlyTracked, openSubjects, type SubjectTable } from '../subjects/subject-table.js';
import { withSubjects } from '../subjects/with-subjects.js';

/**
 * Hides subjects from readers' views and `readAs`, with all rows that refer to them, now or later. Loads go on. Gives
 * how many of their keys the warehouse knew.
 */
export function restrict<T extends SubjectTable>(
  db: Database,
  table: T,
  keys: SubjectKeys<T>,
): Promise<number> {
  return change(db, table, keys, true);
}

/** Shows restricted subjects to readers again. Gives how many of their keys the warehouse knew. */
export function liftRestriction<T extends SubjectTable>(
  db: Database,
  table: T,
  keys: SubjectKeys<T>,
): Promise<number> {
  return change(db, table, keys, false);
}

async function change(
  db: Database,
  table: SubjectTable,
  keys: unknown,
  restricted: boolean,
): Promise<number> {
  const name = await openSubjects(db, table);
  // The locks make a running load end first, since it does not know of the restriction.
  return withSubjects(db, { table: name }, async (tx, { tables, writers }) => {
    const [root] = tables;
    const given = encodeSubjects(table, root, keys);
    const known = await knownSubjects(tx, root, given);
    const onlyTracked = await countOnlyTracked(tx, name, given);
    // A subject may be restricted before it is loaded.
    const numbered = restricted ? await writers.resolve(root.name, given) : [];
    await writers.finish();
    storageOf(tx).restriction.setSubjects(root.name, [...known, ...numbered], restricted);
    await hideRestricted(tx);
    return known.length + onlyTracked;
  });
}
