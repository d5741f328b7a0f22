import { type Fragment, type SqlDatabase, type SqlTransaction, sql } from '@red/core';
import { raw } from '@red/core/internal';
import { columnOf, securedName, securedTable } from '../../model/table/secured-table.js';
import { keyDomainOf, type StoredColumn, type StoredTable } from '../../model/table/stored-table.js';
import { installViews } from '../ddl/install-views.js';
import { installLookupIndexes } from '../secured/lookup-indexes.js';
import { type IndexedFilters, indexedFilters, securedRelations } from '../secured/secured-relations.js';
import {
  installViewFunctions,
  publishSecuredViews,
  type SecuredView,
  securedView,
} from '../secured/secured-view.js';
import { relationsOf } from '../sql/relations.js';
import { present, type TimeFrame, timeFrames } from '../table-views/base-views.js';
import { withHistoryQueries } from '../table-views/history-queries.js';
import { dropComputedFunctions, installComputedFunctions, securedComputed } from './computed-functions.js';
import { parentsOnPaths, readsShards } from './parent-joins.js';
import { securedSource } from './secured-table-source.js';

/** A table's PSV views: those of PSB, limited to the reader's rights. `tables` are all tables of the warehouse. */
export function securedViews(
  db: SqlDatabase,
  table: StoredTable,
  tables: readonly StoredTable[],
  indexed: readonly string[] = [],
): SecuredView[] {
  // Citus would read shards as the reader, so a function reads them. They share no snapshot, so it reads at the last stamp.
  const onShards = readsShards(table, tables);
  const stamp = onShards ? sql`select max(tdate) from ${relationsOf(db, table).control}` : undefined;
  const guard = securedComputed(db, table, tables).find((column) => column.guard)?.guard;
  // The plan of a join would show what hidden rows refer to.
  const joins = parentsOnPaths(table, tables).length > 0;
  const runsIn = onShards || joins || guard ? 'function' : 'view and lookup';
  const framesAt = (now: Fragment): TimeFrame[] => timeFrames(table, now, stamp && raw('$2'));

  const views = framesAt(present(table)).map(({ suffix, technical }, index) => {
    const source = securedSource(db, table, tables, {
      technical,
      where: (once) => (framesAt(once('query', 'now', present(table)))[index] as TimeFrame).where,
    });
    const columns = source.columns.filter(({ hidden }) => !hidden).map((c) => ({ ...c, name: c.exposeAs }));
    return securedView(
      db,
      'psv',
      table.name + suffix,
      { ...source, columns, description: table.description },
      { runsIn, indexed, stamp, lastKey: stamp && lastKeyOf(db, table), guard },
    );
  });
  return withHistoryQueries(db, 'psv', table, tables, views);
}

function lastKeyOf(db: SqlDatabase, { name }: StoredTable): Fragment {
  return sql`select pg_sequence_last_value(to_regclass(format('%I.%I', ${db.schema('adm')}::text, key_map || '_seq')))
    from ${db.name('adm', 'key_domain')} where name = ${keyDomainOf(name)}`;
}

/** Those of the tables that have secured views. */
export async function securedAmong(
  tx: SqlTransaction,
  tables: readonly StoredTable[],
): Promise<StoredTable[]> {
  const secured = await securedRelations(tx);
  return tables.filter(({ name }) => secured.has(securedName(name)));
}

/** The secured tables whose views depend on this table's definition: the table itself, its children, theirs, and so on. */
export function securedDependants(
  tx: SqlTransaction,
  name: string,
  tables: readonly StoredTable[],
): Promise<StoredTable[]> {
  const names = new Set([name]);
  for (const parent of names) {
    for (const child of tables)
      if (child.references.some(({ table }) => table === parent)) names.add(child.name);
  }
  const dependants = tables.filter((table) => names.has(table.name));
  return securedAmong(tx, dependants);
}

/**
 * Creates or replaces the secured views of these tables with all that they need: functions, stored queries, and indexes
 * on the natural keys of each table and of the parents that its filters look up, and on the columns of indexed filters.
 */
export async function installSecuredViews(
  tx: SqlTransaction,
  secured: readonly StoredTable[],
  tables: readonly StoredTable[],
): Promise<void> {
  if (secured.length === 0) return;
  const indexedIn = await indexedFilters(tx);
  for (const table of secured) {
    const computed = securedComputed(tx.db, table, tables);
    await installComputedFunctions(tx, table, computed);
    const views = securedViews(tx.db, table, tables, indexedIn(securedName(table.name)));
    await installViewFunctions(tx, views);
    await installViews(tx, views);
    await publishSecuredViews(tx, securedName(table.name), views);
    await dropComputedFunctions(tx, table, computed);
  }
  for (const table of new Set(secured.flatMap((each) => [each, ...parentsOnPaths(each, tables)]))) {
    const key = table.key.map((name) => columnOf(table, name));
    await installLookupIndexes(
      tx,
      relationsOf(tx.db, table).versions,
      key,
      filteredColumns(table, tables, indexedIn),
    );
  }
}

/** The columns of a table that lie on the path of an indexed filter: its own, or that of a table which refers to it. */
function filteredColumns(
  table: StoredTable,
  tables: readonly StoredTable[],
  indexedIn: IndexedFilters,
): StoredColumn[] {
  return tables.flatMap((granted) => {
    const ids = indexedIn(securedName(granted.name));
    const filters =
      ids.length > 0 ? securedTable(granted, tables).filters.filter(({ id }) => ids.includes(id)) : [];
    return filters.flatMap(({ hops, column }) => [
      ...hops
        .filter(({ child }) => child.name === table.name)
        .flatMap(({ reference }) => reference.columns.map((name) => columnOf(table, name))),
      ...((hops.at(-1)?.parent ?? granted).name === table.name ? [column] : []),
    ]);
  });
}
