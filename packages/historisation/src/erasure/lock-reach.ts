import { advise, RedError, remedy, type Transaction } from '@red/core';
import { type StoredTable, tableLock } from '../definition/stored-table.js';
import { type KeyWriters, openKeyWriters } from '../load/key-writers.js';
import { storageOf } from '../storage/storage-of.js';
import { tablesReached } from './subject-links.js';

/** The tables that an erasure can touch, the subjects' first, with all their locks held. */
export interface Reach {
  readonly tables: readonly StoredTable[];
  readonly definitions: readonly StoredTable[];
  readonly writers: KeyWriters;
}

export function tableNotFound(name: string): RedError {
  return new RedError(
    'TABLE_NOT_FOUND',
    advise`The warehouse has no table ${JSON.stringify(name)}. Nothing was changed. Load it, or use ${remedy.call('applyTable')}, first.`,
  );
}

/** Locks as loads do: tables in sorted order, then key domains. A load that is under way ends first. */
export async function lockReach(tx: Transaction, root: string): Promise<Reach> {
  const { catalog } = storageOf(tx);
  for (let definitions = await catalog.definitions(); ; ) {
    const tables = tablesReached(root, definitions);
    if (tables.length === 0) throw tableNotFound(root);
    for (const lock of tables.map(({ name }) => tableLock(name)).sort()) tx.lock(lock);
    const writers = await openKeyWriters(tx, tables);
    // While it waited, a table may have changed or got a new child.
    definitions = await catalog.definitions();
    if (JSON.stringify(tablesReached(root, definitions)) === JSON.stringify(tables))
      return { tables, definitions, writers };
  }
}
