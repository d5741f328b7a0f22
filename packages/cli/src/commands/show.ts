import type { Table } from '@red/core';
import { type Order, readStream } from '@red/historisation';
import { byProperties, type Format, printListing } from '../output/print-listing.js';
import { findColumn, findTable, readKnownAt } from '../session/find-table.js';
import type { Session } from '../session/session.js';
import { comparedAsText, readConditions } from './show-conditions.js';

interface ShowFlags {
  readonly on?: string;
  readonly knownAt?: string;
  readonly domain?: string;
  readonly where?: readonly string[];
  readonly columns?: readonly string[];
  readonly orderBy?: readonly string[];
  readonly limit?: number;
  readonly fused?: boolean;
  readonly as?: string;
  readonly format: Format;
}

type Row = Record<string, unknown>;

export async function show(session: Session, flags: ShowFlags, name: string): Promise<void> {
  const db = await session.toRead();
  const table = await findTable(db, name);
  const chosen = flags.columns?.map((column) => findColumn(table, column));
  const options = {
    on: flags.on,
    knownAt: await readKnownAt(db, table, flags.knownAt),
    domain: flags.domain,
    where: flags.where && readConditions(table, flags.where),
    orderBy: flags.orderBy?.map((order) => readOrder(table, order)),
    limit: flags.limit,
    signal: session.signal,
  };
  for (const column of comparedAsText(table, options.where ?? {})) {
    session.output.say(`Column "${column}" is text, so it is compared letter by letter: 9 comes after 10.`);
  }
  const rows: Iterable<Row> | AsyncIterable<Row> =
    flags.as === undefined
      ? readStream(db, table, { ...options, fused: flags.fused })
      : await (await import('@red/security-views')).readAs(db, flags.as, table, options);

  await printListing(session, flags.format, {
    ...byProperties(
      chosen ? narrowed(rows, chosen) : rows,
      chosen ?? table.columns.map((column) => column.name),
    ),
    none: `No rows${flags.on === undefined ? ' today' : ` on ${flags.on}`}.`,
  });
}

function readOrder(table: Table, order: string): Order<Row> {
  return {
    column: findColumn(table, order.replace(/:(?:asc|desc)$/i, '')),
    descending: /:desc$/i.test(order),
  };
}

async function* narrowed(
  rows: Iterable<Row> | AsyncIterable<Row>,
  columns: readonly string[],
): AsyncGenerator<Row> {
  for await (const row of rows) yield Object.fromEntries(columns.map((name) => [name, row[name]]));
}
