import { isDeepStrictEqual } from 'node:util';
import { RedError, type Transaction } from '@red/core';
import { limits } from '@red/core/internal';
import { declaresIndexes, indexedPositions, tooLongForIndex } from '../model/table/declared-indexes.js';
import type { StoredTable } from '../model/table/stored-table.js';
import { storageOf } from '../store/storage-of.js';

/** Gives a stored table the indexes of its new definition. Its columns must have been changed already. */
export async function changeIndexes(
  tx: Transaction,
  previous: StoredTable,
  next: StoredTable,
): Promise<void> {
  if (!declaresIndexes(previous) && !declaresIndexes(next)) return;
  const { history } = storageOf(tx).table(next);
  const idsAt = ({ columns }: StoredTable, positions: readonly number[]): unknown[] =>
    positions.map((position) => columns[position]?.id);
  const checked = indexedPositions(previous).map((positions) => idsAt(previous, positions));
  // Postgres would take a long value that it can compress, but no load or edit could write that row again.
  for (const positions of indexedPositions(next)) {
    if (checked.some((ids) => isDeepStrictEqual(ids, idsAt(next, positions)))) continue;
    if (!(await history.hasLongerValues(positions, limits.indexBytes))) continue;
    throw new RedError(
      'INCOMPATIBLE_CHANGE',
      `Table "${next.name}" has a row with ${tooLongForIndex(next, positions)}. Nothing was changed. Index shorter columns.`,
    );
  }
  await history.installDeclaredIndexes();
}
