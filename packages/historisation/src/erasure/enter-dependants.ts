import type { Transaction } from '@red/core';
import { lookupEncodedKeys } from '@red/surrogate-keys';
import { isErasedName, openKeyEraser } from '@red/surrogate-keys/erasure';
import type { RowLayout } from '../definition/row-layout.js';
import { keyDomainOf } from '../definition/stored-table.js';
import type { ErasedKey } from '../storage/lifecycle-stores.js';
import type { Link } from '../storage/records.js';
import { storageOf } from '../storage/storage-of.js';
import type { ErasureScreen } from './erasure-screen.js';
import { isOwned, parentageOf } from './key-owners.js';
import type { Scrubbed } from './scrub-row.js';
import { fieldsOfKey } from './subject-links.js';

interface Screened {
  readonly tx: Transaction;
  readonly layout: RowLayout;
  readonly screen: ErasureScreen;
}

/** Whether what was scrubbed is the subject's, and not another person's row that merely refers to it. */
export function isDependant(table: string, result: Scrubbed | undefined): result is Scrubbed {
  return result !== undefined && result.action !== 'detach' && table !== result.erased.erasure.table;
}

function ledgerLine(layout: RowLayout, bsk: number, key: string, { erased, fields }: Scrubbed): ErasedKey {
  const name = layout.keyOf(fields);
  return { ...erased, table: layout.table.name, bsk, pseudonym: name === key ? undefined : name };
}

/** Enters in the ledger those of these stored keys that are a subject's. Gives all that have a link to one. */
export async function enterStoredDependants(
  { tx, layout, screen }: Screened,
  names: ReadonlyMap<number, readonly string[]>,
): Promise<number[]> {
  const { references } = screen;
  if (references.length === 0) return [];
  const storage = storageOf(tx);
  const links = await storage.table(layout.table).links.of([...names.keys()]);
  const hitsOf = await screen.linkHits(links);
  const named = [...names].flatMap(([bsk, [key]]) =>
    key === undefined || isErasedName(key) ? [] : { bsk, key, fields: fieldsOfKey(layout, key) },
  );
  const parentage = await parentageOf(tx, layout, references, [...names.keys()]);
  const keyHits = await screen.hits(named.map(({ fields }) => fields));

  const dependants = named.flatMap(({ bsk, key, fields }, index) => {
    const rows = parentage.get(bsk) ?? [];
    const isTheirs = (link: Link): boolean =>
      isDependant(layout.table.name, screen.scrub(fields, hitsOf(link)));
    const hits = isOwned(rows, isTheirs) ? (rows[0] ?? []).flatMap(hitsOf) : [];
    const result = screen.scrub(fields, [...(keyHits[index] ?? []), ...hits]);
    return isDependant(layout.table.name, result) ? ledgerLine(layout, bsk, key, result) : [];
  });
  storage.ledger.add(dependants, 'keep');
  const blank = fieldsOfKey(layout, '\\N');
  return links.filter((link) => screen.scrub(blank, hitsOf(link))).map(({ bsk }) => bsk);
}

/**
 * Enters the keys that a load brings for erased subjects, so that their delete markers and their children are known
 * later. A key whose rows have been somebody else's stays out. Says whether it entered any.
 */
export async function enterNewDependants(
  { tx, layout, screen }: Screened,
  arrivals: ReadonlyMap<string, Scrubbed>,
): Promise<boolean> {
  if (arrivals.size === 0) return false;
  const domain = keyDomainOf(layout.table.name);
  const keys = [...arrivals.keys()];
  const names = [...arrivals.values()].map(({ fields }) => layout.keyOf(fields));
  const known = await lookupEncodedKeys(tx, domain, keys);
  const bearers = await lookupEncodedKeys(tx, domain, names);
  const stored = known.filter((bsk) => bsk !== undefined);
  const parentage = await parentageOf(tx, layout, screen.references, stored);

  const taken = new Set<string>();
  const entering = [...arrivals].flatMap(([key, result], index) => {
    const [bsk, name] = [known[index], names[index] as string];
    const isFree = (bearers[index] ?? bsk) === bsk && taken.size < taken.add(name).size;
    return isFree && !parentage.has(bsk ?? 0) ? { key, result, name, bsk } : [];
  });
  if (entering.length === 0) return false;

  const eraser = await openKeyEraser(tx, domain);
  const bsks = await eraser.resolve(
    entering.map(({ key, name, bsk }) => (bsk === undefined && name !== key ? eraser.erasedName(key) : key)),
  );
  const lines = entering.map(({ key, result }, index) =>
    ledgerLine(layout, bsks[index] as number, key, result),
  );
  const renames = lines.flatMap(({ bsk, pseudonym }) => (pseudonym ? [[bsk, [pseudonym]] as const] : []));
  if (renames.length > 0) await eraser.rename(new Map(renames));
  storageOf(tx).ledger.add(lines, 'keep');
  return true;
}
