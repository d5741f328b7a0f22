import {
  type Database,
  identifier,
  RedError,
  type SqlDatabase,
  type SqlTransaction,
  sql,
  type ValueType,
} from '@red/core';
import { advise, codecs, createAsOwner, join, raw, remedy, withLiterals } from '@red/core/internal';
import { installViews } from '../ddl/install-views.js';
import { emptied, type View } from '../ddl/view.js';
import { installLookupIndexes } from '../secured/lookup-indexes.js';
import { publishSecuredViews, type SecuredView, securedView } from '../secured/secured-view.js';
import { fromMartSql, type MartProbe, probeMart } from './probe-mart.js';
import { martQuery, martSource, type StoredMart } from './stored-mart.js';

const typeNames: Readonly<Record<ValueType, readonly string[]>> = {
  text: ['text', 'varchar', 'bpchar', 'name'],
  integer: ['int2', 'int4'],
  bigint: ['int8'],
  numeric: ['numeric'],
  double: ['float4', 'float8'],
  boolean: ['bool'],
  date: ['date'],
  timestamp: ['timestamptz'],
  uuid: ['uuid'],
  json: ['json', 'jsonb'],
  geometry: ['geometry'],
};

/** The type of a column that a mart's SQL gives, if it gives it and RED has the type. */
export function martColumnType({ columns }: MartProbe, name: string): ValueType | undefined {
  const typeName = columns.find((column) => column.name === name)?.typeName ?? '';
  return (Object.keys(typeNames) as ValueType[]).find((type) => typeNames[type].includes(typeName));
}

/** The view with the mart's SQL, and its secured view. */
export function martViews(db: SqlDatabase, mart: StoredMart): [View, SecuredView] {
  const columns = mart.columns.map(({ name, type }) => ({
    name,
    sqlType: codecs[type].sqlType,
    expression: identifier('m', name),
  }));
  return [
    { name: martQuery(db, mart), columns, from: fromMartSql(mart.sql) },
    securedView(db, 'apv', mart.name, martSource(db, mart), {
      runsIn: mart.materialised ? 'view and lookup' : 'view',
    }),
  ];
}

/** Creates or replaces the view through which readers reach a mart. */
export async function installSecuredMart(tx: SqlTransaction, mart: StoredMart): Promise<void> {
  const [, view] = martViews(tx.db, mart);
  await installViews(tx, [view]);
  await publishSecuredViews(tx, `apv.${mart.name}`, [view]);
}

/** Stores a mart and brings its objects in line with it. The rows of a materialised one stay. */
export async function installMart(tx: SqlTransaction, mart: StoredMart): Promise<void> {
  const { db } = tx;
  await tx.query(sql`
    insert into ${db.name('adm', 'mart')} (name, definition) values (${mart.name}, ${JSON.stringify(mart)})
    on conflict (name) do update set definition = excluded.definition`);
  const [query, secured] = martViews(db, mart);
  await installViews(tx, [query, emptied(secured)], async () => {
    if (mart.materialised) await installMartTable(tx, mart);
  });
  await installSecuredMart(tx, mart);
}

async function installMartTable(tx: SqlTransaction, mart: StoredMart): Promise<void> {
  const table = tx.db.name('apb', mart.name);
  await createAsOwner(tx, 'tables', () => tx.script(sql`create table if not exists ${table} ()`));
  const installed = await tx.query<{ name: string; typeName: string }>(sql`
    select attname as name, typname as "typeName" from pg_attribute join pg_type t on t.oid = atttypid
    where attrelid = ${withLiterals(table)}::regclass and attnum > 0`);
  const changes = [
    ...installed
      .filter(({ name }) => !mart.columns.some((column) => column.name === name))
      .map(({ name }) => sql`drop column ${identifier(name)}`),
    ...mart.columns.flatMap(({ name, type }) => {
      const [column, sqlType] = [identifier(name), raw(codecs[type].sqlType)];
      const before = installed.find((each) => each.name === name);
      if (!before) return [sql`add column ${column} ${sqlType}`];
      if (typeNames[type].includes(before.typeName)) return [];
      return [sql`alter column ${column} type ${sqlType} using ${column}::text::${sqlType}`];
    }),
  ];
  if (installed.length === 0) changes.push(sql`replica identity full`);
  if (changes.length > 0) await tx.script(sql`alter table ${table} ${join(changes)}`);
  const key = martSource(tx.db, mart).columns.filter(({ inKey }) => inKey);
  await installLookupIndexes(tx, table, key);
}

/** Until they are installed again, the views of these marts depend on nothing. */
export async function setMartsAside(tx: SqlTransaction, marts: readonly StoredMart[]): Promise<void> {
  if (marts.length > 0) await installViews(tx, marts.flatMap((mart) => martViews(tx.db, mart)).map(emptied));
}

function postponed(db: Database): { names: readonly string[] } {
  return db.slot('core/postponed-marts', () => ({ names: [] }));
}

/** On a joined transaction: these marts stay set aside when a table changes, since the caller installs them anew. */
export function postponeMarts(db: Database, names: readonly string[]): void {
  postponed(db).names = names;
}

/** Builds a mart again over what changed beneath it. It keeps its columns, which take the types that result now. */
export async function rebuildMart(tx: SqlTransaction, mart: StoredMart): Promise<void> {
  if (postponed(tx.db).names.includes(mart.name)) return;
  const probe = await probeMart(tx, mart);
  if (typeof probe === 'string') throw martBlocks(tx.db, mart, probe);
  const columns = mart.columns.map((column) => {
    const type = martColumnType(probe, column.name);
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
