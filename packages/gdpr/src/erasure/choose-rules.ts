import { openTracked } from '@red/audit/internal';
import type { Transaction } from '@red/core';
import { invalidOptions } from '@red/core/internal';
import {
  type ErasureRule,
  type ErasureScope,
  linkName,
  readLinksBelow,
  ruleForToday,
  storageOf,
  withLastHold,
} from '@red/historisation/internal';
import { refuseUnclearColumns } from '../settings/added-columns.js';
import { checkRule, type PartialRule, type Rule } from '../settings/erasure-rules.js';
import { checkLinkRule } from '../settings/link-rule.js';

/**
 * The rule of each table and link for a new erasure: the caller's, else the table's own, else the default. The ledger
 * keeps them, so that later loads treat the subject's rows as the erasure did.
 */
export async function chooseRules(
  tx: Transaction,
  tables: ErasureScope['tables'],
  given: Readonly<Record<string, Rule>>,
): Promise<Record<string, ErasureRule>> {
  const defined = await storageOf(tx).ledger.rules();
  const overrides = new Map(Object.entries(given));
  const rules = new Map<string, PartialRule>();
  for (const table of tables) {
    if (table.isTracked) {
      // The ledger thereby notes that the erasure passes through this table.
      rules.set(table.name, { action: 'anonymise' });
      continue;
    }
    const action = table === tables[0] ? 'delete' : 'anonymise';
    const override = checkRule(table, overrides.get(table.name) ?? {});
    rules.set(table.name, { action, ...defined.get(table.name), ...override });
  }
  const links = (await readLinksBelow(tx, tables[0].name)).map(({ stored }) => stored);
  for (const link of links) {
    // A rule for a table is about the person's own rows, not about those that only name them as an approver.
    const isAside =
      link.rule.action === 'detach' &&
      links.some(({ table, rule }) => table === link.table && rule.action !== 'detach');
    const rule = isAside ? undefined : overrides.get(link.table);
    const stated = Object.fromEntries(Object.entries(rule ?? {}).filter(([, value]) => value !== undefined));
    const checked =
      rule &&
      tx.kind === 'postgres' &&
      (await checkLinkRule(tx, await openTracked(tx, link.table), link, { ...link.rule, ...stated }));
    rules.set(linkName(link, tables[0].name), checked || link.rule);
  }

  const unknown = [...overrides.keys()].filter(
    (name) => !rules.has(name) && !links.some(({ table }) => table === name),
  );
  if (unknown.length > 0) throw invalidOptions(`The erasure does not reach ${unknown.join(', ')}`);
  if (rules.get(tables[0].name)?.action === 'detach')
    throw invalidOptions("The erasure cannot detach the subjects' own rows");
  const chosen = Object.fromEntries([...rules].map(([name, rule]) => [name, ruleForToday(rule)]));
  for (const name of links.flatMap((link) => (link.isDropped ? linkName(link, tables[0].name) : [])))
    chosen[name] = withLastHold(chosen[name] as ErasureRule, chosen);
  await refuseUnclearColumns(tx, tables[0].name, chosen);
  return chosen;
}
