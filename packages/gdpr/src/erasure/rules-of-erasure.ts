import { openTracked } from '@red/audit/internal';
import { RedError, type Transaction } from '@red/core';
import type { StoredTable } from '@red/historisation';
import { type ErasureRule, linkName, linksTo, ruleForToday, storageOf } from '@red/historisation/internal';
import { checkRule, type PartialRule, type Rule } from '../settings/erasure-rules.js';
import { checkLinkRule } from '../settings/link-table.js';

/** The ledger keeps the rules as they were, so that later loads treat a subject's rows as the erasure did. */
export async function rulesFor(
  tx: Transaction,
  tables: readonly StoredTable[],
  given: Readonly<Record<string, Rule>>,
): Promise<Record<string, ErasureRule>> {
  const defined = await storageOf(tx).ledger.rules();
  const overrides = new Map(Object.entries(given));
  const rules = new Map<string, PartialRule>();
  for (const table of tables) {
    const action = table === tables[0] ? 'delete' : 'anonymise';
    rules.set(table.name, {
      action,
      ...defined.get(table.name),
      ...checkRule(table, overrides.get(table.name) ?? {}),
    });
  }
  const links = await linksTo(tx, tables);
  for (const link of links) {
    const rule = overrides.get(link.table);
    const checked =
      rule &&
      tx.kind === 'postgres' &&
      (await checkLinkRule(tx, await openTracked(tx, link.table), link, { ...link.rule, ...rule }));
    rules.set(linkName(link, tables[0]?.name as string), checked || link.rule);
  }

  const strangers = [...overrides.keys()].filter(
    (name) => !rules.has(name) && !links.some(({ table }) => table === name),
  );
  if (strangers.length > 0 || rules.get(tables[0]?.name ?? '')?.action === 'detach') {
    const problem =
      strangers.length > 0
        ? `does not reach ${strangers.join(', ')}`
        : "cannot detach the subjects' own rows";
    throw new RedError('INVALID_OPTIONS', `The erasure ${problem}. Nothing was changed.`);
  }
  return Object.fromEntries([...rules].map(([name, rule]) => [name, ruleForToday(rule)]));
}
