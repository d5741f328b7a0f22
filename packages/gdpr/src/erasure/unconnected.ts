import type { Transaction } from '@red/core';
import { type ErasureScope, isPersonal, storedLinks } from '@red/historisation/internal';
import type { Outcome } from './receipt.js';

/** The personal columns that an erasure does not reach, by table. A reference may have been forgotten. */
export async function unconnectedTables(
  tx: Transaction,
  { tables, definitions }: ErasureScope,
): Promise<Outcome['unconnected']> {
  const reached = new Set(tables.map(({ name }) => name));
  const found = new Map<string, string[]>();
  for (const { name, columns } of definitions.filter(({ name }) => !reached.has(name)))
    found.set(
      name,
      columns.filter(isPersonal).map((column) => column.name),
    );
  const links = await storedLinks(tx);
  for (const { table, personal, undeclared } of links) {
    if (links.some((link) => link.table === table && reached.has(link.subject))) continue;
    found.set(table, [...new Set([...(found.get(table) ?? []), ...personal, ...undeclared])]);
  }
  return Object.fromEntries([...found].filter(([, columns]) => columns.length > 0));
}
