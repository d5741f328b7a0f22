import type { Transaction } from '@red/core';
import { tableAndDescendants } from '../../model/privacy/subject-links.js';
import type { ErasureRule } from '../../model/records/privacy-records.js';
import { storageOf } from '../../store/storage-of.js';

/** True while a legal hold lasts. It ends at the start of its day, in UTC. */
export function holdsToday(holdUntil: string | undefined): boolean {
  return holdUntil !== undefined && holdUntil > new Date().toISOString().slice(0, 10);
}

/** A rule as an erasure keeps it: with an action, and without a hold that has ended. */
export function ruleForToday(rule: Partial<ErasureRule>): ErasureRule {
  const { action = 'anonymise', holdUntil, ...rest } = rule;
  return { action, ...rest, ...(holdsToday(holdUntil) && { holdUntil }) };
}

/**
 * Adds missing rules to earlier erasures. An erasure keeps the rules that it was made with, but a table that is
 * connected to its subjects later brings its own rule. `linked` has the rules of linked tables.
 */
export async function adoptRules(
  tx: Transaction,
  linked: readonly { readonly table: string; readonly subject: string; readonly rule: ErasureRule }[] = [],
): Promise<void> {
  const { ledger, catalog } = storageOf(tx);
  const [rules, definitions] = await Promise.all([ledger.rules(), catalog.definitions()]);
  // A parent may be a tracked table, which has no definition.
  const named = definitions.flatMap(({ name, references }) => [
    name,
    ...references.map(({ table }) => table),
  ]);
  const roots = [...named, ...linked.map(({ subject }) => subject)];
  for (const root of new Set(roots)) {
    const added = [
      ...tableAndDescendants(root, definitions).map(({ name }) => ({ table: name, rule: rules.get(name) })),
      ...linked.filter(({ subject }) => subject === root),
    ].flatMap(({ table, rule }) => (rule ? [[table, ruleForToday(rule)]] : []));
    if (added.length > 0) ledger.addRules(root, Object.fromEntries(added));
  }
}
