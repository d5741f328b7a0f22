import type { SqlTransaction, Table } from '@red/core';
import type { StoredTable } from '../../model/table/stored-table.js';
import { holdTables } from '../../store/postgres/hold-tables.js';
import { parentsOnPaths } from '../../views/secured-tables/parent-joins.js';
import { storedDefinitions } from '../../views/sql/stored-definitions.js';

/**
 * All definitions, for a read as a reader. The parents that decide who sees the table's rows keep theirs until the
 * transaction ends. Hold the table itself first.
 */
export async function heldDefinitions(tx: SqlTransaction, table: Table): Promise<StoredTable[]> {
  const held = new Set([table.name]);
  // Most paths have one step, and are known without a round trip.
  let parents = table.rowsBy.some((path) => path.includes('.'))
    ? table.references.map((each) => each.table)
    : [];
  for (;;) {
    holdTables(tx, parents);
    for (const name of parents) held.add(name);
    const tables = await storedDefinitions(tx);
    const stored = tables.find(({ name }) => name === table.name);
    parents = (stored ? parentsOnPaths(stored, tables) : []).flatMap(({ name }) =>
      held.has(name) ? [] : name,
    );
    if (parents.length === 0) return tables;
  }
}
