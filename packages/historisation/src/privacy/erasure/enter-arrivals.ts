import { isDeepStrictEqual } from 'node:util';
import { lookupEncodedKeys } from '@red/surrogate-keys';
import { keyNames, openKeyEraser } from '@red/surrogate-keys/internal';
import { groupBy } from '../../model/batches.js';
import { isSameSubject } from '../../model/privacy/scrub-row.js';
import type { ErasedKey } from '../../model/records/privacy-records.js';
import { keyDomainOf } from '../../model/table/stored-table.js';
import { dependantLines, type HitRow, makesDependant } from './dependant-lines.js';
import type { ErasureScreen } from './erasure-screen.js';
import { reviewLater } from './follow-up.js';

/** A record that a load brings for an erased subject. */
export interface Arrival extends Required<HitRow> {
  readonly key: string;
}

/**
 * Enters their keys in the ledger, so that their delete markers and their children are known later. What is stored
 * already is reviewed before the load commits. Says whether the ledger has changed.
 */
export async function enterArrivals(screen: ErasureScreen, arrivals: readonly Arrival[]): Promise<boolean> {
  if (arrivals.length === 0) return false;
  const { ownership, layout } = screen;
  const { tx, ledger } = ownership;
  const byKey = groupBy(arrivals, ({ key }) => key);
  const bsks = await lookupEncodedKeys(tx, keyDomainOf(layout.table.name), [...byKey.keys()]);
  const present = groupBy(
    await ledger.find(
      layout.table.name,
      bsks.filter((bsk) => bsk !== undefined),
    ),
    ({ bsk }) => bsk,
  );
  const keys = [...byKey].map(([key, rows], index) => {
    const bsk = bsks[index] ?? 0;
    const before = present.get(bsk) ?? [];
    return { key, bsk, rows, before, lines: dependantLines(screen, bsk, before, rows) };
  });

  const rows = keys.flatMap((key) => key.rows.map((row) => ({ ...row, when: row.start.from, of: key })));
  const known = await ownership.timely(
    layout,
    rows,
    rows.map(({ of }) => of.before.map((erased) => ({ erased }))),
  );
  const news = rows.filter(({ hits }, index) =>
    hits.some(
      (hit) =>
        makesDependant(layout.table.name, hit) &&
        !known[index]?.some(({ erased }) => isSameSubject(erased, hit.erased)),
    ),
  );

  await giveNumbers(
    screen,
    keys.filter(({ lines, before }) => lines.length > before.length),
  );
  const changed = keys.flatMap(({ bsk, lines, before }) =>
    lines
      .filter(({ periods }, index) => !isDeepStrictEqual(periods, before[index]?.periods))
      .map((line) => ({ ...line, bsk })),
  );
  ledger.add(changed);
  reviewLater(
    tx,
    layout.table.name,
    news.map(({ of }) => of.bsk),
  );
  return changed.length > 0;
}

/** Sets `bsk` where it is 0. A new key that has a pseudonym enters the key map under that and its digest alone. */
async function giveNumbers(
  { ownership: { tx }, layout }: ErasureScreen,
  keys: readonly { readonly key: string; bsk: number; readonly lines: readonly ErasedKey[] }[],
): Promise<void> {
  if (keys.length === 0) return;
  const domain = keyDomainOf(layout.table.name);
  const eraser = await openKeyEraser(tx, domain);
  const wanted = keys.map(({ lines }) => lines.flatMap(({ pseudonym }) => pseudonym ?? []));
  const names = await keyNames(tx, domain).of(keys.map(({ bsk }) => bsk));
  const bsks = await eraser.resolve(
    keys.map(({ key, bsk }, index) => (bsk === 0 && wanted[index]?.length ? eraser.erasedName(key) : key)),
  );
  // Pseudonyms of a short type can collide, and a name has one bearer.
  const all = wanted.flat();
  const bearers = await lookupEncodedKeys(tx, domain, all);
  const taken = new Set(all.filter((_, index) => bearers[index] !== undefined));
  const renames = new Map<number, string[]>();
  for (const [index, key] of keys.entries()) {
    const free = (wanted[index] ?? []).filter((name) => taken.size < taken.add(name).size);
    if (free.length > 0) renames.set(bsks[index] as number, [...(names.get(key.bsk) ?? []), ...free]);
    key.bsk = bsks[index] as number;
  }
  if (renames.size > 0) await eraser.rename(renames);
}
