import { isDeepStrictEqual } from 'node:util';
import { isErasedName, keyNames } from '@red/surrogate-keys/internal';
import { readHistories, storedDomains } from '../../history/rewrite-histories.js';
import { groupBy } from '../../model/batches.js';
import { isSameSubject } from '../../model/privacy/ledger-entries.js';
import { allTime, type OtherOwnerPeriod, type RowTime } from '../../model/privacy/ownership-periods.js';
import type { LedgerMatch } from '../../model/privacy/scrub-row.js';
import { fieldsOfKey } from '../../model/privacy/subject-links.js';
import type { ErasedKey } from '../../model/records/privacy-records.js';
import type { Link } from '../../model/records/records.js';
import { keyDomainOf } from '../../model/table/stored-table.js';
import { isBelieved, type KeyHistory } from '../../model/timeline/key-history.js';
import { entriesByBsk } from '../ledger/find-entries.js';
import { matchEarlierOwners } from './earlier-owners.js';
import type { LedgerMatcher, MatchedRow } from './ledger-matcher.js';
import { type DatedRow, othersAmong } from './ownership.js';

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

interface CheckedRow extends DatedRow, OtherOwnerPeriod {
  readonly bsk: number;
  readonly row: string;
  readonly believed: boolean;
  /** The ledger entries of the parents that it refers to, whatever their time. */
  readonly candidates: readonly LedgerMatch[];
  /** Those of the candidates whose subject owned the parent at the row's time. */
  readonly matches: readonly LedgerMatch[];
}

/** A stored link from a key to its parent. It outlasts the key's rows, and still shows an owner. */
interface CheckedLink extends Link {
  readonly matches: readonly LedgerMatch[];
  readonly hasRow: boolean;
}

/** Reads all that is stored under these keys and matches it with the ledger. Keys that a subject has owned enter it. */
export async function matchKeys(matcher: LedgerMatcher, keys: readonly number[]): Promise<MatchedKey[]> {
  const { tx, stores, layout, ownership } = matcher;
  const names = await keyNames(tx, keyDomainOf(layout.table.name)).of(keys);
  const stored = new Map<string, Map<number, KeyHistory>>();
  for (const domain of storedDomains(layout))
    stored.set(domain, await readHistories(layout, stores, domain, keys));

  const rowsOf = groupBy(await checkRows(matcher, stored, names), ({ bsk }) => bsk);
  const linksOf = groupBy(await checkLinks(matcher, keys, rowsOf), ({ bsk }) => bsk);
  const entriesOf = await entriesByBsk(ownership.ledger, layout.table.name, keys);
  const matched = keys.map((bsk) => ({
    bsk,
    names: names.get(bsk) ?? [],
    histories: new Map([...stored].map(([domain, histories]) => [domain, histories.get(bsk) as KeyHistory])),
    ...matchKey(matcher, bsk, rowsOf.get(bsk) ?? [], linksOf.get(bsk) ?? [], entriesOf.get(bsk) ?? []),
  }));
  const changed = matched.flatMap(({ entriesChanged, entries }) => (entriesChanged ? entries : []));
  ownership.ledger.add(changed.filter(({ periods }) => periods));
  if (matcher.earlierOwners.size === 0) return matched;
  return matched.map((key) => {
    const earlier = matchEarlierOwners(layout, matcher.links, matcher.earlierOwners, [
      ...key.histories.values(),
    ]);
    return { ...key, rowMatches: new Map([...earlier, ...key.rowMatches]) };
  });
}

async function checkRows(
  { layout, ownership, links }: LedgerMatcher,
  stored: ReadonlyMap<string, ReadonlyMap<number, KeyHistory>>,
  names: ReadonlyMap<number, readonly string[]>,
): Promise<CheckedRow[]> {
  const rows: Omit<CheckedRow, 'candidates' | 'matches'>[] = [];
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
  const candidates = await ownership.candidates(layout, links, rows);
  const matches = await ownership.ownedAtTime(layout, rows, candidates);
  return rows.map((row, at) => ({ ...row, candidates: candidates[at] ?? [], matches: matches[at] ?? [] }));
}

/** A link takes its matches from a row that shows it. One without such a row is looked up in the ledger. */
async function checkLinks(
  { stores, layout, ownership, links: subjectLinks }: LedgerMatcher,
  keys: readonly number[],
  rowsOf: ReadonlyMap<number, readonly CheckedRow[]>,
): Promise<CheckedLink[]> {
  const links = subjectLinks.length > 0 ? await stores.links.of(keys) : [];
  const checked = new Map<Link, CheckedLink>();
  for (const link of subjectLinks.filter(({ through }) => through.length === 0)) {
    const rowless: Link[] = [];
    for (const each of links.filter(({ reference }) => reference === link.reference)) {
      const isOfLink = (match: LedgerMatch): boolean =>
        match.link === link && match.erased.bsk === each.parentBsk;
      const row = rowsOf
        .get(each.bsk)
        ?.find(({ when, candidates }) => when !== allTime && candidates.some(isOfLink));
      if (row) checked.set(each, { ...each, matches: row.candidates.filter(isOfLink), hasRow: true });
      else rowless.push(each);
    }
    const parents = rowless.map(({ parentBsk }) => parentBsk);
    const entries = await entriesByBsk(ownership.ledger, link.table, parents);
    const candidates = parents.map((bsk) => (entries.get(bsk) ?? []).map((erased) => ({ erased, link })));
    // Their rows are gone, so their time is unknown.
    const matches = await ownership.ownedAtTime(layout, [], candidates);
    for (const [at, each] of rowless.entries())
      checked.set(each, { ...each, matches: matches[at] ?? [], hasRow: false });
  }
  return links.map((link) => checked.get(link) ?? { ...link, matches: [], hasRow: false });
}

/** Updates one key's `present` ledger entries from its rows and links, and then decides whose each row is. */
function matchKey(
  matcher: LedgerMatcher,
  bsk: number,
  all: readonly CheckedRow[],
  links: readonly CheckedLink[],
  present: readonly ErasedKey[],
): Omit<MatchedKey, 'bsk' | 'names' | 'histories'> {
  const { layout, ownership } = matcher;
  const keyRow = all.find(({ when }) => when === allTime);
  const rows = all.filter((row) => row !== keyRow);
  const ofRowlessLinks = links.flatMap(({ hasRow, matches }) => (hasRow ? [] : matches));
  // Skip subjects that have an entry already: their link may be one that this erasure is about to remove.
  const undated = [...(rows.length === 0 ? (keyRow?.matches ?? []) : []), ...ofRowlessLinks].filter(
    ({ erased }) => !present.some((entry) => isSameSubject(entry, erased)),
  );
  const name = keyRow && layout.keyOf(keyRow.fields);
  const scrubbed = keyRow && matcher.scrub(keyRow.fields, keyRow.matches);
  const owning = [
    ...rows.map((row) => ({ ...row, start: row })),
    { fields: keyRow?.fields ?? fieldsOfKey(layout, '\\N'), matches: undated },
  ];
  const entries = matcher.ownershipEntries(bsk, present, owning).map((entry): ErasedKey => {
    if (!entry.periods) return entry;
    const { references } = entry.periods;
    const shared = links.some(
      ({ reference, matches }) =>
        references.includes(reference) && !matches.some(({ erased }) => isSameSubject(erased, entry)),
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
      const isOwned =
        answer === 'by time' ? ownership.wasOwner(erased, others, layout, when) : answer === 'yes';
      return isOwned ? { erased } : [];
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
