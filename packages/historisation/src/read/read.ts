import type { Database, RowOf, Table } from '@red/core';
import { emptyResult, listRows, type ReadResult } from './list-rows.js';
import { listOf, streamParts } from './open-list.js';
import { readOneKey } from './read-one-key.js';
import {
  checkReadOptions,
  type Page,
  type PageOptions,
  pagedOptionsSchema,
  type ReadOptions,
  readOptionsSchema,
  type Shown,
} from './read-options.js';
import { readShortList } from './read-short-list.js';
import { withTable } from './with-table.js';

/**
 * A page of a table's rows, their count, or both.
 *
 * @example const { rows, next } = await read(db, customer, { orderBy: 'name', page: { size: 50, after } });
 */
export function read<
  T extends Table,
  const WithDomain extends boolean = false,
  Chosen extends keyof RowOf<T> & string = never,
  const Counted extends boolean = false,
>(
  db: Database,
  table: T,
  options: ReadOptions<T, WithDomain, Chosen> & PageOptions<Counted>,
): Promise<Page<Shown<RowOf<T>, WithDomain, Chosen>, Counted>>;
/**
 * The rows of a table on a business date, as known at a technical time. A table that was never loaded has none.
 *
 * @example await read(db, customer, { on: '2026-03-01', knownAt: run.knownAt, where: { region: 'North' } });
 */
export function read<
  T extends Table,
  const WithDomain extends boolean = false,
  Chosen extends keyof RowOf<T> & string = never,
>(
  db: Database,
  table: T,
  options?: ReadOptions<T, WithDomain, Chosen>,
): Promise<Shown<RowOf<T>, WithDomain, Chosen>[]>;
export async function read(db: Database, table: Table, options: object = {}): Promise<ReadResult> {
  const checked = checkReadOptions(pagedOptionsSchema, options);
  return (
    (await readOneKey(db, table, checked)) ??
    (await readShortList(db, table, checked)) ??
    (await withTable(db, table, checked, async (scope) => listRows(await listOf(scope, checked), checked))) ??
    emptyResult(checked)
  );
}

/**
 * Like `read`, in bounded memory. Rows are buffered as fast as the database sends them, so a slow consumer holds no
 * connection. All rows show what was known when the read began.
 */
export async function* readStream<
  T extends Table,
  const WithDomain extends boolean = false,
  Chosen extends keyof RowOf<T> & string = never,
>(
  db: Database,
  table: T,
  options: ReadOptions<T, WithDomain, Chosen> = {},
): AsyncGenerator<Shown<RowOf<T>, WithDomain, Chosen>> {
  for await (const rows of streamParts(db, table, checkReadOptions(readOptionsSchema, options), undefined))
    for (const row of rows) yield row as Shown<RowOf<T>, WithDomain, Chosen>;
}
