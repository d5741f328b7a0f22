import { type ColumnRules, columnRules } from '@red/audit/internal';
import { RedError, type SqlTransaction, type Transaction } from '@red/core';
import { advise, remedy } from '@red/core/internal';
import { type ErasureRule, linkName, readLinksBelow, type StoredLink } from '@red/historisation/internal';

/** Whether a column can hold any text or document. */
export function isFreeText({ category, base, isKey }: ColumnRules): boolean {
  return (
    !isKey &&
    (category === 'S' || ['json', 'jsonb', 'xml', 'bytea', 'inet', '_text', '_varchar'].includes(base))
  );
}

/**
 * The columns that were added after a table was linked, and that only the user can judge. Optional free text simply
 * counts as personal. But erasing an amount or a status would falsify a row that stays, and leaving a birthday would leak it.
 */
export async function unclearColumns(
  tx: SqlTransaction,
  { table, undeclared, isSubject, rule }: StoredLink,
): Promise<string[]> {
  const unnamed = undeclared.filter((name) => !Object.hasOwn(rule.replace ?? {}, name));
  // Under `delete`, a linked row that refers to nobody is anonymised. A person's own row never is.
  if (unnamed.length === 0 || rule.action === 'detach' || (isSubject && rule.action === 'delete')) return [];
  return (await columnRules(tx, table))
    .filter((column) => !isFreeText(column) || column.required || column.isConstrained)
    .flatMap(({ name }) => (unnamed.includes(name) ? name : []));
}

export function unclearProblem(columns: readonly string[]): string {
  const names = columns.map((name) => JSON.stringify(name)).join(', ');
  return `it has new columns that may or may not be personal (${names})`;
}

/** Refuses to erase below `root` while a linked table has such columns. `rules` are the erasure's, by link. */
export async function refuseUnclearColumns(
  tx: Transaction,
  root: string,
  rules: Readonly<Record<string, ErasureRule>> = {},
): Promise<void> {
  if (tx.kind === 'memory') return;
  for (const { table, stored } of await readLinksBelow(tx, root)) {
    // Nothing can be declared for a dropped table, and it has no present rows to falsify.
    if (stored.isDropped) continue;
    const columns = await unclearColumns(tx, {
      ...stored,
      rule: rules[linkName(stored, root)] ?? stored.rule,
    });
    if (columns.length === 0) continue;
    const call = stored.isSubject ? remedy.call('defineSubject') : remedy.call('linkTable');
    const message = advise`${table} cannot be erased from: ${unclearProblem(columns)}. Nothing was erased. With ${call}, name each in \`personal\` or in \`notPersonal\`.`;
    throw new RedError('ERASURE_BLOCKED', message, { details: { table, columns } });
  }
}
