import { isDeepStrictEqual } from 'node:util';
import { lookupEncodedKeys } from '@red/surrogate-keys';
import { keyNames, openKeyEraser } from '@red/surrogate-keys/internal';
import { groupBy } from '../../model/batches.js';
import { isSameSubject } from '../../model/privacy/ledger-entries.js';
import { showsOwnership } from '../../model/privacy/scrub-row.js';
import type { ErasedKey } from '../../model/records/privacy-records.js';
import { keyDomainOf } from '../../model/table/stored-table.js';
import { entriesByBsk } from '../ledger/find-entries.js';
import type { LedgerMatcher, MatchedRow } from '../matching/ledger-matcher.js';
import { recheckKeysLater } from './recheck.js';

/** A child row of an erased subject that a load brings. */
interface IncomingRow extends Required<MatchedRow> {
  readonly key: string;
}

/**
 * Adds the keys of incoming rows to the ledger, so that their later delete markers and children are recognised. Rows
 * that are already stored under those keys are checked again before the commit. True if the ledger has changed.
 */
export async function addIncomingKeys(
  matcher: LedgerMatcher,
  incoming: readonly IncomingRow[],
): Promise<boolean> {
  if (incoming.length === 0) return false;
  const { ownership, layout } = matcher;
  const { tx, ledger } = ownership;
  const byKey = groupBy(incoming, ({ key }) => key);
  const bsks = await lookupEncodedKeys(tx, keyDomainOf(layout.table.name), [...byKey.keys()]);
  const present = await entriesByBsk(ledger, layout.table.name, bsks);
  const keys = [...byKey].map(([key, rows], index) => {
    const bsk = bsks[index] ?? 0;
    const before = present.get(bsk) ?? [];
    return { key, bsk, rows, before, entries: matcher.ownershipEntries(bsk, before, rows) };
  });

  const rows = keys.flatMap((key) => key.rows.map((row) => ({ ...row, when: row.start.from, of: key })));
  const candidates = rows.map(({ of }) => of.before.map((erased) => ({ erased })));
  const known = await ownership.ownedAtTime(layout, rows, candidates);
  // If the ledger did not know yet that the subject owned the key at this time, stored rows may be the subject's too.
  const newlyOwned = rows.filter(({ matches }, index) =>
    matches
      .filter((match) => showsOwnership(layout.table.name, match))
      .some((match) => !known[index]?.some(({ erased }) => isSameSubject(erased, match.erased))),
  );

  const withNewOwner = keys.filter(({ entries, before }) => entries.length > before.length);
  await numberNewKeys(matcher, withNewOwner);
  const changed = keys.flatMap(({ bsk, entries, before }) =>
    entries
      .filter(({ periods }, index) => !isDeepStrictEqual(periods, before[index]?.periods))
      .map((entry) => ({ ...entry, bsk })),
  );
  ledger.add(changed);
  const toRecheck = newlyOwned.map(({ of }) => of.bsk);
  recheckKeysLater(tx, layout.table.name, toRecheck);
  return changed.length > 0;
}

/** Sets `bsk` where it is 0. A new key that needs a pseudonym is stored only as that pseudonym and a digest. */
async function numberNewKeys(
  { tx, layout }: LedgerMatcher,
  keys: readonly { readonly key: string; bsk: number; readonly entries: readonly ErasedKey[] }[],
): Promise<void> {
  if (keys.length === 0) return;
  const domain = keyDomainOf(layout.table.name);
  const eraser = await openKeyEraser(tx, domain);
  const wanted = keys.map(({ entries }) => entries.flatMap(({ pseudonym }) => pseudonym ?? []));
  const names = await keyNames(tx, domain).of(keys.map(({ bsk }) => bsk));
  const bsks = await eraser.resolve(
    keys.map(({ key, bsk }, index) => (bsk === 0 && wanted[index]?.length ? eraser.erasedName(key) : key)),
  );
  // Pseudonyms of a short type can collide, and a name in the key map belongs to one key only.
  const all = wanted.flat();
  const owners = await lookupEncodedKeys(tx, domain, all);
  const taken = new Set(all.filter((_, index) => owners[index] !== undefined));
  const renames = new Map<number, string[]>();
  for (const [index, key] of keys.entries()) {
    const free = (wanted[index] ?? []).filter((name) => taken.size < taken.add(name).size);
    if (free.length > 0) renames.set(bsks[index] as number, [...(names.get(key.bsk) ?? []), ...free]);
    key.bsk = bsks[index] as number;
  }
  if (renames.size > 0) await eraser.rename(renames);
}
