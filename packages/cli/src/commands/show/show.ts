import type { Database, Table } from '@red/core';
import { readStream } from '@red/historisation';
import { byProperties } from '../../output/print-listing.js';
import { findColumn, findTable, readKnownAt } from '../../session/find-table.js';
import { type ReaderFlags, readerOption } from '../../session/reader-flags.js';
import type { Session } from '../../session/session.js';
import {
  numberColumns,
  type Row,
  type Rows,
  type SortKey,
  sortRows,
  splitBounds,
  withinBounds,
} from './numbers-in-text.js';
import { readConditions } from './where-conditions.js';

interface ShowFlags extends ReaderFlags {
  readonly on?: string;
  readonly knownAt?: string;
  readonly domain?: string;
  readonly where?: readonly string[];
  readonly columns?: readonly string[];
  readonly orderBy?: readonly string[];
  readonly limit?: number;
  readonly fused?: boolean;
}

export async function show(session: Session, flags: ShowFlags, name: string): Promise<void> {
  const db = await session.openToRead();
  const table = await findTable(db, name);
  const chosen = flags.columns?.map((column) => findColumn(table, column));
  const rows = await chosenRows(session, db, table, flags);

  const header = chosen ?? table.columns.map((column) => column.name);
  const none = `No rows${flags.on === undefined ? ' today' : ` on ${flags.on}`}.`;
  await session.print({ ...byProperties(chosen ? narrowed(rows, chosen) : rows, header), none });
}

/** The library filters and sorts the rows, except where text has to be compared as numbers. */
async function chosenRows(session: Session, db: Database, table: Table, flags: ShowFlags): Promise<Rows> {
  const { where, bounds } = splitBounds(table, readConditions(table, flags.where ?? []));
  const order = flags.orderBy?.map((each) => readOrder(table, each)) ?? [];
  const { on, domain, fused, limit } = flags;
  const { reader } = readerOption(flags);
  const knownAt = await readKnownAt(db, table, flags.knownAt);
  const options = { on, knownAt, domain, where, signal: session.signal };

  async function read(more: { orderBy?: SortKey[] | false; limit?: number | undefined }): Promise<Rows> {
    const all = { ...options, ...more, ...(bounds.length > 0 && { limit: undefined }) };
    const rows =
      reader === undefined
        ? readStream(db, table, { ...all, fused })
        : await (await import('@red/security-views')).readAs(db, reader, table, all);
    return bounds.length > 0 ? first(withinBounds(rows, bounds), more.limit) : rows;
  }

  const asNumbers = await numberColumns(table, order, () => read({ orderBy: false }));
  if (asNumbers.length === 0) return read({ orderBy: order, limit });
  return sortRows(table, await read({}), order, asNumbers, limit);
}

async function* first(rows: Rows, limit: number = Number.POSITIVE_INFINITY): AsyncGenerator<Row> {
  let left = limit;
  if (left === 0) return;
  for await (const row of rows) {
    yield row;
    if (--left === 0) return;
  }
}

function readOrder(table: Table, order: string): SortKey {
  const column = findColumn(table, order.replace(/:(?:asc|desc)$/i, ''));
  return { column, descending: /:desc$/i.test(order) };
}

async function* narrowed(rows: Rows, columns: readonly string[]): AsyncGenerator<Row> {
  for await (const row of rows) yield Object.fromEntries(columns.map((name) => [name, row[name]]));
}
