import { type StoredTable, storedTables } from '@red/historisation';
import { keptWarnings, type StoredMart, securedTable, weakenings } from '@red/historisation/internal';
import { type Access, explainAccess, listGrants } from '@red/security-views';
import { martWeakenings } from '@red/security-views/internal';
import { readMarts } from '../storage/read-marts.js';
import { describeRows } from './apply-grants.js';
import type { ApplyContext } from './planned-change.js';

/** The protection that a table or a mart has lost. */
export interface Loss extends Pick<Access, 'kind' | 'name'> {
  readonly lost: readonly { readonly protection: string; readonly column?: string | undefined }[];
}

/** Compares tables and marts with their earlier state. Also notes protection that was kept against the definition. */
export async function findLosses(
  { db, warehouse, note }: ApplyContext,
  tablesBefore: readonly StoredTable[],
  martsBefore: readonly StoredMart[],
): Promise<Loss[]> {
  const tables = await storedTables(db);
  const losses: Loss[] = [];
  for (const table of tables) {
    const { name } = table;
    const before = tablesBefore.find((each) => each.name === name);
    const defined = warehouse.tables.find((each) => each.name === name);
    if (defined) keptWarnings(table, defined).forEach(note);
    if (!before) continue;
    const lost = weakenings(before, table);
    // A reference column is protected while its parent's key is protected, and while the parent does not exist.
    const parents = [
      ...tablesBefore,
      ...tables.filter((each) => !tablesBefore.some((old) => old.name === each.name)),
    ];
    const wasProtected = securedTable(before, parents).columns.filter((column) => column.protected);
    const unprotected = securedTable(table, tables)
      .columns.filter((column) => !column.protected && wasProtected.some(({ id }) => id === column.id))
      .filter((column) => !lost.some((each) => each.column === column.name))
      .map((column) => ({ protection: `the protection of column "${column.name}"`, column: column.name }));
    losses.push({ kind: 'table', name, lost: [...lost, ...unprotected] });
  }
  for (const mart of await readMarts(db)) {
    const before = martsBefore.find(({ name }) => name === mart.name);
    if (before) losses.push({ kind: 'mart', name: mart.name, lost: martWeakenings(before, mart) });
  }
  return losses.filter(({ lost }) => lost.length > 0);
}

/** Adds each loss to the plan, and says which role will see what. Call it after the grants are given. */
export async function reportLosses({ db, step }: ApplyContext, losses: readonly Loss[]): Promise<void> {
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

function describeEffect({ role, rows, columns: maskLevels }: Access, columns: readonly string[]): string {
  const seen = columns.flatMap((column) => {
    const maskLevel = Object.hasOwn(maskLevels, column) ? maskLevels[column] : 'clear';
    return maskLevel === 'hidden' ? [] : `"${column}"${maskLevel === 'clear' ? '' : ` as ${maskLevel}`}`;
  });
  return `Role "${role}" will see ${seen.length > 0 ? seen.join(', ') : 'no further column'} in ${describeRows(rows)}`;
}
