import {
  installLookupIndexes,
  type SqlDatabase,
  type SqlTransaction,
  securedRelations,
  securedSelect,
  type View,
} from '@red/core';
import { columnOf, securedName } from '../../definition/secured-table.js';
import type { StoredTable } from '../../definition/stored-table.js';
import { present, timeFrames } from './base-views.js';
import { relationsOf } from './relations.js';
import { exposed, parentsOnPaths, readsShards, securedSource } from './secured-source.js';
import { shardViews, storeShardQueries } from './shard-views.js';

/** The PSV layer: the views of PSB under the reader's rights. `tables` are all that the warehouse has. */
export function securedViews(db: SqlDatabase, table: StoredTable, tables: readonly StoredTable[]): View[] {
  if (readsShards(table, tables)) return shardViews(db, table, tables);
  return timeFrames(table, present(table)).map((frame) => ({
    name: db.name('psv', table.name + frame.suffix),
    barrier: true,
    ...securedSelect(db, exposed(securedSource(db, table, tables, frame))),
  }));
}

/** The secured tables whose views depend on this table's definition: itself, and those that refer to it at any remove. */
export async function securedDependants(
  tx: SqlTransaction,
  name: string,
  tables: readonly StoredTable[],
): Promise<StoredTable[]> {
  const secured = await securedRelations(tx);
  const reached = new Set([name]);
  for (const parent of reached) {
    for (const child of tables)
      if (child.references.some(({ table }) => table === parent)) reached.add(child.name);
  }
  return tables.filter((table) => reached.has(table.name) && secured.has(securedName(table.name)));
}

/**
 * Call it once a table's secured views are installed. It stores the queries behind those that read shards, and indexes
 * the natural keys of the table and of the parents that its filters look up.
 */
export async function supportSecuredViews(
  tx: SqlTransaction,
  table: StoredTable,
  tables: readonly StoredTable[],
): Promise<void> {
  if (readsShards(table, tables)) await storeShardQueries(tx, table, tables);
  for (const each of new Set([table, ...parentsOnPaths(table, tables)])) {
    const key = each.key.map((name) => columnOf(each, name));
    await installLookupIndexes(tx, relationsOf(tx.db, each).versions, key);
  }
}
