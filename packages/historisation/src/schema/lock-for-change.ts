import type { Fragment, SqlDatabase, Transaction } from '@red/core';
import { type StoredTable, tableLock } from '../model/table/stored-table.js';
import { alterColumns } from '../store/postgres/alter-columns.js';
import { listIndexes } from '../store/postgres/list-indexes.js';
import { viewsToSetAside } from '../views/marts/install-mart.js';
import { martsOver, storedMarts } from '../views/marts/stored-mart.js';
import { securedDependants, securedViews } from '../views/secured-tables/secured-views.js';
import { relationsOf } from '../views/sql/relations.js';
import { storedDefinitions } from '../views/sql/stored-definitions.js';
import { tableViews } from '../views/table-views/table-views.js';
import { columnOrigins, type TableChange } from './install-table.js';

/**
 * Takes the locks of these tables together with the views and tables that the changes will alter, so that they get
 * through while applications read and edit. What is missing here is locked by the change itself, only less smoothly.
 */
export async function lockForChange(tx: Transaction, changes: readonly TableChange[]): Promise<void> {
  const locks = changes.map(({ next }) => tableLock(next.name)).sort();
  const relations = await relationsToLock(tx, changes);
  if (tx.kind === 'postgres' && relations.length > 0) return tx.lockForChange(locks, relations);
  for (const lock of locks) await tx.lock(lock);
}

/** In the order in which readers lock them: a view before what it reads. */
async function relationsToLock(tx: Transaction, changes: readonly TableChange[]): Promise<Fragment[]> {
  const stored = changes.flatMap(({ previous, discarded }) => previous ?? discarded ?? []);
  if (tx.kind === 'memory' || tx.db.engine !== 'server' || stored.length === 0) return [];
  const { db } = tx;
  const tables = await storedDefinitions(tx);
  const secured: StoredTable[] = [];
  for (const { name } of stored) secured.push(...(await securedDependants(tx, name, tables)));
  // Citus would send the statements that lock views to its workers.
  if (tables.some(({ distributed }) => distributed)) return [];
  const names = stored.map(({ name }) => name);
  const views = [
    ...stored.flatMap((table) => tableViews(db, table, tables)),
    ...[...new Set(secured)].flatMap((table) => securedViews(db, table, tables)),
  ].map(({ name }) => name);
  const altered = changes
    .filter((change) => blocksReads(db, change))
    .map(({ next }) => relationsOf(db, next));
  return [
    ...[...views, ...viewsToSetAside(db, martsOver(await storedMarts(tx), names))].reverse(),
    ...altered.map(({ versions }) => versions),
    ...altered.map(({ storedStatements }) => storedStatements),
  ];
}

/** Reads go on while an index is built, so a change that also drops one locks the table only afterwards. */
function blocksReads(db: SqlDatabase, { previous, next, discarded }: TableChange): boolean {
  if (!previous) return discarded !== undefined;
  const origins = columnOrigins(previous, next);
  if (alterColumns(db, { previous, next, origins }).length > 0) return true;
  const [before, after] = [listIndexes(db, previous), listIndexes(db, next)];
  return after.size < before.size && [...after.keys()].every((name) => before.has(name));
}
