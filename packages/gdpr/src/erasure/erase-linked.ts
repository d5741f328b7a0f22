import { eraseTracked, openTracked, ownersIn, type TrackedErasure } from '@red/audit/lifecycle';
import { decodeFields, encodeFields, type Fragment, type SqlTransaction } from '@red/core';
import { type ErasedKey, type ErasureRule, findErased, ruleForToday } from '@red/historisation/lifecycle';
import type { StoredLink } from '../settings/stored-links.js';
import type { Outcome } from './receipt.js';
import { renewStatistics } from './renew-statistics.js';

/** A table that was renamed after an erasure has no rule in it, and gets its own. */
export function linkRule({ table, rule }: StoredLink, { erasure }: ErasedKey): ErasureRule {
  return Object.hasOwn(erasure.rules, table) ? (erasure.rules[table] as ErasureRule) : ruleForToday(rule);
}

/** The erased subjects whose keys a linked table holds: among `keys` or, unset, among all that it has. */
export async function erasedOwners(
  tx: SqlTransaction,
  link: StoredLink,
  keys?: readonly string[],
): Promise<[key: string, erased: ErasedKey][]> {
  const held =
    keys ??
    (await ownersIn(tx, await openTracked(tx, link.table, link.columns), link.columns)).map(encodeFields);
  return [...(await findErased(tx, link.subject, held))];
}

export interface LinkedOutcome extends Pick<Outcome, 'tracked'> {
  readonly relations: readonly Fragment[];
  /** Columns whose statistics could not be cleared. */
  readonly stale: readonly string[];
}

export async function eraseLinked(
  tx: SqlTransaction,
  links: readonly StoredLink[],
  keys: readonly string[] | undefined,
): Promise<LinkedOutcome> {
  // Erasures of different days may have different rules, and one statement can change a table in one way only.
  const rounds = new Map<string, TrackedErasure[]>();
  for (const link of links) {
    const owners = (await erasedOwners(tx, link, keys)).filter(
      ([, erased]) => !linkRule(link, erased).holdUntil,
    );
    const ruleText = (erased: ErasedKey): string =>
      JSON.stringify(links.map((each) => linkRule(each, erased)));
    for (const text of new Set(owners.map(([, erased]) => ruleText(erased)))) {
      const alike = owners.filter(([, erased]) => ruleText(erased) === text);
      const { action, replace = {} } = linkRule(link, alike[0]?.[1] as ErasedKey);
      const blanks = new Map<string, string | null>([
        ...link.personal.map((name) => [name, null] as const),
        ...Object.entries(replace),
      ]);
      const erasure = {
        open: await openTracked(tx, link.table, [...link.columns, ...link.personal]),
        columns: link.columns,
        keys: alike.map(([key]) => decodeFields(key)),
        pseudonyms: alike.map(([, { pseudonym }]) => decodeFields(pseudonym as string)),
        action,
        blanks,
      };
      rounds.set(text, [...(rounds.get(text) ?? []), erasure]);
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
  for (const relation of relations) stale.push(...(await renewStatistics(tx, relation)));
  return { tracked, relations, stale };
}
