import {
  followLinks,
  hasHadOtherKey,
  insertedAfter,
  type LinkedTables,
  lockTracked,
  type MatchedRow,
  type OpenTable,
  type OwnedKey,
  type Owner,
  openTrackedOrDropped,
  ownersIn,
  type RowLink,
  type Values,
  withFormerColumns,
} from '@red/audit/internal';
import { encodeFields, type SqlTransaction } from '@red/core';
import { decodeFields } from '@red/core/internal';
import { isSubject, withLastHold } from '../../model/privacy/ledger-entries.js';
import type { ErasedKey, ErasureRule } from '../../model/records/privacy-records.js';
import { storageOf } from '../../store/storage-of.js';
import { ruleForToday } from '../ledger/erasure-rules.js';
import { findEntries } from '../ledger/find-entries.js';
import { followKeyChanges } from './former-keys.js';
import type { ScopedLink } from './links-below.js';
import { linkName, type StoredLink } from './stored-links.js';
import { pseudonymFitter } from './tracked-keys.js';

/** The person to whom the ledger gives a key. */
export interface ErasedOwner extends Owner {
  readonly erased: ErasedKey;
  /** By value, the parts of that key that have a pseudonym. */
  readonly replaced: ReadonlyMap<string | null, string | null>;
  ruleOf(link: RowLink): ErasureRule;
}

/** The rows of linked tables that lead to people. */
export interface LinkedRows<Person extends Owner> extends LinkedTables<Person> {
  readonly links: readonly ScopedLink[];
  readonly rows: readonly MatchedRow<Person>[];
}

/** The keys of a historised table or of the subjects to search for: these encoded ones, or all that a link has. */
export type KeysToSearch = readonly string[] | 'all';

/** The rule that an erasure has for a link. A table that was renamed since has none there, and uses its own. */
function linkRule(link: StoredLink, { erasure }: ErasedKey): ErasureRule {
  const name = linkName(link, erasure.table);
  if (Object.hasOwn(erasure.rules, name)) return erasure.rules[name] as ErasureRule;
  return link.isDropped ? withLastHold(ruleForToday(link.rule), erasure.rules) : ruleForToday(link.rule);
}

/** Whether a link holds keys that the key map knows. Any other leads to rows that must be found first. */
export function holdsKnownKeys({ parent }: ScopedLink, links: readonly ScopedLink[]): boolean {
  const own = links.find(({ stored, table }) => stored.isSubject && table === parent?.table);
  return !parent || parent.columns.join('\0') === own?.columns.join('\0');
}

export async function openLinked(
  tx: SqlTransaction,
  links: readonly ScopedLink[],
): Promise<Map<string, OpenTable>> {
  const tables = new Map<string, OpenTable>();
  for (const table of new Set(links.map((link) => link.table))) {
    const needed = links.flatMap((link) => [
      ...(link.table === table ? link.columns : []),
      ...(link.parent?.table === table ? link.parent.columns : []),
    ]);
    tables.set(table, await openTrackedOrDropped(tx, table, [...new Set(needed)]));
  }
  for (const { table, columns, parent, stored } of links) {
    if (!stored.formerColumns || (parent && hasHadOtherKey(tables.get(parent.table) as OpenTable))) continue;
    tables.set(table, withFormerColumns(tables.get(table) as OpenTable, columns, stored.formerColumns));
  }
  return tables;
}

/**
 * Finds the rows of linked tables that the ledger gives to erased people. With `lock`, writers are kept out first, if
 * there is anything to seek. A tracked row has no business time, so a historised key counts if the subject has ever
 * owned it.
 */
export async function findErasedRows(
  tx: SqlTransaction,
  links: readonly ScopedLink[],
  keysOf: (table: string) => KeysToSearch,
  { lock }: { readonly lock: boolean },
): Promise<LinkedRows<ErasedOwner>> {
  const starts = links.filter(
    (link) => holdsKnownKeys(link, links) && keysOf(link.stored.subject).length > 0,
  );
  const tables = await openLinked(tx, starts.length > 0 ? links : []);
  const own = links.find(({ stored }) => stored.isSubject);
  const subjects = own && tables.get(own.table);
  const fit = own && subjects && (await pseudonymFitter(tx, subjects, own.columns));

  const given = new Map<RowLink, OwnedKey<ErasedOwner>[]>();
  for (const link of starts) {
    const { stored, table, columns } = link;
    const wanted = keysOf(stored.subject);
    const keys =
      wanted === 'all'
        ? (await ownersIn(tx, tables.get(table) as OpenTable, columns)).map(encodeFields)
        : wanted;
    const isOfSubjects = stored.subject === own?.stored.subject;
    const found = [...(await findEntries(tx, storageOf(tx).ledger, stored.subject, keys))].map(
      ([key, entries]) => ownedKey(stored, decodeFields(key), entries, isOfSubjects ? fit : undefined),
    );
    const mayBeReused = wanted === 'all' && isOfSubjects && subjects && found.length > 0;
    given.set(link, mayBeReused ? await withoutReused(tx, subjects, own.columns, found) : found);
  }
  const linked = { tables, links, given };
  if (![...given.values()].some(({ length }) => length > 0)) return { ...linked, rows: [] };
  if (lock) lockTracked(tx, [...tables.keys()]);
  await followKeyChanges(tx, tables, links, given);
  return { ...linked, rows: await followLinks(tx, linked) };
}

/** Of a key's entries the last one counts that no hold stops, which is also the one that gives its pseudonym. */
function ownedKey(
  link: StoredLink,
  key: Values,
  entries: readonly ErasedKey[],
  fit: ((key: Values, pseudonym: Values) => Values) | undefined,
): OwnedKey<ErasedOwner> {
  const sorted = entries.toSorted((left, right) => Number(isSubject(left)) - Number(isSubject(right)));
  const erased = (sorted.findLast((entry) => !linkRule(link, entry).holdUntil) ?? sorted.at(-1)) as ErasedKey;
  const pseudonym = erased.pseudonym === undefined ? key : decodeFields(erased.pseudonym);
  const rules = new Map<RowLink, ErasureRule>();
  const owner: ErasedOwner = {
    erased,
    replaced: new Map(
      key.flatMap((part, index) => (part === pseudonym[index] ? [] : [[part, pseudonym[index] ?? null]])),
    ),
    ruleOf(each) {
      if (!rules.has(each)) rules.set(each, linkRule((each as ScopedLink).stored, erased));
      return rules.get(each) as ErasureRule;
    },
  };
  return { key, owner, pseudonym: fit?.(key, pseudonym) ?? pseudonym, isSubject: isSubject(erased) };
}

/** The application may have given an erased key, such as a user name, to a new person. Only `erase` takes them. */
async function withoutReused(
  tx: SqlTransaction,
  subjects: OpenTable,
  columns: readonly string[],
  found: readonly OwnedKey<ErasedOwner>[],
): Promise<OwnedKey<ErasedOwner>[]> {
  const instants = found.map(({ owner }) => owner.erased.erasure.at);
  const reused = await insertedAfter(tx, subjects, { columns, keys: found.map(({ key }) => key) }, instants);
  return found.filter((_, index) => !reused.has(index));
}
