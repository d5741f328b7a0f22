import { defineTable, type Fragment, identifier, type SqlTransaction, sql } from '@red/core';
import { checkInput, join, raw } from '@red/core/internal';
import type { VersionQuery } from '../model/records/version-query.js';
import { evolveTable } from '../model/table/evolve-table.js';
import { RowLayout } from '../model/table/row-layout.js';
import type { StoredColumn, StoredTable } from '../model/table/stored-table.js';
import { forEachPart } from '../store/postgres/copy-lines.js';
import { versionClauses } from '../store/postgres/version-select.js';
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
