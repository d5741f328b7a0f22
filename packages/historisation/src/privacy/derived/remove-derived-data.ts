import type { Transaction } from '@red/core';
import type { StoredTable } from '../../model/table/stored-table.js';
import { storageOf } from '../../store/storage-of.js';
import { eraseFromMarts } from './erase-from-marts.js';

/** After rows or values were destroyed, removes them from fingerprints, planner statistics and materialised marts. */
export async function removeDerivedData(tx: Transaction, table: StoredTable): Promise<void> {
  const { fingerprints, history } = storageOf(tx).table(table);
  fingerprints.clear();
  await history.cleanStatistics();
  await eraseFromMarts(tx, [table.name], []);
}
