import type { Transaction } from '@red/core';
import { compareText } from '@red/core/internal';
import { isErasedName, keyNames } from '@red/surrogate-keys/internal';
import { mentionOf, mentionsTable } from '../../model/privacy/mentions.js';
import { allTime, unknownTime } from '../../model/privacy/ownership-periods.js';
import { placeOf, rowsWithPlaces } from '../../model/privacy/rows-with-places.js';
import type { PlacedStaged } from '../../model/records/privacy-records.js';
import type { RejectRecord } from '../../model/records/records.js';
import type { RowLayout } from '../../model/table/row-layout.js';
import { keyDomainOf } from '../../model/table/stored-table.js';
import { knownSubjects, type SubjectTables } from '../ledger/subjects.js';
import { type MatchedKey, matchKeys } from '../matching/match-keys.js';
import { matchRejects } from '../matching/match-rejects.js';
import { findSubjectKeys, type SubjectKeysInTable } from './find-subject-keys.js';

/** A version or a stored statement. */
type DatedRow = Record<'row' | 'domain' | 'from' | 'to' | 'knownFrom' | 'knownTo', string> & {
  openedRun: number;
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

/** By table, all that is stored about the subject with these encoded keys. What may be another person's is left out. */
export async function readSubject(
  tx: Transaction,
  tables: SubjectTables,
  given: readonly string[],
): Promise<Map<string, SubjectRows>> {
  const [root] = tables;
  const found = await findSubjectKeys(tx, tables, await knownSubjects(tx, root, given));
  const names = new Map<string, string[]>();
  for (const [table, { keys }] of found) {
    const stored = [...(await keyNames(tx, keyDomainOf(table)).of(keys)).values()].flat();
    const plain = stored.filter((name) => !isErasedName(name));
    names.set(table, [...new Set(table === root.name ? [...given, ...plain] : plain)]);
  }
  const rows = new Map<string, SubjectRows>();
  for (const [table, keys] of found) rows.set(table, await readTable(keys, root.name, names));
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
  const found = [
    ...(await stores.staging.find({ keys: bsks })),
    ...(await stores.staging.find({ mentions })),
  ];
  const staged = [...new Map(found.map((record) => [placeOf(record), record])).values()];
  const mentioned = await matcher.matchMentions(staged.map((record) => ({ ...record, when: unknownTime })));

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
