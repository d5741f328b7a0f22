import {
  checkInput,
  type Fragment,
  identifier,
  join,
  RedError,
  raw,
  type SqlDatabase,
  schemaOfUrl,
  sql,
  sqlStateOf,
} from '@red/core';
import { z } from 'zod';
import type { Incremental, Whole } from '../remote/cursor-options.js';
import { readFailure } from '../remote/remote-error.js';
import { type CursorSource, type RowSource, remoteSource } from '../remote/remote-source.js';
import {
  queryTextSchema,
  type SqlOptions,
  sqlShape,
  sqlSubject,
  tableOrQuery,
} from '../remote/sql-options.js';
import { fetchRows } from './fetch-rows.js';
import { isWarehouse, type PostgresTarget, serverOf } from './postgres-target.js';

/** `query` is text, or a fragment made with core's `sql`, whose values are bound. */
export type PostgresOptions = SqlOptions<string | Fragment>;

export type PostgresSource = RowSource & {
  /** Set where the rows are in a warehouse's own database, so that a load can compare them there. */
  readonly inDatabase?: { readonly db: SqlDatabase; readonly query: Fragment };
};

const fragmentSchema = z.object({ texts: z.array(z.string()), values: z.array(z.string().nullable()) });
const optionsSchema = z
  .strictObject({ ...sqlShape, query: z.union([queryTextSchema.transform(raw), fragmentSchema]).optional() })
  .check(tableOrQuery);

/**
 * A table or a query, read from one snapshot, with every value as text.
 *
 * @example postgres('postgres://localhost/shop', { table: 'sales.orders', cursor: 'updated_at' })
 */
export function postgres(target: PostgresTarget, options: Incremental<PostgresOptions>): CursorSource;
export function postgres(target: PostgresTarget, options: Whole<PostgresOptions>): PostgresSource;
export function postgres(target: PostgresTarget, given: PostgresOptions): PostgresSource | CursorSource {
  const options = checkInput(optionsSchema, given, 'The options of postgres()');
  const { table, columns, cursor } = options;
  const subject = sqlSubject('Postgres', table);
  const schema = (typeof target === 'string' && schemaOfUrl(target)) || 'public';
  // The line end closes a comment at the end of the query.
  const relation = table
    ? identifier(...[schema, ...table].slice(-2))
    : sql`(${options.query as Fragment}\n) as source`;
  const query = sql`select ${columns ? join(columns.map((name) => identifier(name))) : raw('*')} from ${relation}`;

  const source = remoteSource(
    {
      subject,
      identity: [serverOf(target), query],
      spelling: { decimalMark: '.' },
      batches: (reading) => fetchRows(target, { subject, query, cursorColumn: cursor?.column }, reading),
      failure: (error) => postgresFailure(subject, error),
    },
    options,
  );
  return isWarehouse(target) && !cursor ? { ...source, inDatabase: { db: target, query } } : source;
}

function postgresFailure(subject: string, error: unknown): RedError {
  const sqlState = sqlStateOf(error);
  if (error instanceof RedError && sqlState === undefined) return error;
  const { code, message } = error as { code?: string; message?: string };
  // Only these classes speak of names and syntax alone. Others can quote a row or a login.
  const harmless = /^(?:42|3D|3F|25)/.test(sqlState ?? code ?? '');
  return readFailure(subject, sqlState ?? code, harmless ? message : undefined);
}
