import type { Remedy, Transaction } from '@red/core';
import { advise } from '@red/core/internal';
import { type ErasureResult, type ErasureScope, isPersonal, storedLinks } from '@red/historisation/internal';

/** What an erasure did, and what is left to do. It has counts and names of tables, but no personal data. */
export interface Outcome extends Omit<ErasureResult, 'staleColumns'> {
  /** The personal columns of tables that no reference or link connects to the subject. They were not searched. */
  readonly unconnected: Readonly<Record<string, readonly string[]>>;
  /** What it takes to remove the last traces from the database's files. None in memory. */
  readonly nextSteps: readonly string[];
  /** What those steps advise. */
  readonly remedies: readonly Remedy[];
  /** Where the data may still be, outside the warehouse. */
  readonly beyondReach: readonly string[];
}

/** The result of `erase`. It has no personal data, so it can be kept as proof. */
export interface Receipt extends Outcome {
  /** The erasure's id in the ledger. */
  readonly id: string;
  /** Its run in the run log. A preview has none. */
  readonly run: number | undefined;
  readonly preview: boolean;
  readonly at: string;
  readonly table: string;
  /** The number of erased keys, fused ones included. */
  readonly subjects: number;
  /** How many of them were never loaded, and are only kept out of later loads. */
  readonly unknown: number;
  /** The day until which each table under a legal hold keeps its rows. */
  readonly holds: Readonly<Record<string, string>>;
}

const beyondReach: readonly string[] = [
  'source files and source systems',
  'backups and dumps; apply the exported ledger after a restore',
  "the write-ahead log, its archives, and the server's own logs",
  'copies that readers have made, and tables that are neither historised nor linked',
];

export async function outcomeOf(
  tx: Transaction,
  scope: ErasureScope,
  result: ErasureResult,
): Promise<Outcome> {
  const { staleColumns, domains, ...counts } = result;
  const nextSteps = staleColumns.map(
    (column) => `Run ANALYZE on the table of ${column} once it has rows, to replace its planner statistics.`,
  );
  const remedies: Remedy[] = tx.kind === 'postgres' ? [{ kind: 'rewriteFiles' }] : [];
  nextSteps.push(...remedies.map((remedy) => advise`${remedy}`.message));
  const unconnected = await unconnectedTables(tx, scope);
  return { ...counts, nextSteps, remedies, domains, unconnected, beyondReach };
}

/** The personal columns outside the scope, by table. They may lack a reference that somebody forgot to declare. */
async function unconnectedTables(
  tx: Transaction,
  { tables, definitions }: ErasureScope,
): Promise<Outcome['unconnected']> {
  const inScope = new Set(tables.map(({ name }) => name));
  const found = new Map<string, string[]>();
  for (const { name, columns } of definitions) {
    const personal = columns.filter(isPersonal).map((column) => column.name);
    if (!inScope.has(name)) found.set(name, personal);
  }
  const links = await storedLinks(tx);
  for (const { table, personal, undeclared } of links) {
    if (links.some((link) => link.table === table && inScope.has(link.subject))) continue;
    found.set(table, [...new Set([...(found.get(table) ?? []), ...personal, ...undeclared])]);
  }
  return Object.fromEntries([...found].filter(([, columns]) => columns.length > 0));
}
