import type { Database } from '@red/core';
import { readerIn, streamParts } from '@red/historisation/internal';
import { byProperties } from '../../output/print-listing.js';
import { readerOption } from '../../session/reader-flags.js';
import type { Session } from '../../session/session.js';
import { type ChosenList, type ListFlags, readListFlags } from './list-flags.js';
import {
  numberColumns,
  type Row,
  type Rows,
  type SortKey,
  sortRows,
  withinBounds,
} from './numbers-in-text.js';

interface ShowFlags extends ListFlags {
  readonly limit?: number;
}

export async function show(session: Session, flags: ShowFlags, name: string): Promise<void> {
  const db = await session.openToRead();
  const list = await readListFlags(db, flags, name);
  const { table, shape, columns } = list;
  const rows = await chosenRows(session, db, list, flags);

  const header = columns ?? shape.columns.map((column) => column.name);
  const none = `No rows${!table ? '' : flags.on === undefined ? ' today' : ` on ${flags.on}`}.`;
  await session.print({ ...byProperties(columns ? narrowed(rows, columns) : rows, header), none });
}

/** The library filters and sorts the rows, except where text has to be compared as numbers. */
async function chosenRows(session: Session, db: Database, list: ChosenList, flags: ShowFlags): Promise<Rows> {
  const { target, shape, knownAt, where, bounds, order } = list;
  const { on, domain, fused, limit } = flags;
  const reader = readerIn(readerOption(flags));
  const options = { on, knownAt, domain, fused, where, signal: session.signal };

  function read(more: { orderBy?: SortKey[] | false; limit?: number | undefined }): Rows {
    const all = { ...options, ...more, ...(bounds.length > 0 && { limit: undefined }) };
    const rows = flattened(streamParts(db, target, all, reader));
    return bounds.length > 0 ? first(withinBounds(rows, bounds), more.limit) : rows;
  }

  const asNumbers = await numberColumns(shape, order, () => read({ orderBy: false }));
  if (asNumbers.length === 0) return read({ orderBy: order, limit });
  return sortRows(shape, read({}), order, asNumbers, limit);
}

async function* flattened(parts: AsyncIterable<Row[]>): AsyncGenerator<Row> {
  for await (const part of parts) for (const row of part) yield row;
}

async function* first(rows: Rows, limit: number = Number.POSITIVE_INFINITY): AsyncGenerator<Row> {
  let left = limit;
  if (left === 0) return;
  for await (const row of rows) {
    yield row;
    if (--left === 0) return;
  }
}

async function* narrowed(rows: Rows, columns: readonly string[]): AsyncGenerator<Row> {
  for await (const row of rows) yield Object.fromEntries(columns.map((name) => [name, row[name]]));
}
