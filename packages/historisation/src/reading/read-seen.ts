import {
  awaitAnyWorkers,
  checkInput,
  decodeFields,
  defineTable,
  encodeFields,
  type Fragment,
  identifier,
  join,
  raw,
  rightsOf,
  type SecuredSource,
  type SqlTransaction,
  securedSelectFor,
  securedSelectUnder,
  sql,
  type Table,
  type Transaction,
} from '@red/core';
import { evolveTable } from '../definition/evolve-table.js';
import { RowLayout } from '../definition/row-layout.js';
import { type SecuredTable, securedTable } from '../definition/secured-table.js';
import type { StoredColumn, StoredTable } from '../definition/stored-table.js';
import { momentToRead } from '../retention/horizon.js';
import { filterRows } from '../storage/memory/filter-rows.js';
import { forEachPart } from '../storage/postgres/copy-lines.js';
import { readsShards, securedSource } from '../storage/postgres/secured-source.js';
import { versionClauses, versionCondition } from '../storage/postgres/version-select.js';
import { technicalColumns } from '../storage/postgres/view-columns.js';
import { storageOf } from '../storage/storage-of.js';
import type { PlacedVersion } from '../storage/stores.js';
import type { VersionQuery } from '../storage/version-query.js';
import { buildChoice, domainFilter } from './build-query.js';
import { filterValueReader } from './filter-values.js';
import { stampForOneStatement } from './known-at.js';
import { type ReadOptions, readOptionsSchema } from './read-options.js';
import { RowShape, showRow } from './row-shape.js';
import { placedDecoder, type Row } from './select-rows.js';
import { type ReadScope, scopeOf } from './with-table.js';

type Fields = readonly (string | null)[];

export type SeenOptions<T extends Table = Table, WithDomain extends boolean = boolean> = Omit<
  ReadOptions<T, WithDomain>,
  'fused'
>;

/** A reader's rights. Postgres works them out from the roles; in memory they are a function. */
export interface Sightline {
  readonly roles: readonly string[];
  /** Gives the function that turns a row's stored texts into those that the reader sees, if any. */
  judge(
    shape: SecuredTable,
  ): Promise<(bsk: number, values: Fields, filterValues: Fields) => Fields | undefined>;
}

/** As `read`, but filters, order and limit meet only the rows and values that a reader sees. */
export async function readSeen(
  tx: Transaction,
  table: Table,
  given: SeenOptions,
  sightline: Sightline,
): Promise<Row[]> {
  const options = checkInput(readOptionsSchema.omit({ fused: true }), given, 'The options of the read');
  const [scope, tables] = await Promise.all([scopeOf(tx, table), storageOf(tx).catalog.definitions()]);
  if (!scope) return [];
  const stored = scope.layout.table;
  const versions: VersionQuery = {
    domain: domainFilter(scope, options.domain),
    on: await momentToRead(scope, options.on),
    knownAt: await stampForOneStatement(scope, options.knownAt),
  };
  const choice = buildChoice(scope, options);

  if (tx.kind === 'memory') {
    const seen = await seenInMemory(scope, versions, securedTable(stored, tables), sightline);
    return filterRows(stored, seen, choice).map(({ row, domain }) =>
      showRow(scope.shape, row, domain, options),
    );
  }
  const frame = {
    technical: technicalColumns(stored, 'v', 'bsk bdomain'),
    where: versionCondition(stored, versions),
  };
  const sourceUnder = (rights?: Fragment): SecuredSource => {
    const source = securedSource(tx.db, stored, tables, frame, rights);
    return { ...source, columns: source.columns.slice(0, stored.columns.length) };
  };
  if (!readsShards(stored, tables))
    return selectChosen(tx, scope, securedSelectFor(tx.db, sourceUnder(), sightline.roles), choice, options);

  const [held] = await tx.query(
    sql`select ${rightsOf(tx.db, sourceUnder(), sql`${sightline.roles}`)} as rights`,
  );
  const rights = sql`${held?.rights ?? null}`;
  await awaitAnyWorkers(tx);
  return selectChosen(tx, scope, securedSelectUnder(tx.db, sourceUnder(rights), rights), choice, options);
}

async function seenInMemory(
  scope: ReadScope,
  query: VersionQuery,
  secured: SecuredTable,
  sightline: Sightline,
): Promise<PlacedVersion[]> {
  const columns = secured.columns.slice(0, scope.layout.table.columns.length);
  const see = await sightline.judge({ ...secured, columns });
  const filterValues = await filterValueReader(scope, secured.filters);
  const versions = await scope.stores.history.select(query);
  return versions
    .sort((left, right) => left.bsk - right.bsk)
    .flatMap((version) => {
      const seen = see(version.bsk, decodeFields(version.row), filterValues(version));
      return seen ? [{ ...version, row: encodeFields(seen) }] : [];
    });
}

async function selectChosen(
  tx: SqlTransaction,
  { layout: { table }, shape }: Pick<ReadScope, 'layout' | 'shape'>,
  seen: Fragment,
  choice: VersionQuery,
  options: Pick<ReadOptions, 'withDomain'> = {},
): Promise<Row[]> {
  const list = join(table.columns.map(({ name }) => identifier(name)));
  const clauses = versionClauses(table, { ...choice, knownAt: 'ever' });
  const decode = placedDecoder(shape, options);
  const parts: Row[][] = [];
  await forEachPart(tx, sql`select bsk, bdomain, ${list} from (${seen}) seen ${clauses}`, (lines) =>
    parts.push(decode(lines)),
  );
  return parts.flat();
}

/** Applies `where`, `orderBy` and `limit` to a query that is not of a table, and gives typed rows. */
export function readSeenSelect(
  tx: SqlTransaction,
  select: Fragment,
  columns: readonly Pick<StoredColumn, 'name' | 'type'>[],
  key: readonly string[],
  given: Pick<SeenOptions, 'where' | 'orderBy' | 'limit' | 'signal'>,
): Promise<Row[]> {
  const schema = readOptionsSchema.pick({ where: true, orderBy: true, limit: true, signal: true });
  const options = checkInput(schema, given, 'The options of the read');
  // A mart's columns may have names that are reserved in a table, so the query is read by position.
  const names = columns.map((_, position) => `c${position}`);
  const blank = evolveTable(undefined, defineTable({ name: 'mart', key: ['c'], columns: { c: 'text' } }));
  const named: StoredTable = {
    ...blank,
    key,
    columns: columns.map(({ name, type }) => ({ ...(blank.columns[0] as StoredColumn), name, type })),
  };
  const numbered = { ...named, columns: named.columns.map((c, i) => ({ ...c, name: names[i] as string })) };
  const shape = new RowShape(named, named);
  const choice = buildChoice({ shape, layout: new RowLayout(named) }, options);
  const seen = sql`select *, ''::text as bdomain, 0 as bsk from (${select}) mart (${raw(names.join(', '))})`;
  return selectChosen(tx, { shape, layout: new RowLayout(numbered) }, seen, choice);
}
