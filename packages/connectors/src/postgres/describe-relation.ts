import { type Fragment, sql } from '@red/core';
import { throwIfCancelled, withLiterals } from '@red/core/internal';
import type { CatalogueTable } from '../catalogue/catalogue-table.js';
import { readCatalogue } from '../catalogue/read-catalogue.js';
import { openSession, settingsOf } from './open-session.js';
import type { PostgresTarget } from './postgres-target.js';

/** The catalogue's entry for a table or a view, with only the `chosen` columns if there are any. */
export async function describeRelation(
  target: PostgresTarget,
  relation: Fragment,
  chosen: readonly string[] | undefined,
  signal: AbortSignal | undefined,
): Promise<CatalogueTable | undefined> {
  throwIfCancelled(signal);
  const session = await openSession(target, settingsOf(true), { signal });
  try {
    const [table] = await readCatalogue(session, sql`c.oid = to_regclass(${withLiterals(relation)})`);
    if (!table || !chosen) return table;
    const columns = chosen.flatMap((name) => table.columns.filter((column) => column.name === name));
    // Reading the rows then says which column is missing.
    if (columns.length < chosen.length) return undefined;
    const hasKey = table.primaryKey.every((number) => columns.some((column) => column.number === number));
    return { ...table, columns, primaryKey: hasKey ? table.primaryKey : [] };
  } finally {
    await session.end();
  }
}
