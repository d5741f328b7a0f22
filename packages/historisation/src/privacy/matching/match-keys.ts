import { isDeepStrictEqual } from 'node:util';
import { isErasedName, keyNames } from '@red/surrogate-keys/internal';
import { readHistories, storedDomains } from '../../history/rewrite-histories.js';
import { groupBy } from '../../model/batches.js';
import { isSameSubject } from '../../model/privacy/ledger-entries.js';
import {
  allTime,
  type OtherOwnerPeriod,
  type RowTime,
  unknownTime,
} from '../../model/privacy/ownership-periods.js';
import type { LedgerMatch } from '../../model/privacy/scrub-row.js';
import { fieldsOfKey } from '../../model/privacy/subject-links.js';
import type { ErasedKey } from '../../model/records/privacy-records.js';
import type { Link } from '../../model/records/records.js';
import { keyDomainOf } from '../../model/table/stored-table.js';
import { isBelieved, type KeyHistory } from '../../model/timeline/key-history.js';
import { storageOf } from '../../store/storage-of.js';
import type { LedgerMatcher } from './ledger-matcher.js';
import { type DatedRow, othersAmong } from './ownership.js';
import { type MatchedRow, ownershipEntries } from './ownership-entries.js';

/** All that is stored under a key, with the ledger entries that apply to it. */
export interface MatchedKey {
  readonly bsk: number;
  /** Its names in the key map, the natural key first. */
  readonly names: readonly string[];
  /** By domain. */
  readonly histories: ReadonlyMap<string, KeyHistory>;
  /** The matches of each row that has any. A row that is stored for several periods gets its longest list. */
  readonly rowMatches: ReadonlyMap<string, readonly LedgerMatch[]>;
  /** The key as a row of its own. It has matches if no other person ever owned it. Unset if only a digest is left. */
  readonly key: MatchedRow | undefined;
  /** The matches of links whose rows were removed by retention or a purge. */
  readonly linkMatches: readonly LedgerMatch[];
  readonly entries: readonly ErasedKey[];
  /** Its ledger entries were added or changed just now. */
  readonly entriesChanged: boolean;
  /** The entries of the subjects who owned the key at this time. */
  entriesAt(when: RowTime): ErasedKey[];
}

interface StoredRow extends DatedRow, OtherOwnerPeriod {
  readonly bsk: number;
  readonly row: string;
  readonly believed: boolean;
}

interface CheckedRow extends StoredRow {
  /** The ledger entries of the parents that it refers to, whatever their time. */
  readonly candidates: readonly LedgerMatch[];
  /** Those of the candidates whose subject owned the parent at the row's time. */
  readonly matches: readonly LedgerMatch[];
}

/** Reads all that is stored under these keys and matches it with the ledger. Keys that a subject has owned enter it. */
export async function matchKeys(matcher: LedgerMatcher, keys: readonly number[]): Promise<MatchedKey[]> {
  const { layout, ownership } = matcher;
  const { tx, ledger } = ownership;
  const stores = storageOf(tx).table(layout.table);
  const names = await keyNames(tx, keyDomainOf(layout.table.name)).of(keys);
  const stored = new Map<string, Map<number, KeyHistory>>();
  for (const domain of storedDomains(layout))
    stored.set(domain, await readHistories(layout, stores, domain, keys));

  const rows: StoredRow[] = [];
  for (const [domain, histories] of stored) {
    for (const [bsk, { versions, storedStatements }] of histories) {
      for (const item of [...versions, ...storedStatements]) {
        const { row, from, to } = item;
        const believed = !('kind' in item) && isBelieved(item);
        if (row !== undefined)
          rows.push({ bsk, domain, row, fields: row.split('\t'), from, to, when: from, believed });
      }
    }
  }
  // The natural key can hold a subject's key too, so it is matched like a row that exists at all times.
  for (const [bsk, [name]] of names) {
    if (name === undefined || isErasedName(name)) continue;
    const fields = fieldsOfKey(layout, name);
    rows.push({ bsk, domain: '', row: '', fields, ...layout.time.always, when: allTime, believed: false });
  }
  const candidates = await ownership.candidates(layout, matcher.links, rows);
  const matches = await ownership.ownedAtTime(layout, rows, candidates);
  const rowsOf = groupBy(
    rows.map(
      (row, index): CheckedRow => ({
        ...row,
        candidates: candidates[index] ?? [],
        matches: matches[index] ?? [],
      }),
    ),
    ({ bsk }) => bsk,
  );
  const links = groupBy(matcher.links.length > 0 ? await stores.links.of(keys) : [], ({ bsk }) => bsk);
  const matchesOfLink = await linkMatches(matcher, [...links.values()].flat(), rowsOf);
  const entries = groupBy(await ledger.find(layout.table.name, keys), ({ bsk }) => bsk);

  const matched = keys.map((bsk) => ({
    bsk,
    names: names.get(bsk) ?? [],
    histories: new Map([...stored].map(([domain, histories]) => [domain, histories.get(bsk) as KeyHistory])),
    ...matchKey(
      matcher,
      bsk,
      rowsOf.get(bsk) ?? [],
      links.get(bsk) ?? [],
      matchesOfLink,
      entries.get(bsk) ?? [],
    ),
  }));
  ledger.add(
    matched.flatMap(({ entriesChanged, entries }) =>
      entriesChanged ? entries.filter(({ periods }) => periods) : [],
    ),
  );
  return matched;
}

interface LinkMatches {
  readonly matches: readonly LedgerMatch[];
  /** The link still has a stored row. */
  readonly hasRow: boolean;
}

/** Matches the stored links from these keys to their parents. A link outlasts its rows, and still shows an owner. */
async function linkMatches(
  { links: subjectLinks, ownership, layout }: LedgerMatcher,
  links: readonly Link[],
  rowsOf: ReadonlyMap<number, readonly CheckedRow[]>,
): Promise<Map<Link, LinkMatches>> {
  const found = new Map<Link, LinkMatches>();
  for (const link of subjectLinks.filter(({ through }) => through.length === 0)) {
    const rowless: Link[] = [];
    for (const each of links.filter(({ reference }) => reference === link.reference)) {
      const isOfLink = (match: LedgerMatch): boolean =>
        match.link === link && match.erased.bsk === each.parentBsk;
      const row = rowsOf
        .get(each.bsk)
        ?.find(({ when, candidates }) => when !== allTime && candidates.some(isOfLink));
      if (row) found.set(each, { matches: row.candidates.filter(isOfLink), hasRow: true });
      else rowless.push(each);
    }
    const entries = groupBy(
      await ownership.ledger.find(
        link.table,
        rowless.map(({ parentBsk }) => parentBsk),
      ),
      ({ bsk }) => bsk,
    );
    const candidates = rowless.map(({ parentBsk }) =>
      (entries.get(parentBsk) ?? []).map((erased) => ({ erased, link })),
    );
    const matches = await ownership.ownedAtTime(
      layout,
      rowless.map(() => ({ when: unknownTime })),
      candidates,
    );
    for (const [index, each] of rowless.entries())
      found.set(each, { matches: matches[index] ?? [], hasRow: false });
  }
  return found;
}

/** Updates one key's `present` ledger entries from its rows and links, and then decides whose each row is. */
function matchKey(
  matcher: LedgerMatcher,
  bsk: number,
  all: readonly CheckedRow[],
  links: readonly Link[],
  matchesOfLink: ReadonlyMap<Link, LinkMatches>,
  present: readonly ErasedKey[],
): Omit<MatchedKey, 'bsk' | 'names' | 'histories'> {
  const { layout, ownership } = matcher;
  const keyRow = all.find(({ when }) => when === allTime);
  const rows = all.filter((row) => row !== keyRow);
  const ofRowlessLinks = links
    .map((link) => matchesOfLink.get(link))
    .flatMap((found) => (!found || found.hasRow ? [] : found.matches));
  // Skip subjects that have an entry already: their link may be one that this erasure is about to remove.
  const undated = [...(rows.length === 0 ? (keyRow?.matches ?? []) : []), ...ofRowlessLinks].filter(
    ({ erased }) => !present.some((entry) => isSameSubject(entry, erased)),
  );
  const name = keyRow && layout.keyOf(keyRow.fields);
  const scrubbed = keyRow && matcher.scrub(keyRow.fields, keyRow.matches);
  const entries = ownershipEntries(matcher, bsk, present, [
    ...rows.map((row) => ({ ...row, start: row })),
    { fields: keyRow?.fields ?? fieldsOfKey(layout, '\\N'), matches: undated },
  ]).map((entry): ErasedKey => {
    if (!entry.periods) return entry;
    const { references } = entry.periods;
    const shared = links.some(
      (link) =>
        references.includes(link.reference) &&
        !matchesOfLink.get(link)?.matches.some(({ erased }) => isSameSubject(erased, entry)),
    );
    // The key's pseudonym may still contain the key of a second subject, and then changes again.
    const pseudonym = scrubbed && entry.pseudonym === name ? layout.keyOf(scrubbed.fields) : entry.pseudonym;
    return { ...entry, pseudonym, periods: { ...entry.periods, shared } };
  });

  const believed = rows.filter((row) => row.believed);
  const others = new Map(entries.map((entry) => [entry, othersAmong(layout, entry, believed)]));
  const allMatchesOf = ({ fields, matches, when }: CheckedRow): LedgerMatch[] => [
    ...entries.flatMap((erased) => {
      const answer = matcher.entryApplies(erased, fields, matches);
      return answer === 'yes' || (answer === 'by time' && ownership.wasOwner(erased, others, layout, when))
        ? { erased }
        : [];
    }),
    ...matches,
  ];
  const rowMatches = new Map<string, LedgerMatch[]>();
  for (const row of rows) {
    const [known, matches] = [rowMatches.get(row.row) ?? [], allMatchesOf(row)];
    if (matches.length > known.length) rowMatches.set(row.row, matches);
  }
  return {
    rowMatches,
    key: keyRow && { fields: keyRow.fields, matches: allMatchesOf(keyRow) },
    linkMatches: ofRowlessLinks,
    entries,
    entriesChanged: entries.some(
      ({ periods, pseudonym }, index) =>
        pseudonym !== present[index]?.pseudonym || !isDeepStrictEqual(periods, present[index]?.periods),
    ),
    entriesAt: (when) => entries.filter((entry) => ownership.wasOwner(entry, others, layout, when)),
  };
}
