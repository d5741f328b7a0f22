import { RedError, type Transaction } from '@red/core';
import { advise, remedy } from '@red/core/internal';
import { type KeyWriters, openKeyWriters } from '../../history/key-writers.js';
import { tableAndDescendants } from '../../model/privacy/subject-links.js';
import { type StoredTable, tableLock } from '../../model/table/stored-table.js';
import { storageOf } from '../../store/storage-of.js';

/** The tables that an erasure can change, with their locks held. */
export interface ErasureScope {
  /** The subjects' table, then all that refer to it. */
  readonly tables: readonly StoredTable[];
  /** All tables of the warehouse. */
  readonly definitions: readonly StoredTable[];
  readonly writers: KeyWriters;
}

export function tableNotFound(name: string): RedError {
  return new RedError(
    'TABLE_NOT_FOUND',
    advise`The warehouse has no table ${JSON.stringify(name)}. Nothing was changed. Load it, or use ${remedy.call('applyTable')}, first.`,
  );
}

/** Locks in the same order as loads: tables by name, then key domains. So it waits for a load that is under way. */
export async function lockScope(tx: Transaction, root: string): Promise<ErasureScope> {
  const { catalog } = storageOf(tx);
  for (let definitions = await catalog.definitions(); ; ) {
    const tables = tableAndDescendants(root, definitions);
    if (tables.length === 0) throw tableNotFound(root);
    for (const lock of tables.map(({ name }) => tableLock(name)).sort()) tx.lock(lock);
    const writers = await openKeyWriters(tx, tables);
    // While it waited, a table may have changed or got a new child.
    definitions = await catalog.definitions();
    if (JSON.stringify(tableAndDescendants(root, definitions)) === JSON.stringify(tables))
      return { tables, definitions, writers };
  }
}
