import type { Transaction } from '@red/core';
import { isDescribedAlike } from '../model/table/descriptions.js';
import { storageOf } from '../store/storage-of.js';
import { changesNothing, type TableChange } from './install-table.js';

/** True if the stored table differs in its descriptions, and in nothing else. */
export function changesOnlyDescriptions(change: TableChange): boolean {
  return !!change.previous && changesNothing(change) && !isDescribedAlike(change.previous, change.next);
}

/** Stores new descriptions under the table's present version. Hold the table's lock. */
export async function changeDescriptions(tx: Transaction, change: TableChange): Promise<void> {
  if (change.previous && changesOnlyDescriptions(change))
    await storageOf(tx).catalog.describe(change.previous, change.next);
}
