import { type SqlTransaction, sql } from '@red/core';
import { withLiterals } from '@red/core/internal';
import { definitionText } from '../../model/table/evolve-table.js';
import type { StoredTable } from '../../model/table/stored-table.js';
import { changeComments } from '../../views/ddl/comments.js';
import type { View } from '../../views/ddl/view.js';
import { securedAmong, securedViews } from '../../views/secured-tables/secured-views.js';
import { relationsOf } from '../../views/sql/relations.js';
import { storedDefinitions } from '../../views/sql/stored-definitions.js';
import { tableViews } from '../../views/table-views/table-views.js';

/** Replaces the latest definition by one that differs only in descriptions, if the current role owns the table. */
export async function describeTable(
  tx: SqlTransaction,
  previous: StoredTable,
  next: StoredTable,
): Promise<void> {
  const { db } = tx;
  const owned = await tx.query(sql`
    select from pg_class where oid = ${withLiterals(relationsOf(db, next).versions)}::regclass and pg_has_role(relowner, 'usage')`);
  if (owned.length === 0) return;
  tx.query(sql`
    update ${db.name('adm', 'table_definition')} set definition = ${definitionText(next)}
    where table_name = ${next.name} and version = ${next.version}`);
  await renewComments(tx, previous, next, await storedDefinitions(tx));
}

/** Brings the comments of a table's views in line with its descriptions, which includes removing some. */
export async function renewComments(
  tx: SqlTransaction,
  previous: StoredTable,
  next: StoredTable,
  tables: readonly StoredTable[],
): Promise<void> {
  const isSecured = (await securedAmong(tx, [next])).length > 0;
  const viewsOf = (table: StoredTable): View[] => [
    ...tableViews(tx.db, table, tables),
    ...(isSecured ? securedViews(tx.db, table, tables) : []),
  ];
  await changeComments(tx, viewsOf(previous), viewsOf(next));
}
