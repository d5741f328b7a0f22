import { EventEmitter, once } from 'node:events';
import type { Database, RowOf, Table } from '@red/core';
import { allowLateAwait, throwIfCancelled } from '@red/core/internal';
import { Backlog } from './backlog.js';
import { buildQuery } from './build-query.js';
import { fusedRows } from './fused-rows.js';
import { settledStamp, stampForOneStatement } from './known-at.js';
import {
  emptyResult,
  type List,
  listRows,
  type PartDecoder,
  type ReadResult,
  streamRows,
} from './list-rows.js';
import { readOneKey } from './read-one-key.js';
import {
  type CheckedReadOptions,
  checkReadOptions,
  type Page,
  type PageOptions,
  pagedOptionsSchema,
  type ReadOptions,
  readOptionsSchema,
  type Shown,
} from './read-options.js';
import { readShortList } from './read-short-list.js';
import { type ReadScope, withTable } from './with-table.js';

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

async function listOf(scope: ReadScope, options: CheckedReadOptions): Promise<List> {
  const { knownAt, fused } = options;
  const query = {
    ...(await buildQuery(scope, options)),
    knownAt: await (fused ? settledStamp : stampForOneStatement)(scope, knownAt),
  };
  return { ...scope, query, source: fused ? await fusedRows(scope, query) : scope.stores.history };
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
  const checked = checkReadOptions(readOptionsSchema, options);
  const closed = new AbortController();
  const signal = checked.signal ? AbortSignal.any([checked.signal, closed.signal]) : closed.signal;
  const backlog = new Backlog();
  let decode: PartDecoder = () => [];
  const progress = new EventEmitter();
  let ended = false;

  const sending = withTable(db, table, { signal }, async (scope) =>
    streamRows(await listOf(scope, checked), checked, (lines, decoder) => {
      decode = decoder;
      backlog.add(lines);
      progress.emit('progress');
    }),
  ).finally(() => {
    ended = true;
    progress.emit('progress');
  });
  allowLateAwait(sending);

  try {
    for (let lines = backlog.take(); lines || !ended; lines = backlog.take()) {
      throwIfCancelled(signal);
      if (lines) for (const row of decode(lines)) yield row as Shown<RowOf<T>, WithDomain, Chosen>;
      else await once(progress, 'progress');
    }
    await sending;
  } finally {
    closed.abort();
    await sending.catch(() => {});
    backlog.close();
  }
}
