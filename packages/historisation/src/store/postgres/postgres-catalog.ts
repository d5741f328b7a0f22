import { type Fragment, type SqlTransaction, sql } from '@red/core';
import { asSeparateStatements, fixedStatement } from '@red/core/internal';
import { isDescribedAlike } from '../../model/table/descriptions.js';
import { definitionText } from '../../model/table/evolve-table.js';
import { retypedColumns } from '../../model/table/retyped-columns.js';
import { securedName } from '../../model/table/secured-table.js';
import type { StoredTable } from '../../model/table/stored-table.js';
import { dropRelations } from '../../views/ddl/drop-relations.js';
import { emptyViews } from '../../views/ddl/empty-views.js';
import { dropViews, installViews } from '../../views/ddl/install-views.js';
import type { View } from '../../views/ddl/view.js';
import { rebuildMart, setMartsAside } from '../../views/marts/install-mart.js';
import { martsOver, storedMarts } from '../../views/marts/stored-mart.js';
import { dropViewFunctions } from '../../views/secured/view-function.js';
import { dropComputedFunctions } from '../../views/secured-tables/computed-functions.js';
import {
  installSecuredViews,
  securedAmong,
  securedDependants,
  securedViews,
} from '../../views/secured-tables/secured-views.js';
import { combine, relationsOf } from '../../views/sql/relations.js';
import { storedDefinitions } from '../../views/sql/stored-definitions.js';
import { tableOfDimension } from '../../views/table-views/dimension-view.js';
import { referenceViews } from '../../views/table-views/reference-views.js';
import { tableViews } from '../../views/table-views/table-views.js';
import type { Catalog, DefinitionChange } from '../ports/catalog.js';
import { alterColumns } from './alter-columns.js';
import { distributeTable, prepareDistribution } from './citus/distribute-table.js';
import { describeTable, renewComments } from './describe-table.js';
import { edition, ofLatestDefinition } from './key-select.js';
import { prepareRetyping } from './prepare-retyping.js';
import { storeAllShown } from './shown-records.js';
import { createLinks, createTables, relationsWithColumns } from './table-statements.js';

/** The one widening after which a version no longer has the text that was delivered. */
function turnsDateIntoTimestamp({ previous, next, origins }: DefinitionChange): boolean {
  return next.columns.some(
    ({ type }, position) =>
      type === 'timestamp' && previous?.columns[origins[position] as number]?.type === 'date',
  );
}

export function postgresCatalog(tx: SqlTransaction): Catalog {
  const { db } = tx;
  const definitions = db.name('adm', 'table_definition');
  const namesOf = (views: readonly View[]): Fragment[] => views.map(({ name }) => name);

  /** A child's CV and CVR views read its parents. They are rebuilt when a parent is created, dropped or distributed. */
  async function refreshChildren(parent: string, tables: readonly StoredTable[]): Promise<void> {
    for (const child of tables) {
      if (child.name === parent || !child.references.some(({ table }) => table === parent)) continue;
      await installViews(tx, referenceViews(db, child, tables));
    }
  }

  return {
    definitions: () => storedDefinitions(tx),

    async definition(table, version) {
      const [row] = await tx.query<{ definition: string }>(sql`
        select definition from ${definitions}
        where ${combine('and', [sql`table_name = ${table}`, version !== undefined && sql`version = ${version}`])}
        order by version desc limit 1`);
      return row && JSON.parse(row.definition);
    },

    async edition(table) {
      const build = (): Fragment => ofLatestDefinition(db, table, sql`${edition} as edition`);
      const [row] = await tx.query(fixedStatement(db, `historisation/edition of ${table}`, build));
      return row?.edition ?? undefined;
    },

    async install(change) {
      const { previous, next, origins, newLinks } = change;
      const hasWorkers = await prepareDistribution(tx, next);
      const text = definitionText(next);
      tx.query(sql`insert into ${definitions} values (${next.name}, ${next.version}, ${text})`);
      const tables = await storedDefinitions(tx);
      const secured = await securedDependants(tx, next.name, tables);
      const marts = martsOver(await storedMarts(tx), [next.name]);
      await setMartsAside(tx, marts);
      if (!previous && tableOfDimension(next.name, tables))
        await dropRelations(tx, 'view', [db.name('psv', next.name), db.name('psb', next.name)]);
      // Where references remain, their views are replaced in place below.
      if (previous && newLinks && next.references.length === 0)
        await dropRelations(tx, 'view', namesOf(referenceViews(db, previous, tables)));
      const isBeingDistributed = hasWorkers && !previous?.distributed;
      const droppedOrRetyped = (previous?.columns ?? []).flatMap(({ name, type }, position) =>
        isBeingDistributed || next.columns[origins.indexOf(position)]?.type !== type ? name : [],
      );
      const { versions, links, storedRecords } = relationsOf(db, next);
      const alterTables = async (): Promise<void> => {
        if (previous && turnsDateIntoTimestamp(change)) storeAllShown(tx, previous);
        if (previous && retypedColumns(previous, next, origins).length > 0)
          await prepareRetyping(tx, previous, marts);
        const statements = previous ? alterColumns(db, change) : [createTables(db, next)];
        if (previous && newLinks) await dropRelations(tx, 'table', [links]);
        if (newLinks && next.references.length > 0) statements.push(createLinks(db, next));
        if (statements.length > 0) await tx.script(asSeparateStatements(statements));
        if (hasWorkers) await distributeTable(tx, next, [...relationsWithColumns(db, next), storedRecords]);
      };
      await emptyViews(tx, namesOf(secured.flatMap((table) => securedViews(db, table, tables))));
      const altered = { table: versions, names: droppedOrRetyped };
      await installViews(tx, tableViews(db, next, tables), alterTables, altered);
      if (previous?.distributed !== next.distributed) await refreshChildren(next.name, tables);
      await installSecuredViews(tx, secured, tables);
      if (previous && !isDescribedAlike(previous, next)) await renewComments(tx, previous, next, tables);
      for (const mart of marts) await rebuildMart(tx, mart);
    },

    describe: (previous, next) => describeTable(tx, previous, next),

    async drop(table) {
      tx.query(sql`delete from ${definitions} where table_name = ${table.name}`);
      tx.query(sql`delete from ${db.name('adm', 'fusion')} where table_name = ${table.name}`);
      tx.query(sql`delete from ${db.name('adm', 'key_lock')} where table_name = ${table.name}`);
      const others = await storedDefinitions(tx);
      await refreshChildren(table.name, others);
      await installSecuredViews(tx, await securedDependants(tx, table.name, others), others);
      await dropViews(tx, [...securedViews(db, table, others), ...tableViews(db, table, others)]);
      await dropComputedFunctions(tx, table);
      await dropViewFunctions(tx, securedName(table.name));
      const { columns: _columns, moment: _moment, ...tables } = relationsOf(db, table);
      await dropRelations(tx, 'table', Object.values(tables));
      const regainsDimension = tableOfDimension(table.name, others);
      if (!regainsDimension) return;
      await installViews(tx, tableViews(db, regainsDimension, others));
      await installSecuredViews(tx, await securedAmong(tx, [regainsDimension]), others);
    },
  };
}
