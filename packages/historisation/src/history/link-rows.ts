import { inBatches } from '../model/batches.js';
import type { Link, NewLink } from '../model/records/records.js';
import { parentKeyReader, type RowLayout } from '../model/table/row-layout.js';
import type { KeyedRevision } from '../store/ports/history-store.js';
import type { TableStores } from '../store/stores.js';
import type { KeyWriters } from './key-writers.js';

const identify = ({ bsk, parentBsk, reference }: Link): string => `${bsk} ${parentBsk} ${reference}`;

/** The rows of a run that may need new links. Those of stored statements count, since a reversal can make them versions. */
export function rowsToLink(revisions: readonly KeyedRevision[], run: number): Map<number, string[]> {
  const rows = new Map<number, string[]>();
  for (const { bsk, revision } of revisions) {
    const { opened, storedStatements } = revision;
    const stated =
      storedStatements.length > 0 ? storedStatements : opened.filter(({ statedRun }) => statedRun === run);
    const own = stated.flatMap(({ row }) => row ?? []);
    if (own.length > 0) rows.set(bsk, own);
  }
  return rows;
}

/** Adds the links for these rows. A parent that has not arrived gets its `bsk` now. `present` are the keys' links, if known. */
export async function linkRows(
  layout: RowLayout,
  stores: TableStores,
  writers: Pick<KeyWriters, 'resolve'>,
  rows: ReadonlyMap<number, readonly string[]>,
  present?: readonly Link[],
): Promise<void> {
  if (rows.size === 0) return;
  const stored = present ?? (await stores.links.of([...rows.keys()]));
  stores.links.add(await missingLinks(layout, writers, rows, stored));
}

async function missingLinks(
  layout: RowLayout,
  writers: Pick<KeyWriters, 'resolve'>,
  rows: ReadonlyMap<number, readonly string[]>,
  stored: readonly Link[],
): Promise<NewLink[]> {
  const known = new Set(stored.filter(({ blank }) => !blank).map(identify));
  const added: NewLink[] = [];
  for (const reference of layout.table.references) {
    const { name } = reference;
    const parentKeyOf = parentKeyReader(layout, reference);
    const positions = layout.positionsOf(reference.columns);
    const needed = Math.max(...positions) + 1;
    const referring: { bsk: number; fields: string[]; isOnlyRow: boolean }[] = [];
    const parentKeys: string[] = [];
    rows.forEach((ofKey, bsk) => {
      for (const row of ofKey) {
        const all = row.split('\t', needed);
        const parentKey = parentKeyOf(all);
        if (parentKey === undefined) continue;
        parentKeys.push(parentKey);
        referring.push({
          bsk,
          fields: positions.map((at) => all[at] as string),
          isOnlyRow: ofKey.length === 1,
        });
      }
    });
    const parents = await writers.resolve(reference.table, parentKeys);
    referring.forEach(({ bsk, fields, isOnlyRow }, index) => {
      const link = { bsk, reference: name, parentBsk: parents[index] as number, fields };
      const isNew = (isOnlyRow && stored.length === 0) || known.size < known.add(identify(link)).size;
      if (isNew) added.push(link);
    });
  }
  return added;
}

/** Removes the links of rows that this run has taken back. Links of committed rows, and blank ones, stay. */
export async function removeUnusedLinks(
  layout: RowLayout,
  stores: TableStores,
  writers: KeyWriters,
  keys: readonly number[],
): Promise<void> {
  if (layout.table.references.length === 0) return;
  const used = new Set(
    (await missingLinks(layout, writers, await stores.history.everyRow(keys), [])).map(identify),
  );
  const unused = (await stores.links.of(keys)).filter((link) => !link.blank && !used.has(identify(link)));
  if (unused.length > 0) stores.links.removeEach(unused);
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
