import type { Transaction } from '@red/core';
import type { StoredTable } from '../definition/stored-table.js';
import { eraseFromMarts } from '../erasure/erase-from-marts.js';
import { storageOf } from '../storage/storage-of.js';

/** After rows or values were destroyed, takes them out of the fingerprints, planner statistics and materialised marts. */
export async function removeDerivedData(tx: Transaction, table: StoredTable): Promise<void> {
  const { fingerprints, disposal } = storageOf(tx).table(table);
  fingerprints.clear();
  await disposal.cleanStatistics();
  await eraseFromMarts(tx, [table.name], []);
}
