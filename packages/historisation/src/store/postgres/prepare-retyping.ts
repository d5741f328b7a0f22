import type { SqlTransaction } from '@red/core';
import type { StoredTable } from '../../model/table/stored-table.js';
import { emptyMart } from '../../views/marts/fill-mart.js';
import { martLock, type StoredMart } from '../../views/marts/stored-mart.js';
import { installLookupIndexes } from '../../views/secured/lookup-indexes.js';
import { relationsOf } from '../../views/sql/relations.js';
import { installListIndexes } from './list-indexes.js';

/**
 * Removes what Postgres could not convert together with a column: indexes that are made for one type, and the rows of
 * materialised marts. The change builds both again.
 */
export async function prepareRetyping(
  tx: SqlTransaction,
  table: StoredTable,
  marts: readonly StoredMart[],
): Promise<void> {
  await installListIndexes(tx, { ...table, indexes: undefined });
  await installLookupIndexes(tx, relationsOf(tx.db, table).versions, [], []);
  for (const mart of marts.filter(({ materialised }) => materialised)) {
    await tx.lock(martLock(mart.name));
    await emptyMart(tx, mart);
    await installLookupIndexes(tx, tx.db.name('apb', mart.name), [], []);
  }
}
