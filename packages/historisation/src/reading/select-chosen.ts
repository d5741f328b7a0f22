import {
  checkInput,
  defineTable,
  type Fragment,
  identifier,
  join,
  raw,
  type SqlTransaction,
  sql,
} from '@red/core';
import { evolveTable } from '../definition/evolve-table.js';
import { RowLayout } from '../definition/row-layout.js';
import type { StoredColumn, StoredTable } from '../definition/stored-table.js';
import { forEachPart } from '../storage/postgres/copy-lines.js';
import { versionClauses } from '../storage/postgres/version-select.js';
import type { VersionQuery } from '../storage/version-query.js';
import { buildChoice } from './build-query.js';
import { type ReadOptions, readOptionsSchema } from './read-options.js';
import { RowShape } from './row-shape.js';
import { placedDecoder, type Row } from './select-rows.js';
import type { ReadScope } from './with-table.js';

/** Applies a read's filters, order and limit to a query with `bsk`, the domain and the table's columns. */
export async function selectChosen(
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
  given: Pick<ReadOptions, 'where' | 'orderBy' | 'limit' | 'signal'>,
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
