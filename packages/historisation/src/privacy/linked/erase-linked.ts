import { eraseTracked, openTracked, ownedValues, ownersIn, type TrackedErasure } from '@red/audit/internal';
import { encodeFields, type Fragment, type SqlTransaction, type Transaction } from '@red/core';
import { decodeFields } from '@red/core/internal';
import { groupBy } from '../../model/batches.js';
import { isSubject } from '../../model/privacy/ledger-entries.js';
import type { ErasedKey, ErasureRule } from '../../model/records/privacy-records.js';
import { purgeStatistics } from '../../store/postgres/purge-statistics.js';
import { storageOf } from '../../store/storage-of.js';
import { ruleForToday } from '../ledger/erasure-rules.js';
import { findEntries } from '../ledger/find-entries.js';
import { identifiersOfValue, type PersonalIdentifier } from '../text/identifiers.js';
import { linkName, type StoredLink } from './stored-links.js';

/** What an erasure did to the linked tables. */
export interface LinkedErasure {
  readonly tracked: Readonly<Record<string, { readonly rows: number; readonly entries: number }>>;
  /** The tables and history tables that it changed, by the qualified names that marts know. */
  readonly changed: ReadonlyMap<string, Fragment>;
  /** Columns whose statistics could not be replaced. */
  readonly staleColumns: readonly string[];
  /** The personal values that the rows had. */
  readonly identifiers: readonly PersonalIdentifier[];
}

/** The keys of a historised table to search for: these encoded ones, or all that the linked table has. */
type KeysToSearch = readonly string[] | 'all';

/** The rule that an erasure has for a link. A table that was renamed since has none there, and uses its own. */
export function linkRule(link: StoredLink, { erasure }: ErasedKey): ErasureRule {
  const name = linkName(link, erasure.table);
  return Object.hasOwn(erasure.rules, name) ? (erasure.rules[name] as ErasureRule) : ruleForToday(link.rule);
}

/**
 * Pairs each key with each of its ledger entries, a subject's own entry last. A tracked row has no business time, so
 * a key counts if the subject has ever owned it.
 */
export async function erasedOwners(
  tx: SqlTransaction,
  link: StoredLink,
  keys: KeysToSearch,
): Promise<[key: string, erased: ErasedKey][]> {
  const searched =
    keys === 'all'
      ? (await ownersIn(tx, await openTracked(tx, link.table, link.columns), link.columns)).map(encodeFields)
      : keys;
  const found = await findEntries(tx, storageOf(tx).ledger, link.subject, searched);
  return [...found].flatMap(([key, entries]) =>
    entries
      .toSorted((left, right) => Number(isSubject(left)) - Number(isSubject(right)))
      .map((entry): [string, ErasedKey] => [key, entry]),
  );
}

/** Applies the ledger to the rows of linked tables and to their history. */
export async function eraseLinked(
  tx: Transaction,
  links: readonly StoredLink[],
  keysOf: (table: string) => KeysToSearch,
): Promise<LinkedErasure> {
  const tracked = Object.fromEntries(links.map(({ table }) => [table, { rows: 0, entries: 0 }]));
  const changed = new Map<string, Fragment>();
  const staleColumns: string[] = [];
  if (tx.kind === 'memory') return { tracked, changed, staleColumns, identifiers: [] };

  const { rounds, identifiers } = await planRounds(tx, links, keysOf);
  for (const erasures of rounds) {
    for (const [index, { rows, entries }] of (await eraseTracked(tx, erasures)).entries()) {
      const { open } = erasures[index] as TrackedErasure;
      const sum = tracked[open.relation.label] as { rows: number; entries: number };
      sum.rows += rows;
      sum.entries += entries;
      if (rows + entries === 0) continue;
      changed.set(`${open.relation.schema}.${open.relation.name}`, open.table);
      if (open.history) changed.set(`${tx.db.schema('history')}.${open.tracked.historyName}`, open.history);
    }
  }
  for (const relation of changed.values()) staleColumns.push(...(await purgeStatistics(tx, relation)));
  return { tracked, changed, staleColumns, identifiers };
}

/**
 * A round is one statement over several tables, so that foreign keys between them hold. It can change a table in one
 * way only, so keys that were erased under different rules go into different rounds.
 */
async function planRounds(
  tx: SqlTransaction,
  links: readonly StoredLink[],
  keysOf: (table: string) => KeysToSearch,
): Promise<{ rounds: Iterable<TrackedErasure[]>; identifiers: PersonalIdentifier[] }> {
  const rounds = new Map<string, TrackedErasure[]>();
  const ruleText = (erased: ErasedKey): string => JSON.stringify(links.map((each) => linkRule(each, erased)));
  const identifiers: PersonalIdentifier[] = [];
  for (const link of links) {
    const personal = [...link.personal, ...link.undeclared];
    const owners = await erasedOwners(tx, link, keysOf(link.subject));
    const due = owners.filter(([, erased]) => !linkRule(link, erased).holdUntil);
    // The map keeps the last entry of each key, which is also the one that gives its pseudonym.
    const groups = groupBy([...new Map(due)], ([, erased]) => `${isSubject(erased)} ${ruleText(erased)}`);
    for (const group of groups.values()) {
      const erased = group[0]?.[1] as ErasedKey;
      const { action, replace = {} } = linkRule(link, erased);
      const erasure = {
        open: await openTracked(tx, link.table, [...link.columns, ...link.personal]),
        columns: link.columns,
        keys: group.map(([key]) => decodeFields(key)),
        pseudonyms: group.map(([key, { pseudonym = key }]) => decodeFields(pseudonym)),
        keepsReference: !isSubject(erased),
        action,
        blanks: new Map([...personal.map((name) => [name, null] as const), ...Object.entries(replace)]),
      };
      for (const text of await ownedValues(tx, erasure.open, erasure, action === 'detach' ? [] : personal))
        identifiers.push(...identifiersOfValue(text));
      let round = ruleText(erased);
      while (rounds.get(round)?.some(({ open }) => open.relation.label === link.table)) round += ' again';
      rounds.set(round, [...(rounds.get(round) ?? []), erasure]);
    }
  }
  return { rounds: rounds.values(), identifiers };
}
