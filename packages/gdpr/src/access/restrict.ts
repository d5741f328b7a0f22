import { type Database, migrate, type Table, type Transaction, transact } from '@red/core';
import { checkTable, followSubjects, storageOf, tablesReached } from '@red/historisation/lifecycle';
import { setRestriction } from '@red/security-views';
import { gdprFormat, ledgerLock } from '../settings/gdpr-format.js';
import { settingsOf } from '../settings/settings-store.js';
import { encodeSubjects, knownSubjects, type SubjectKeys, storedReach, withFused } from '../subjects.js';

/**
 * Hides subjects, and the rows that refer to them, from PSV and APV. Loads go on. Gives how many keys the warehouse
 * knows of them.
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
  return transact(db, async (tx) => {
    tx.lock(ledgerLock);
    const [root] = await storedReach(tx, table.name);
    const subjects = await knownSubjects(tx, root, encodeSubjects(table, root, keys));
    settingsOf(tx).setRestricted(root.name, subjects, restricted);
    if (!restricted) await setRestriction(tx, await keysOf(tx, root.name, subjects, true), false);
    // A row may belong to a second subject, who is still restricted.
    await hideRestricted(tx);
    return subjects.length;
  });
}

/** Also hides the rows that have come to refer to restricted subjects since. */
export async function hideRestricted(tx: Transaction): Promise<void> {
  for (const [table, subjects] of await settingsOf(tx).restricted())
    await setRestriction(tx, await keysOf(tx, table, subjects, false), true);
}

async function keysOf(
  tx: Transaction,
  name: string,
  subjects: readonly number[],
  all: boolean,
): Promise<{ table: string; bsk: number }[]> {
  const tables = tablesReached(name, await storageOf(tx).catalog.definitions());
  if (!tables[0]) return [];
  const rules = await settingsOf(tx).rules();
  const follows = (table: string): boolean => all || rules.get(table)?.action !== 'detach';
  const found = await followSubjects(tx, tables, await withFused(tx, tables[0], subjects), follows);
  return [...found].flatMap(([table, keys]) => [...keys].map((bsk) => ({ table, bsk })));
}
