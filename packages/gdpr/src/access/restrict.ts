import { type Database, migrate, type Table } from '@red/core';
import type { StoredTable } from '@red/historisation';
import { checkTable, hideRestricted, storageOf } from '@red/historisation/internal';
import { withSubjects } from '../erasure/erasure-run.js';
import { gdprFormat } from '../settings/gdpr-format.js';
import { encodeSubjects, knownSubjects, type SubjectKeys } from '../subjects.js';

/**
 * Hides subjects, and the rows that refer or come to refer to them, from PSV and APV. Loads go on. Gives how many
 * keys the warehouse knew of them.
 */
export function restrict<T extends Table>(db: Database, table: T, keys: SubjectKeys<T>): Promise<number> {
  return change(db, table, keys, true);
}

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
  // A load that is under way has not heard of the restriction, and must end first.
  return withSubjects(db, { table: table.name }, async (tx, { tables, writers }) => {
    const root = tables[0] as StoredTable;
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
