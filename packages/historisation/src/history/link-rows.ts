import { inBatches } from '../model/batches.js';
import type { Link, NewLink } from '../model/records/records.js';
import { parentKeyReader, type RowLayout } from '../model/table/row-layout.js';
import type { TableStores } from '../store/stores.js';
import type { KeyWriters } from './key-writers.js';

const identify = ({ bsk, parentBsk, reference }: Link): string => `${bsk} ${parentBsk} ${reference}`;

/** Adds the links for these rows. A parent that has not arrived gets its `bsk` now. */
export async function linkRows(
  layout: RowLayout,
  stores: TableStores,
  writers: KeyWriters,
  rows: ReadonlyMap<number, readonly string[]>,
  mayHaveLinks: boolean = true,
): Promise<void> {
  if (rows.size === 0) return;
  const stored = mayHaveLinks ? await stores.links.of([...rows.keys()]) : [];
  const known = new Set(stored.filter(({ blank }) => !blank).map(identify));
  const split = [...rows].flatMap(([bsk, ofKey]) => ofKey.map((row) => ({ bsk, fields: row.split('\t') })));

  const added: NewLink[] = [];
  for (const reference of layout.table.references) {
    const parentKeyOf = parentKeyReader(layout, reference);
    const positions = layout.positionsOf(reference.columns);
    const referring = split.filter(({ fields }) => parentKeyOf(fields) !== undefined);
    const parentKeys = referring.map(({ fields }) => parentKeyOf(fields) as string);
    const parents = await writers.resolve(reference.table, parentKeys);
    for (const [index, { bsk, fields }] of referring.entries()) {
      const link = { bsk, reference: reference.name, parentBsk: parents[index] as number };
      const identity = identify(link);
      if (known.has(identity)) continue;
      known.add(identity);
      added.push({ ...link, fields: positions.map((position) => fields[position] as string) });
    }
  }
  stores.links.add(added);
}

/** Rebuilds the links of these keys from all their stored rows. */
export async function relinkKeys(
  layout: RowLayout,
  stores: TableStores,
  writers: KeyWriters,
  keys: readonly number[],
): Promise<void> {
  if (layout.table.references.length === 0) return;
  for (const batch of inBatches(keys)) {
    stores.links.remove(batch);
    await linkRows(layout, stores, writers, await stores.history.everyRow(batch));
  }
}

/**
 * Like `relinkKeys`, but a link that no row has any more stays as a blank one, without the parent's natural key. Through
 * it, a later erasure still finds the key and the rows that refer to it.
 */
export async function blankLinks(
  layout: RowLayout,
  stores: TableStores,
  writers: KeyWriters,
  keys: readonly number[],
): Promise<void> {
  if (layout.table.references.length === 0) return;
  for (const batch of inBatches(keys)) {
    const left = new Map((await stores.links.of(batch)).map((link) => [identify(link), link]));
    await relinkKeys(layout, stores, writers, batch);
    for (const link of await stores.links.of(batch)) left.delete(identify(link));
    stores.links.add([...left.values()].map((link) => ({ ...link, blank: true, fields: [] })));
  }
}
