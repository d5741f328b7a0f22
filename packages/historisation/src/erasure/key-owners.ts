import type { Reference, Transaction } from '@red/core';
import { lookupEncodedKeys } from '@red/surrogate-keys';
import { groupBy } from '../batches.js';
import type { RowLayout } from '../definition/row-layout.js';
import { keyDomainOf } from '../definition/stored-table.js';
import { parentKeyReader } from '../references/link-rows.js';
import { readHistories, storedDomains } from '../repair/rewrite-histories.js';
import type { Link } from '../storage/records.js';
import { storageOf } from '../storage/storage-of.js';
import { isBelieved } from '../timeline/key-history.js';

/** The parents that each of a key's deciding rows names. */
export type Parentage = readonly (readonly Link[])[];

/** A key is somebody's if each row that names a parent names one of theirs. Erasure and export share this rule. */
export function isOwned(parentage: Parentage, isTheirs: (link: Link) => boolean): boolean {
  return parentage.length > 0 && parentage.every((links) => links.some(isTheirs));
}

/**
 * Believed versions decide whose a key is. Where none names a parent, all stored rows do, and after those the links
 * that retention or a purge left. Only these `references` count: a product does not own a sale.
 */
export async function parentageOf(
  tx: Transaction,
  layout: RowLayout,
  references: readonly Reference[],
  keys: readonly number[],
): Promise<Map<number, Parentage>> {
  if (references.length === 0 || keys.length === 0) return new Map();
  const stores = storageOf(tx).table(layout.table);
  const rows: { bsk: number; fields: string[]; believed: boolean; links: Link[] }[] = [];
  for (const domain of storedDomains(layout)) {
    for (const [bsk, { versions, evidence }] of await readHistories(layout, stores, domain, keys)) {
      for (const version of versions)
        rows.push({ bsk, fields: version.row.split('\t'), believed: isBelieved(version), links: [] });
      for (const { row } of evidence)
        if (row) rows.push({ bsk, fields: row.split('\t'), believed: false, links: [] });
    }
  }
  for (const reference of references) {
    const parentKeyOf = parentKeyReader(layout, reference);
    const naming = rows.filter(({ fields }) => parentKeyOf(fields) !== undefined);
    const names = naming.map(({ fields }) => parentKeyOf(fields) as string);
    const parents = await lookupEncodedKeys(tx, keyDomainOf(reference.table), names);
    for (const [index, { bsk, links }] of naming.entries())
      links.push({ bsk, reference: reference.name, parentBsk: parents[index] ?? 0 });
  }

  const rowsOfKey = groupBy(
    rows.filter(({ links }) => links.length > 0),
    ({ bsk }) => bsk,
  );
  const left = (await stores.links.of(keys.filter((bsk) => !rowsOfKey.has(bsk)))).filter((link) =>
    references.some(({ name }) => name === link.reference),
  );
  const parentage = new Map<number, Parentage>();
  for (const [bsk, all] of rowsOfKey) {
    const believed = all.filter((row) => row.believed);
    parentage.set(
      bsk,
      (believed.length > 0 ? believed : all).map(({ links }) => links),
    );
  }
  for (const [bsk, links] of groupBy(left, (link) => link.bsk)) {
    const unchanging = [...groupBy(links, ({ reference }) => reference).values()].filter(
      ({ length }) => length === 1,
    );
    parentage.set(
      bsk,
      links.map((link) => [link, ...unchanging.flat()]),
    );
  }
  return parentage;
}
