import { type StoredTable, storedTables } from '@red/historisation';
import {
  keptWarnings,
  type StoredMart,
  securedTable,
  storedMarts,
  weakenings,
} from '@red/historisation/internal';
import { type Access, explainAccess, listGrants } from '@red/security-views';
import { martWeakenings } from '@red/security-views/internal';
import type { Reconciliation } from './planned-change.js';

/** The protection that a table or a mart has lost. */
export interface Loss extends Pick<Access, 'kind' | 'name'> {
  readonly lost: readonly { readonly protection: string; readonly column?: string | undefined }[];
}

/** Compares tables and marts with what they were before, and notes the protection that stays against the definition. */
export async function findLosses(
  { db, warehouse, note }: Reconciliation,
  tablesBefore: readonly StoredTable[],
  martsBefore: readonly StoredMart[],
): Promise<Loss[]> {
  const tables = await storedTables(db);
  const marts = db.kind === 'memory' ? [] : await db.transaction(storedMarts);
  const losses: Loss[] = [];
  for (const table of tables) {
    const { name } = table;
    const before = tablesBefore.find((each) => each.name === name);
    const defined = warehouse.tables.find((each) => each.name === name);
    for (const { message } of defined ? keptWarnings(table, defined) : []) note(message);
    if (!before) continue;
    const lost = weakenings(before, table);
    // A reference is protected as long as its parent's key is, and while there is no parent.
    const parents = [
      ...tablesBefore,
      ...tables.filter((each) => !tablesBefore.some((old) => old.name === each.name)),
    ];
    const guarded = securedTable(before, parents).columns.filter((column) => column.protected);
    const opened = securedTable(table, tables)
      .columns.filter((column) => !column.protected && guarded.some(({ id }) => id === column.id))
      .filter((column) => !lost.some((each) => each.column === column.name))
      .map((column) => ({ protection: `the protection of column "${column.name}"`, column: column.name }));
    losses.push({ kind: 'table', name, lost: [...lost, ...opened] });
  }
  for (const mart of marts) {
    const before = martsBefore.find(({ name }) => name === mart.name);
    if (before) losses.push({ kind: 'mart', name: mart.name, lost: martWeakenings(before, mart) });
  }
  return losses.filter(({ lost }) => lost.length > 0);
}

/** Enters each loss in the plan, with who will see what. Call it once the grants are given. */
export async function reportLosses({ db, step }: Reconciliation, losses: readonly Loss[]): Promise<void> {
  if (losses.length === 0) return;
  const roles = [...new Set((await listGrants(db)).map(({ role }) => role))];
  const accesses = (await explainAccess(db, roles)).filter(({ lapsed }) => !lapsed);
  for (const { kind, name, lost } of losses) {
    const columns = [...new Set(lost.flatMap(({ column }) => column ?? []))];
    const readers = accesses.filter((access) => access.kind === kind && access.name === name);
    const effects = readers.flatMap((access) => describeEffect(access, columns));
    const summary = [
      `Take from ${kind} "${name}" ${lost.map(({ protection }) => protection).join(', ')}`,
      ...(readers.length === 0 ? ['No role has a grant on it'] : effects),
    ].join('. ');
    await step(async () => ({ kind: 'protection', name, action: 'remove', summary }));
  }
}

function describeEffect({ role, rows, columns: sights }: Access, columns: readonly string[]): string {
  const filters = Object.entries(rows).map(
    ([column, values]) => `${column} in (${values.slice(0, 5).join(', ')}${values.length > 5 ? ', …' : ''})`,
  );
  const where = filters.length > 0 ? `rows with ${filters.join(' and ')}` : 'all rows';
  const seen = columns.flatMap((column) => {
    const maskLevel = Object.hasOwn(sights, column) ? sights[column] : 'clear';
    return maskLevel === 'hidden' ? [] : `"${column}"${maskLevel === 'clear' ? '' : ` as ${maskLevel}`}`;
  });
  return `Role "${role}" will see ${seen.length > 0 ? seen.join(', ') : 'no further column'} in ${where}`;
}
