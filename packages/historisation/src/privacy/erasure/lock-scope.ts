import type { Transaction } from '@red/core';
import { type KeyWriters, openKeyWriters } from '../../history/key-writers.js';
import { type StoredTable, tableLock } from '../../model/table/stored-table.js';
import { storageOf } from '../../store/storage-of.js';
import { type SubjectTables, subjectTables } from '../ledger/subjects.js';

/** The tables that an erasure can change, with their locks held. */
export interface ErasureScope {
  readonly tables: SubjectTables;
  /** All tables of the warehouse. */
  readonly definitions: readonly StoredTable[];
  readonly writers: KeyWriters;
}

/** Locks in the same order as loads: tables by name, then key domains. So it waits for a load that is under way. */
export async function lockScope(
  tx: Transaction,
  root: string,
  tracked: readonly StoredTable[] = [],
): Promise<ErasureScope> {
  const { catalog } = storageOf(tx);
  for (let definitions = await catalog.definitions(); ; ) {
    const tables = subjectTables(root, definitions, tracked);

    for (const lock of tables.map(({ name }) => tableLock(name)).sort()) tx.lock(lock);
    const writers = await openKeyWriters(tx, tables);
    // While it waited, a table may have changed or got a new child.
    definitions = await catalog.definitions();
    if (JSON.stringify(subjectTables(root, definitions, tracked)) === JSON.stringify(tables))
      return { tables, definitions, writers };
  }
}
