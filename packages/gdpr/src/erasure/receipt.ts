import { foreignKeysTo } from '@red/audit/internal';
import type { Remedy, Transaction } from '@red/core';
import { advise } from '@red/core/internal';
import {
  type ErasureResult,
  type ErasureScope,
  isPersonal,
  linksBelow,
  type ScopedLink,
  type StoredLink,
  storedLinks,
} from '@red/historisation/internal';

/** What an erasure did, and what is left to do. It has counts and names of tables, but no personal data. */
export interface Outcome extends Omit<ErasureResult, 'staleColumns' | 'stamp'> {
  /** The personal columns of tables that no reference or link connects to the subject. They were not searched. */
  readonly unconnected: Readonly<Record<string, readonly string[]>>;
  /** By table, the columns of foreign keys that lead to the subject's rows and are no links. They were not followed. */
  readonly unlinked: Readonly<Record<string, readonly string[]>>;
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
  /** The number of erased keys, fused and earlier ones included. */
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
  const { staleColumns, stamp: _, domains, ...counts } = result;
  const nextSteps = staleColumns.map(
    (column) => `Run ANALYZE on the table of ${column} once it has rows, to replace its planner statistics.`,
  );
  const remedies: Remedy[] = tx.kind === 'postgres' ? [{ kind: 'rewriteFiles' }] : [];
  nextSteps.push(...remedies.map((remedy) => advise`${remedy}`.message));
  const all = await storedLinks(tx);
  const links = linksBelow(scope.tables[0].name, all, scope.definitions);
  const [unconnected, unlinked] = [unconnectedTables(scope, all, links), await unlinkedKeys(tx, links)];
  return { ...counts, nextSteps, remedies, domains, unconnected, unlinked, beyondReach };
}

async function unlinkedKeys(tx: Transaction, links: readonly ScopedLink[]): Promise<Outcome['unlinked']> {
  const owned = links.flatMap(({ table, stored }) => (stored.rule.action === 'detach' ? [] : table));
  if (tx.kind === 'memory' || owned.length === 0) return {};
  const found = new Map<string, string[]>();
  for (const key of await foreignKeysTo(tx, owned)) {
    const isLinked = links.some(
      (link) => link.table === key.table && key.columns.every((name) => link.columns.includes(name)),
    );
    if (!owned.includes(key.parent) || isLinked) continue;
    found.set(key.table, [...new Set([...(found.get(key.table) ?? []), ...key.columns])]);
  }
  return Object.fromEntries(found);
}

/** The personal columns outside the scope, by table. They may lack a reference that somebody forgot to declare. */
function unconnectedTables(
  { tables, definitions }: ErasureScope,
  all: readonly StoredLink[],
  links: readonly ScopedLink[],
): Outcome['unconnected'] {
  const inScope = new Set(tables.map(({ name }) => name));
  const found = new Map<string, string[]>();
  for (const { name, columns } of definitions) {
    const personal = columns.filter(isPersonal).map((column) => column.name);
    if (!inScope.has(name)) found.set(name, personal);
  }
  for (const { table, personal, undeclared } of all) {
    if (links.some((link) => link.table === table)) continue;
    found.set(table, [...new Set([...(found.get(table) ?? []), ...personal, ...undeclared])]);
  }
  return Object.fromEntries([...found].filter(([, columns]) => columns.length > 0));
}
