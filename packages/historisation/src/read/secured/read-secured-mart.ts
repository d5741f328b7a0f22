import { defineTable, type SqlTransaction, sql } from '@red/core';
import { checkInput, raw } from '@red/core/internal';
import type { CheckedReader } from '../../model/access/reader.js';
import { evolveTable } from '../../model/table/evolve-table.js';
import { RowLayout } from '../../model/table/row-layout.js';
import type { StoredColumn, StoredTable } from '../../model/table/stored-table.js';
import { martSource } from '../../views/marts/mart-source.js';
import { storedMarts } from '../../views/marts/stored-mart.js';
import { selectForReader } from '../../views/secured/secured-select.js';
import { buildFilter } from '../build-query.js';
import { type ReadOptions, readOptionsSchema } from '../read-options.js';
import { RowShape } from '../row-shape.js';
import { type Row, selectFrom } from '../select-rows.js';

/** Reads a mart as this reader sees it. A mart that does not exist has no rows. */
export async function readSecuredMart(
  tx: SqlTransaction,
  martName: string,
  given: Pick<ReadOptions, 'where' | 'orderBy' | 'limit' | 'signal'>,
  reader: CheckedReader,
): Promise<Row[]> {
  const mart = (await storedMarts(tx)).find(({ name }) => name === martName);
  if (!mart) return [];
  const { columns, key } = mart;
  const { select } = await selectForReader(tx, martSource(tx.db, mart), reader);
  const schema = readOptionsSchema.pick({ where: true, orderBy: true, limit: true, signal: true });
  const options = checkInput(schema, given, 'The options of the read');
  // The mart is described as a table, to reuse the filters of `read`. Its columns may have names that a table reserves,
  // such as `bsk`, so the SQL calls them c0, c1 and so on.
  const names = columns.map((_, position) => `c${position}`);
  const blank = evolveTable(undefined, defineTable({ name: 'mart', key: ['c'], columns: { c: 'text' } }));
  const named: StoredTable = {
    ...blank,
    key,
    columns: columns.map(({ name, type }) => ({ ...(blank.columns[0] as StoredColumn), name, type })),
  };
  const numbered = { ...named, columns: named.columns.map((c, i) => ({ ...c, name: names[i] as string })) };
  const shape = new RowShape(named, named);
  const filter = buildFilter({ shape, layout: new RowLayout(named) }, options);
  const seen = sql`select *, ''::text as bdomain, 0 as bsk from (${select}) mart (${raw(names.join(', '))})`;
  return selectFrom(tx, { shape, layout: new RowLayout(numbered) }, seen, filter);
}
