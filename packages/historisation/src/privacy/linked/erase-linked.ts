import {
  auditFormat,
  eraseTracked,
  openTracked,
  ownedValues,
  ownersIn,
  type TrackedErasure,
} from '@red/audit/internal';
import { encodeFields, type Fragment, migrate, type SqlTransaction, sql } from '@red/core';
import { decodeFields, joinTransaction, withLiterals } from '@red/core/internal';
import { isErasedName } from '@red/surrogate-keys/internal';
import { groupBy } from '../../model/batches.js';
import { isSubject } from '../../model/privacy/ledger-entries.js';
import type { ErasedKey, ErasureRule } from '../../model/records/privacy-records.js';
import { purgeStatistics } from '../../store/postgres/purge-statistics.js';
import { storageOf } from '../../store/storage-of.js';
import type { ErasedTable } from '../erasure/erase-history.js';
import { ruleForToday } from '../ledger/erasure-rules.js';
import { findEntries } from '../ledger/find-entries.js';
import { identifiersOfValue, type PersonalIdentifier } from '../text/identifiers.js';
import { linkName, type StoredLink, storedLinks } from './stored-links.js';

/** A table that was renamed after an erasure has no rule in it, and gets its own. */
export function linkRule(link: StoredLink, { erasure }: ErasedKey): ErasureRule {
  const name = linkName(link, erasure.table);
  return Object.hasOwn(erasure.rules, name) ? (erasure.rules[name] as ErasureRule) : ruleForToday(link.rule);
}

/**
 * The keys in a linked table that are an erased subject's, with a line for each such subject: among `keys` or, unset,
 * among all that it has. A tracked row has no business time, so a key that has ever been the subject's counts.
 */
export async function erasedOwners(
  tx: SqlTransaction,
  link: StoredLink,
  keys?: readonly string[],
): Promise<[key: string, erased: ErasedKey][]> {
  const held =
    keys ??
    (await ownersIn(tx, await openTracked(tx, link.table, link.columns), link.columns)).map(encodeFields);
  const found = await findEntries(tx, storageOf(tx).ledger, link.subject, held);
  return [...found].flatMap(([key, lines]) =>
    lines
      .toSorted((left, right) => Number(isSubject(left)) - Number(isSubject(right)))
      .map((line): [string, ErasedKey] => [key, line]),
  );
}

export interface LinkedOutcome {
  readonly tracked: Readonly<Record<string, { readonly rows: number; readonly entries: number }>>;
  readonly relations: readonly Fragment[];
  /** The same by their qualified names, as marts know them. */
  readonly changed: readonly string[];
  /** Columns whose statistics could not be cleared. */
  readonly stale: readonly string[];
  /** The personal values that the rows had. */
  readonly identifiers: readonly PersonalIdentifier[];
}

/** `keysOf` gives the keys of a historised table that may be erased ones, or nothing to search for all. */
export async function eraseLinked(
  tx: SqlTransaction,
  links: readonly StoredLink[],
  keysOf: (table: string) => readonly string[] | undefined,
): Promise<LinkedOutcome> {
  // Erasures of different days may have different rules, and one statement can change a table in one way only.
  const rounds = new Map<string, TrackedErasure[]>();
  const ruleText = (erased: ErasedKey): string => JSON.stringify(links.map((each) => linkRule(each, erased)));
  const identifiers: PersonalIdentifier[] = [];
  for (const link of links) {
    const due = (await erasedOwners(tx, link, keysOf(link.subject))).filter(
      ([, erased]) => !linkRule(link, erased).holdUntil,
    );
    // Of a key's lines the last counts, as it does for its pseudonym.
    const groups = groupBy([...new Map(due)], ([, erased]) => `${isSubject(erased)} ${ruleText(erased)}`);
    for (const alike of groups.values()) {
      const erased = alike[0]?.[1] as ErasedKey;
      const { action, replace = {} } = linkRule(link, erased);
      const blanks = new Map<string, string | null>([
        ...[...link.personal, ...link.undeclared].map((name) => [name, null] as const),
        ...Object.entries(replace),
      ]);
      const erasure = {
        open: await openTracked(tx, link.table, [...link.columns, ...link.personal]),
        columns: link.columns,
        keys: alike.map(([key]) => decodeFields(key)),
        pseudonyms: alike.map(([key, { pseudonym = key }]) => decodeFields(pseudonym)),
        keepsReference: !isSubject(erased),
        action,
        blanks,
      };
      const personal = action === 'detach' ? [] : [...link.personal, ...link.undeclared];
      for (const text of await ownedValues(tx, erasure.open, erasure, personal))
        identifiers.push(...identifiersOfValue(text));
      let round = ruleText(erased);
      while (rounds.get(round)?.some(({ open }) => open.relation.label === link.table)) round += ' again';
      rounds.set(round, [...(rounds.get(round) ?? []), erasure]);
    }
  }

  const tracked = Object.fromEntries(links.map(({ table }) => [table, { rows: 0, entries: 0 }]));
  const changed = new Map<string, Fragment>();
  for (const erasures of rounds.values()) {
    for (const [index, { rows, entries }] of (await eraseTracked(tx, erasures)).entries()) {
      const {
        relation,
        table,
        history,
        tracked: { historyName },
      } = (erasures[index] as TrackedErasure).open;
      const sum = tracked[relation.label] as { rows: number; entries: number };
      sum.rows += rows;
      sum.entries += entries;
      if (rows + entries === 0) continue;
      changed.set(`${relation.schema}.${relation.name}`, table);
      if (history) changed.set(`${tx.db.schema('history')}.${historyName}`, history);
    }
  }
  const relations = [...changed.values()];
  const stale: string[] = [];
  for (const relation of relations) stale.push(...(await purgeStatistics(tx, relation)));
  return { tracked, relations, changed: [...changed.keys()], stale, identifiers };
}

/** The keys that a sweep found in a table. Nothing where one was renamed earlier, and only its digest is left. */
export function keysSwept(
  erasedTables: readonly ErasedTable[],
  table: string,
): readonly string[] | undefined {
  const names = erasedTables.find((each) => each.table === table)?.names;
  return names?.some(isErasedName) ? undefined : names;
}

/**
 * After a run has shown that keys are an erased subject's: erases the linked rows that refer to them. Only a table's
 * owner can do that, so another role leaves it to the next `applyRetention`.
 */
export async function eraseLinkedTo(
  tx: SqlTransaction,
  erasedTables: readonly ErasedTable[],
): Promise<LinkedOutcome | undefined> {
  const links = tx.db.name('adm', 'subject_link');
  const isOwned = (relation: Fragment): Fragment =>
    sql`exists (select from pg_class where oid = ${relation} and pg_has_role(relowner, 'usage'))`;
  if ((await tx.query(sql`select where ${isOwned(sql`to_regclass(${withLiterals(links)})`)}`)).length === 0)
    return undefined;
  const tables = erasedTables.filter(({ names }) => names.length > 0).map(({ table }) => table);
  const owned = await tx.query(sql`
    select relation, subject from ${links} where subject = any(${tables}::text[]) and ${isOwned(sql`relation`)}`);
  if (owned.length === 0) return undefined;
  await migrate(joinTransaction(tx), auditFormat);
  const due = (await storedLinks(tx)).filter((link) =>
    owned.some(({ relation, subject }) => relation === link.table && subject === link.subject),
  );
  return eraseLinked(tx, due, (table) => keysSwept(erasedTables, table));
}
