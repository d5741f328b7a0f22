import { eraseTracked, openTracked, ownedValues, ownersIn, type TrackedErasure } from '@red/audit/lifecycle';
import { decodeFields, encodeFields, type Fragment, type SqlTransaction } from '@red/core';
import {
  type ErasedKey,
  type ErasureRule,
  groupBy,
  isLongEnough,
  isSubject,
  linesOfKeys,
  type PersonalIdentifier,
  purgeStatistics,
  ruleForToday,
  storageOf,
} from '@red/historisation/lifecycle';
import { linkName, type StoredLink } from '../settings/stored-links.js';
import type { Outcome } from './receipt.js';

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
  const found = await linesOfKeys(tx, storageOf(tx).ledger, link.subject, held);
  return [...found].flatMap(([key, lines]) =>
    lines
      .toSorted((left, right) => Number(isSubject(left)) - Number(isSubject(right)))
      .map((line): [string, ErasedKey] => [key, line]),
  );
}

export interface LinkedOutcome extends Pick<Outcome, 'tracked'> {
  readonly relations: readonly Fragment[];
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
        if (isLongEnough(text) && !/^(?:true|false)$/.test(text)) identifiers.push({ text, nouns: [] });
      let round = ruleText(erased);
      while (rounds.get(round)?.some(({ open }) => open.relation.label === link.table)) round += ' again';
      rounds.set(round, [...(rounds.get(round) ?? []), erasure]);
    }
  }

  const tracked = Object.fromEntries(links.map(({ table }) => [table, { rows: 0, entries: 0 }]));
  const changed = new Map<string, Fragment[]>();
  for (const erasures of rounds.values()) {
    for (const [index, { rows, entries }] of (await eraseTracked(tx, erasures)).entries()) {
      const { relation, table, history } = (erasures[index] as TrackedErasure).open;
      const sum = tracked[relation.label] as { rows: number; entries: number };
      sum.rows += rows;
      sum.entries += entries;
      if (rows + entries > 0) changed.set(relation.label, history ? [table, history] : [table]);
    }
  }
  const relations = [...changed.values()].flat();
  const stale: string[] = [];
  for (const relation of relations) stale.push(...(await purgeStatistics(tx, relation)));
  return { tracked, relations, stale, identifiers };
}
