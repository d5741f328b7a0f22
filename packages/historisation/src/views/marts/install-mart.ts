import { isDeepStrictEqual } from 'node:util';
import {
  type Database,
  type Fragment,
  identifier,
  RedError,
  type SqlDatabase,
  type SqlTransaction,
  sql,
} from '@red/core';
import { advise, codecs, createAsOwner, join, raw, remedy } from '@red/core/internal';
import { type Commented, changeComments } from '../ddl/comments.js';
import { dropRelations } from '../ddl/drop-relations.js';
import { emptyViews } from '../ddl/empty-views.js';
import { installViews } from '../ddl/install-views.js';
import type { View } from '../ddl/view.js';
import { installLookupIndexes } from '../secured/lookup-indexes.js';
import { indexedFilters } from '../secured/secured-relations.js';
import {
  installViewFunctions,
  publishSecuredViews,
  type SecuredView,
  securedView,
} from '../secured/secured-view.js';
import { dropViewFunctions } from '../secured/view-function.js';
import { declaredColumns } from '../table-views/view-columns.js';
import { martSource } from './mart-source.js';
import { columnsOf, fromMartSql, probeMart } from './probe-mart.js';
import { martQuery, type StoredMart, saveMart, saveRefresh } from './stored-mart.js';

/** The view with the mart's SQL, and its secured view. */
export function martViews(
  db: SqlDatabase,
  mart: StoredMart,
  indexed: readonly string[],
): [View, SecuredView] {
  const runsIn = mart.materialised ? 'view and lookup' : 'view';
  return [
    {
      name: martQuery(db, mart),
      description: mart.description,
      columns: declaredColumns(mart.columns, 'm'),
      from: fromMartSql(mart.sql),
    },
    securedView(db, 'apv', mart.name, martSource(db, mart), { runsIn, indexed }),
  ];
}

/** Stores a mart and creates or changes its views and its table. Pass `previous` if its SQL may have changed. */
export async function installMart(
  tx: SqlTransaction,
  mart: StoredMart,
  previous?: StoredMart,
): Promise<void> {
  if (previous) await discardOutdatedRows(tx, previous, mart);
  await saveMart(tx, mart);
  const relation = `apv.${mart.name}`;
  const indexed = (await indexedFilters(tx))(relation);
  const [query, secured] = martViews(tx.db, mart, indexed);
  await installViewFunctions(tx, [secured]);
  await installViews(tx, [query, secured], async () => {
    if (!mart.materialised) return;
    await installMartTable(tx, mart);
    await indexMart(tx, mart, indexed);
  });
  await publishSecuredViews(tx, relation, [secured]);
  await changeComments(tx, previous ? commented(tx.db, previous) : [], commented(tx.db, mart));
}

/** Stores a mart that differs from the stored one only in its descriptions. */
export async function changeMartDescriptions(
  tx: SqlTransaction,
  mart: StoredMart,
  previous: StoredMart,
): Promise<void> {
  await saveMart(tx, mart);
  await changeComments(tx, commented(tx.db, previous), commented(tx.db, mart));
}

function commented(db: SqlDatabase, mart: StoredMart): Commented[] {
  const views = martViews(db, mart, []);
  return mart.materialised
    ? [...views, { ...views[0], name: db.name('apb', mart.name), isTable: true }]
    : views;
}

/** Creates a stored mart's secured view again, with all that it needs. */
export async function installSecuredMart(tx: SqlTransaction, mart: StoredMart): Promise<void> {
  const relation = `apv.${mart.name}`;
  const indexed = (await indexedFilters(tx))(relation);
  const [, secured] = martViews(tx.db, mart, indexed);
  await installViewFunctions(tx, [secured]);
  await installViews(tx, [secured]);
  await publishSecuredViews(tx, relation, [secured]);
  if (mart.materialised) await indexMart(tx, mart, indexed);
}

function indexMart(tx: SqlTransaction, mart: StoredMart, indexed: readonly string[]): Promise<void> {
  const { columns, filters } = martSource(tx.db, mart);
  const key = columns.filter(({ inKey }) => inKey);
  const filtered = filters.filter(({ id }) => indexed.includes(id));
  return installLookupIndexes(tx, tx.db.name('apb', mart.name), key, filtered);
}

/**
 * Rows that the old SQL made must not be shown under the new definition, which may protect other columns. It takes
 * TRUNCATE, because a transaction with an older snapshot would still see them after DELETE.
 */
async function discardOutdatedRows(tx: SqlTransaction, old: StoredMart, next: StoredMart): Promise<void> {
  const [before, after] = [old, next].map(({ sql, columns }) => [sql, columns.map(({ name }) => name)]);
  if (old.materialised === next.materialised && isDeepStrictEqual(before, after)) return;
  await saveRefresh(tx, old);
  if (old.materialised !== next.materialised) await dropFromApb(tx, old);
  else if (old.materialised) await tx.script(sql`truncate ${tx.db.name('apb', next.name)}`);
}

/** Drops a mart's views, its table and its definition. It fails if other objects depend on them. */
export async function uninstallMart(tx: SqlTransaction, mart: StoredMart): Promise<void> {
  await dropRelations(tx, 'view', [tx.db.name('apv', mart.name)]);
  await dropViewFunctions(tx, `apv.${mart.name}`);
  await dropFromApb(tx, mart);
  await tx.query(sql`delete from ${tx.db.name('adm', 'mart')} where name = ${mart.name}`);
}

async function dropFromApb(tx: SqlTransaction, mart: StoredMart): Promise<void> {
  await dropRelations(tx, 'view', [martQuery(tx.db, mart)]);
  if (mart.materialised) await dropRelations(tx, 'table', [tx.db.name('apb', mart.name)]);
}

async function installMartTable(tx: SqlTransaction, mart: StoredMart): Promise<void> {
  const table = tx.db.name('apb', mart.name);
  await createAsOwner(tx, 'tables', () => tx.script(sql`create table if not exists ${table} ()`));
  const installed = await columnsOf(tx, table);
  const changes = [
    ...installed
      .filter(({ name }) => !mart.columns.some((column) => column.name === name))
      .map(({ name }) => sql`drop column ${identifier(name)}`),
    ...mart.columns.flatMap(({ name, type }) => {
      const [column, sqlType] = [identifier(name), raw(codecs[type].sqlType)];
      const before = installed.find((each) => each.name === name);
      if (!before) return [sql`add column ${column} ${sqlType}`];
      if (before.type === type) return [];
      return [sql`alter column ${column} type ${sqlType} using ${column}::text::${sqlType}`];
    }),
  ];
  if (installed.length === 0) changes.push(sql`replica identity full`);
  if (changes.length > 0) await tx.script(sql`alter table ${table} ${join(changes)}`);
}

/** Empties the views of these marts until they are installed again, so that what they read can change meanwhile. */
export async function setMartsAside(tx: SqlTransaction, marts: readonly StoredMart[]): Promise<void> {
  await emptyViews(tx, viewsToSetAside(tx.db, marts));
}

/** The views of these marts, each after those that it reads. */
export function viewsToSetAside(db: SqlDatabase, marts: readonly StoredMart[]): Fragment[] {
  return marts.flatMap((mart) => [martQuery(db, mart), db.name('apv', mart.name)]);
}

function postponed(db: Database): { names: readonly string[] } {
  return db.slot('historisation/postponed-marts', () => ({ names: [] }));
}

/**
 * Tells a handle that is joined to one transaction not to rebuild these marts when a table changes. The caller is about
 * to give them new SQL, and their old SQL may not fit the new table.
 */
export function postponeMarts(db: Database, names: readonly string[]): void {
  postponed(db).names = names;
}

/** Builds a mart again after a change to what it reads. It keeps its columns, but their types may change. */
export async function rebuildMart(tx: SqlTransaction, mart: StoredMart): Promise<void> {
  if (postponed(tx.db).names.includes(mart.name)) return;
  const probe = await probeMart(tx, mart);
  if (typeof probe === 'string') throw martBlocks(tx.db, mart, probe);
  const columns = mart.columns.map((column) => {
    const type = probe.columns.find(({ name }) => name === column.name)?.type;
    if (type && (type === 'bigint' || column.name !== mart.subject?.bsk)) return { ...column, type };
    throw martBlocks(tx.db, mart, `it would lose its column "${column.name}"`);
  });
  await installMart(tx, { ...mart, columns, reads: probe.reads });
}

function martBlocks(db: SqlDatabase, { name }: StoredMart, reason: string): RedError {
  return new RedError(
    'CHANGE_BLOCKED',
    advise`This change would break the mart "${name}": ${reason}. Nothing was changed. Change or drop the mart first, or keep what it reads with a computed column or ${remedy.setting('exposeAs')}.`,
    { details: { blockers: [`${db.schema('apb')}.${name}`] } },
  );
}
