import type { Transaction } from '@red/core';
import { type KeyEraser, openKeyEraser } from '@red/surrogate-keys/erasure';
import { inBatches } from '../batches.js';
import { RowLayout } from '../definition/row-layout.js';
import { keyDomainOf, type StoredTable } from '../definition/stored-table.js';
import type { KeyWriters } from '../load/key-writers.js';
import { relinkKeys } from '../references/link-rows.js';
import { storageOf } from '../storage/storage-of.js';
import { eraseKeys, type TableErasure } from './erase-table.js';
import { ErasureScreen } from './erasure-screen.js';

export function openTableErasure(tx: Transaction, layout: RowLayout, screen: ErasureScreen): TableErasure {
  let eraser: Promise<KeyEraser> | undefined;
  return {
    tx,
    layout,
    stores: storageOf(tx).table(layout.table),
    screen,
    eraser: () => (eraser ??= openKeyEraser(tx, keyDomainOf(layout.table.name))),
    counts: { deleted: 0, anonymised: 0, held: 0, statements: 0, rejects: 0, staged: 0 },
    rewritten: new Set(),
    removedRows: [],
  };
}

/** Removes what was derived from the erased rows. A key without rows may still have a correction's reason. */
export async function finishTableErasure(
  { layout, stores, rewritten, removedRows }: TableErasure,
  writers: KeyWriters,
  exposed: readonly number[],
): Promise<void> {
  if (rewritten.size + exposed.length === 0) return;
  await relinkKeys(layout, stores, writers, [...rewritten]);
  stores.disposal.forgetTraces(exposed);
  if (rewritten.size > 0) await stores.disposal.cleanStatistics(removedRows);
}

/** A reference that is declared after an erasure can show stored rows to be an erased subject's. */
export async function eraseNewlyLinked(
  tx: Transaction,
  table: StoredTable,
  writers: KeyWriters,
  keys: readonly number[],
): Promise<void> {
  const layout = new RowLayout(table);
  const { erasedTables } = await storageOf(tx).table(table).control.state();
  const screen = await ErasureScreen.open(tx, layout, erasedTables);
  if (!screen) return;
  const work = openTableErasure(tx, layout, screen);
  const exposed: number[] = [];
  for (const batch of inBatches(keys)) {
    const rejects = await work.stores.disposal.rejectsOf(batch, []);
    for (const { bsk } of await eraseKeys(work, batch, rejects)) exposed.push(bsk);
  }
  await finishTableErasure(work, writers, exposed);
  await writers.finish();
}
