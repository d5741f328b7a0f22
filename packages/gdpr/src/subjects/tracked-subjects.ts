import { type Database, transact } from '@red/core';
import { readSubjectTables } from '@red/historisation/internal';
import { openSubjects } from './subject-table.js';

/** The key columns of a tracked table of people, for the command. */
export async function trackedSubjectKey(db: Database, table: string): Promise<readonly string[]> {
  const name = await openSubjects(db, table);
  const [{ key }] = await transact(db, (tx) => readSubjectTables(tx, name), { restartable: true });
  return key;
}
