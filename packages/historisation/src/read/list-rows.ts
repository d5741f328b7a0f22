import { decodeFields } from '@red/core/internal';
import type { Ordering, SortKey, VersionQuery } from '../model/records/version-query.js';
import type { RowSource } from '../store/ports/history-store.js';
import { FieldReader } from '../store/postgres/copy-lines.js';
import { readPlace } from '../store/postgres/history-lines.js';
import { openToken, sealToken, tokenKey } from './page-token.js';
import type { CheckedReadOptions, Page } from './read-options.js';
import type { ReadScope } from './with-table.js';

export type Row = Record<string, unknown>;
/** What `read` and `readAs` give. */
export type ReadResult = Row[] | Page<Row, boolean>;

/** Turns a part of a read's result into rows. */
export type PartDecoder = (lines: readonly string[]) => Row[];

/** A read that is ready to run. */
export interface List extends Pick<ReadScope, 'layout' | 'shape'> {
  readonly storage: Pick<ReadScope['storage'], 'pageSecret'>;
  readonly source: RowSource;
  readonly query: VersionQuery;
  /** What the rows depend on besides the table and the options, such as the reader. A token holds only for the same. */
  readonly context?: unknown;
}

export interface ListRequest extends CheckedReadOptions {
  /** The versions of all dates: those that are believed at `knownAt`, or also the closed ones. */
  readonly history?: 'believed' | 'ever' | undefined;
}

/** The times of a list's versions, given its date and its stamp. */
export function timesOf(
  { history }: ListRequest,
  on: string,
  stamp: string | undefined,
): Pick<VersionQuery, 'on' | 'knownAt'> {
  return { on: history ? undefined : on, knownAt: history === 'ever' ? history : stamp };
}

export function wantsPage({ page, count }: CheckedReadOptions): boolean {
  return page !== undefined || count !== undefined;
}

/** The result for a table that was never loaded. */
export function emptyResult(options: CheckedReadOptions): ReadResult {
  return wantsPage(options) ? { rows: [], next: undefined, count: options.count ? 0 : undefined } : [];
}

export async function listRows(list: List, options: CheckedReadOptions): Promise<ReadResult> {
  const { page } = options;
  const [found, count] = await Promise.all([
    page ? readPage(list, options, page) : readAll(list, options),
    options.count ? list.source.countRows(list.query) : undefined,
  ]);
  return wantsPage(options) ? { ...found, count } : found.rows;
}

/** Runs a read as one statement. `take` gets the result in parts, and may decode them later. */
export function streamRows(
  { source, query, shape }: List,
  { columns, withDomain = false }: CheckedReadOptions,
  take: (lines: string[], decode: PartDecoder) => void,
): Promise<void> {
  const chosen = shape.only(columns);
  const decodeLine = (line: string): Row => {
    if (!withDomain) return chosen.row(line);
    const { row, domain } = splitLine(line);
    return chosen.shown(row, domain, true);
  };
  const decode: PartDecoder = (lines) => lines.map(decodeLine);
  const needed = columns && chosen.positions;
  return source.selectRows({ ...query, needed }, withDomain, (lines) => take(lines, decode));
}

type Found = Pick<Page<Row, false>, 'rows' | 'next'>;

async function readAll(list: List, options: CheckedReadOptions): Promise<Found> {
  const rows: Row[] = [];
  await streamRows(list, options, (lines, decode) => {
    for (const row of decode(lines)) rows.push(row);
  });
  return { rows, next: undefined };
}

async function readPage(
  list: List,
  options: CheckedReadOptions,
  { size, after: token }: NonNullable<CheckedReadOptions['page']>,
): Promise<Found> {
  const { storage, source, query, shape } = list;
  const chosen = shape.only(options.columns);
  const sortPositions = (query.order as Ordering[]).map(({ position }) => position);
  const needed = options.columns && [...chosen.positions, ...sortPositions];
  const key = storage.pageSecret().then((secret) => tokenKey(secret, identityOf(list, options)));
  const after = typeof token === 'string' ? openToken(await key, token) : undefined;

  const parts: string[][] = [];
  // One more row tells whether there is a next page.
  const selected = source.selectRows({ ...query, needed, after, limit: size + 1 }, true, (lines) =>
    parts.push(lines),
  );
  await Promise.all([key, selected]);
  const found = parts.flat().map(splitLine);
  const rows = found.slice(0, size).map(({ row, domain }) => chosen.shown(row, domain, options.withDomain));
  const last = found[size - 1];
  if (!last || found.length === size) return { rows, next: undefined };
  const fields = decodeFields(last.row);
  const values = sortPositions.map((position) => fields[position] ?? null);
  return { rows, next: sealToken(await key, { ...last, values }) };
}

/** All that decides which rows a list has, and in which order. The size of a page and the columns shown may vary. */
function identityOf({ layout: { table }, query, context }: List, options: CheckedReadOptions): unknown {
  const conditions = (query.conditions ?? []).map((condition) => JSON.stringify(condition)).sort();
  const order = (query.order as Ordering[]).map(({ position, descending }) => {
    const column = table.columns[position];
    return [column?.id, column?.type, descending];
  });
  return [
    table.name,
    conditions,
    order,
    options.domain,
    options.on,
    options.knownAt,
    !!options.fused,
    context,
  ];
}

/** Splits a line that starts with `bsk` and the domain. */
export function splitLine(line: string): Omit<SortKey, 'values'> & { row: string } {
  const fields = new FieldReader(line);
  const { bsk, domain } = readPlace(fields);
  return { bsk, domain, row: fields.rest() };
}
