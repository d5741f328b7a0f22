import { defineTable, identifier, sql, type Transaction } from '@red/core';
import { awaitAnyWorkers, join, raw } from '@red/core/internal';
import type { CheckedReader } from '../../model/access/reader.js';
import { evolveTable } from '../../model/table/evolve-table.js';
import { RowLayout } from '../../model/table/row-layout.js';
import type { StoredColumn, StoredTable } from '../../model/table/stored-table.js';
import { postgresRows } from '../../store/postgres/postgres-rows.js';
import { storageOf } from '../../store/storage-of.js';
import { martSource } from '../../views/marts/mart-source.js';
import { storedMarts } from '../../views/marts/stored-mart.js';
import { selectForReader } from '../../views/secured/secured-select.js';
import { buildFilter } from '../build-query.js';
import { emptyResult, type List, listRows, type ReadResult } from '../list-rows.js';
import { type CheckedReadOptions, checkReadOptions, pagedOptionsSchema } from '../read-options.js';
import { RowShape } from '../row-shape.js';
import { readerIdentity } from './reader-identity.js';

const optionsSchema = pagedOptionsSchema.omit({
  on: true,
  knownAt: true,
  domain: true,
  withDomain: true,
  fused: true,
});

export function checkMartReadOptions(given: unknown): CheckedReadOptions {
  return checkReadOptions(optionsSchema, given);
}

/** Reads a mart as this reader sees it. A mart that does not exist has no rows. */
export async function readSecuredMart(
  tx: Transaction,
  martName: string,
  options: CheckedReadOptions,
  reader: CheckedReader,
): Promise<ReadResult> {
  const list = await martList(tx, martName, options, reader);
  return list ? listRows(list, options) : emptyResult(options);
}

/** The rows of a mart, if it exists. Without a reader they are the owner's. */
export async function martList(
  tx: Transaction,
  martName: string,
  options: CheckedReadOptions,
  reader: CheckedReader | undefined,
): Promise<List | undefined> {
  if (tx.kind === 'memory') return undefined;
  const mart = (await storedMarts(tx)).find(({ name }) => name === martName);
  if (!mart) return undefined;
  const { columns, key } = mart;
  if (!reader) await awaitAnyWorkers(tx);
  const select = reader
    ? (await selectForReader(tx, martSource(tx.db, mart), reader)).select
    : sql`select ${join(columns.map(({ name }) => identifier(name)))} from ${tx.db.name('apb', mart.name)}`;
  // The mart is described as a table, to reuse the filters of `read`. Its columns may have names that a table reserves,
  // such as `bsk`, so the SQL calls them c0, c1 and so on.
  const names = columns.map((_, position) => `c${position}`);
  const blank = evolveTable(undefined, defineTable({ name: 'mart', key: ['c'], columns: { c: 'text' } }));
  const named: StoredTable = {
    ...blank,
    key,
    columns: columns.map(({ name, type }) => ({
      ...(blank.columns[0] as StoredColumn),
      id: name,
      name,
      type,
      nullable: true,
    })),
  };
  const numbered = { ...named, columns: named.columns.map((c, i) => ({ ...c, name: names[i] as string })) };
  const scope = { storage: storageOf(tx), shape: new RowShape(named, named), layout: new RowLayout(named) };
  const query = { ...buildFilter(scope, options), knownAt: 'ever' };
  // A mart's key may be missing, repeated or masked. Pages need a whole order, so rows with the same key are numbered.
  const sameKey = ['1::integer', ...scope.layout.keyPositions.map((position) => names[position])].join(', ');
  const number = options.page
    ? `row_number() over (partition by ${sameKey} order by mart::text collate "C")`
    : '0';
  const seen = sql`(select *, ''::text as bdomain, ${raw(number)} as bsk from (${select}) mart (${raw(names.join(', '))})) seen`;
  const source = postgresRows(tx, numbered, seen);
  return { ...scope, query, source, context: [martName, reader && readerIdentity(reader)] };
}
