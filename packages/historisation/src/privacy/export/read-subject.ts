import type { Transaction } from '@red/core';
import { compareText } from '@red/core/internal';
import { lookupEncodedKeys } from '@red/surrogate-keys';
import { isErasedName, keyNames } from '@red/surrogate-keys/internal';
import { hasHolds, isSameSubject, rootsOf } from '../../model/privacy/ledger-entries.js';
import { mentionOf, mentionOfReject, mentionsTable } from '../../model/privacy/mentions.js';
import { allTime } from '../../model/privacy/ownership-periods.js';
import { placeOf, rowsWithPlaces } from '../../model/privacy/rows-with-places.js';
import type { ErasedKey, Erasure, PlacedStaged, TableKey } from '../../model/records/privacy-records.js';
import type { RejectRecord } from '../../model/records/records.js';
import { RowLayout } from '../../model/table/row-layout.js';
import { keyDomainOf, type StoredTable } from '../../model/table/stored-table.js';
import { storageOf } from '../../store/storage-of.js';
import { knownSubjects, type SubjectTables } from '../ledger/subjects.js';
import { followReferences } from '../matching/follow-references.js';
import { LedgerMatcher } from '../matching/ledger-matcher.js';
import { type MatchedKey, matchKeys } from '../matching/match-keys.js';
import { matchRejects } from '../matching/match-rejects.js';
import { Ownership } from '../matching/ownership.js';

/** A version or a stored statement. */
type DatedRow = Record<'row' | 'domain' | 'from' | 'to' | 'knownFrom' | 'knownTo', string> & {
  openedRun: number;
  /** Set for a partial statement. */
  columns?: readonly string[] | undefined;
};

/** What one table stores about a subject. */
export interface SubjectRows {
  readonly layout: RowLayout;
  /** The encoded keys and aliases that no other person has ever owned. */
  readonly keys: readonly string[];
  readonly versions: readonly DatedRow[];
  readonly statements: readonly DatedRow[];
  readonly rejects: readonly RejectRecord[];
  readonly staged: readonly PlacedStaged[];
}

interface SubjectKeysInTable {
  readonly matcher: LedgerMatcher;
  /** The keys that have ever referred to the subject. */
  readonly keys: readonly number[];
}

/**
 * By historised table, all that is stored about the subject with these encoded keys. What may be another person's is
 * left out. `tracked` has, by table, the encoded keys of the subject's rows in the tracked tables that others refer to.
 */
export async function readSubject(
  tx: Transaction,
  tables: SubjectTables,
  given: readonly string[],
  tracked: ReadonlyMap<string, readonly string[]>,
): Promise<Map<string, SubjectRows>> {
  const [root] = tables;
  const owned: TableKey[] = [];
  for (const [table, keys] of tracked)
    for (const bsk of await lookupEncodedKeys(tx, keyDomainOf(table), keys))
      if (bsk) owned.push({ table, bsk });
  const found = await findSubjectKeys(tx, tables, await knownSubjects(tx, root, given), owned);
  const names = new Map<string, string[]>();
  for (const [table, { keys }] of found) {
    const stored = [...(await keyNames(tx, keyDomainOf(table)).of(keys)).values()].flat();
    const plain = stored.filter((name) => !isErasedName(name));
    names.set(table, [...new Set(table === root.name ? [...given, ...plain] : plain)]);
  }
  const rows = new Map<string, SubjectRows>();
  for (const [table, keys] of found)
    if (!keys.matcher.layout.table.isTracked) rows.set(table, await readTable(keys, root.name, names));
  const mentions = [...rows.values()].flatMap(({ rejects }) => rejects.map(mentionOfReject));
  for (const [table, own] of mentions.length > 0 ? rows : []) {
    // The items that were rejected with one of those records.
    const items = await storageOf(tx)
      .table(own.layout.table)
      .rejects.find({ about: { keys: [], mentions } });
    const rejects = new Map([...own.rejects, ...items].map((reject) => [placeOf(reject), reject]));
    rows.set(table, { ...own, rejects: [...rejects.values()] });
  }
  return rows;
}

/** `names` has, by table, the encoded keys that have ever referred to the subject. */
async function readTable(
  { matcher, keys: bsks }: SubjectKeysInTable,
  root: string,
  names: ReadonlyMap<string, readonly string[]>,
): Promise<SubjectRows> {
  const { layout, stores, links } = matcher;
  const keys = await matchKeys(matcher, bsks);
  const alwaysOwned = keys.filter((key) => key.entriesAt(allTime).length > 0);
  const mentions = links.flatMap(({ table }) =>
    (names.get(table) ?? []).map((name) => mentionOf(table, name)),
  );

  // The matcher misses a subject that only rejected or staged records have named, because it has no `bsk` yet.
  const namesSubject = (record: { mentions?: readonly string[] | undefined }): boolean =>
    !!record.mentions?.some((mention) => mentionsTable(mention, root) && mentions.includes(mention));

  const candidates = await stores.rejects.find({ about: { keys: bsks, mentions } });
  // A record with the wrong number of fields may be a piece of another person's, or two people's records joined.
  const rejects = (await matchRejects(matcher, keys, candidates))
    .filter(({ reject, mentioned, byKey }) => byKey || mentioned.size > 0 || namesSubject(reject))
    .map(({ reject }) => reject)
    .filter(({ code }) => code !== 'FIELD_COUNT');

  // A staged record belongs to the parent that it mentions, else to the owner of its row or reject, else of its key.
  const isOwn = new Map<string, boolean>();
  for (const { histories, rowMatches } of keys)
    for (const place of [...histories.values()].flatMap(rowsWithPlaces))
      isOwn.set(placeOf(place), rowMatches.has(place.row));
  for (const reject of candidates) isOwn.set(placeOf(reject), rejects.includes(reject));
  const ownKeys = new Set<unknown>(alwaysOwned.map(({ bsk }) => bsk));
  const found = (await stores.staging.find({ keys: bsks })).concat(await stores.staging.find({ mentions }));
  const staged = [...new Map(found.map((record) => [placeOf(record), record])).values()];
  const mentioned = await matcher.matchMentions(staged);

  const ownNames = alwaysOwned.flatMap((key) => key.names).filter((name) => !isErasedName(name));
  return {
    layout,
    keys: layout.table.name === root ? (names.get(root) ?? []) : ownNames,
    versions: matchedRows(keys, 'versions'),
    statements: matchedRows(keys, 'storedStatements'),
    rejects,
    staged: staged.filter((record, index) =>
      record.mentions?.some((mention) => links.some(({ table }) => mentionsTable(mention, table)))
        ? mentioned[index]?.size || namesSubject(record)
        : (isOwn.get(placeOf(record)) ?? ownKeys.has(record.bsk)),
    ),
  };
}

function matchedRows(keys: readonly MatchedKey[], part: 'versions' | 'storedStatements'): DatedRow[] {
  return keys
    .flatMap(({ bsk, histories, rowMatches }) =>
      [...histories].flatMap(([domain, history]) =>
        history[part].flatMap(({ row, ...item }) =>
          row !== undefined && rowMatches.has(row) ? { ...item, row, bsk, domain } : [],
        ),
      ),
    )
    .sort((a, b) => a.bsk - b.bsk || compareText(a.knownFrom, b.knownFrom) || compareText(a.from, b.from));
}

/**
 * Finds a subject's keys in each table as an erasure would, but with a temporary ledger that is never stored.
 * `subjects` are the keys of one person.
 */
async function findSubjectKeys(
  tx: Transaction,
  tables: SubjectTables,
  subjects: readonly number[],
  owned: readonly TableKey[],
): Promise<Map<string, SubjectKeysInTable>> {
  const [{ name: root }] = tables;
  const { ledger } = storageOf(tx);
  const tracked = tables.slice(1).filter(({ isTracked }) => isTracked);
  const erasure: Erasure = {
    id: '',
    table: root,
    at: '',
    rules: Object.fromEntries(tracked.map(({ name }) => [name, { action: 'anonymise' }])),
  };
  const entries = new Map<string, ErasedKey[]>();
  function add(added: readonly ErasedKey[]): void {
    for (const entry of added) {
      const name = `${entry.bsk} ${entry.table}`;
      entries.set(name, [...(entries.get(name) ?? []).filter((each) => !isSameSubject(each, entry)), entry]);
    }
  }
  const find = async (table: string, keys: readonly number[]): Promise<ErasedKey[]> =>
    [...new Set(keys)].flatMap((bsk) => entries.get(`${bsk} ${table}`) ?? []);

  // Held rows may refer to rows that an earlier erasure has anonymised. Only the real ledger knows those.
  const subjectBsk = subjects[0] ?? 0;
  const anonymised = (await ledger.dependantsOf(root, subjects)).filter((entry) => hasHolds(entry.erasure));
  add(subjects.map((bsk) => ({ table: root, bsk, erasure, subjectBsk, pseudonym: undefined })));
  add(owned.map((key) => ({ ...key, erasure, subjectBsk, pseudonym: undefined })));
  add(anonymised.map((entry) => ({ ...entry, erasure, subjectBsk })));

  const ownership = new Ownership(tx, tables, { find, add }, 'exclude');
  function matcherOf(table: StoredTable): LedgerMatcher {
    const layout = new RowLayout(table);
    const links = table.name === root ? [] : ownership.linksOf(layout, rootsOf(erasure));
    // An export keeps no pseudonym, so it needs no secret for their digests.
    return new LedgerMatcher(ownership, layout, links, () => '0'.repeat(64));
  }
  const rules = await ledger.rules();
  const follows = (name: string): boolean => name === root || rules.get(name)?.action !== 'detach';
  const keys = await followReferences(tx, tables, subjects, follows, {
    known: [...anonymised, ...owned],
    onward: async (child, found) =>
      (await matchKeys(matcherOf(child), found))
        .filter(({ entriesChanged }) => entriesChanged)
        .map(({ bsk }) => bsk),
  });
  return new Map(
    tables
      .filter(({ name }) => follows(name))
      .map((table) => [table.name, { matcher: matcherOf(table), keys: [...(keys.get(table.name) ?? [])] }]),
  );
}
