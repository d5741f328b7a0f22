import { type Fragment, identifier, RedError, sql } from '@red/core';
import { advise, checkInput, join, raw, remedy, sqlStateOf } from '@red/core/internal';
import { z } from 'zod';
import type { Incremental, Whole } from '../remote/cursor-options.js';
import { readFailure, remoteError } from '../remote/remote-error.js';
import { type CursorSource, type RowSource, remoteSource } from '../remote/remote-source.js';
import {
  queryTextSchema,
  type SqlOptions,
  sqlShape,
  sqlSubject,
  tableOrQuery,
} from '../remote/sql-options.js';
import { fetchRows } from './fetch-rows.js';
import { databaseOf, isWarehouse, type PostgresTarget, serverOf } from './postgres-target.js';

/** `query` is text, or a fragment made with core's `sql`, whose values are bound. */
export interface PostgresOptions extends SqlOptions<string | Fragment> {
  /** Reads just the rows that a row-level security policy shows. Unset, a source with such a policy is refused. */
  readonly acceptRowSecurity?: boolean | undefined;
}

export type PostgresSource = RowSource;

const fragmentSchema = z.object({ texts: z.array(z.string()), values: z.array(z.string().nullable()) });
const optionsSchema = z
  .strictObject({
    ...sqlShape,
    query: z.union([queryTextSchema.transform(raw), fragmentSchema]).optional(),
    acceptRowSecurity: z.boolean().default(false),
  })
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
  const { table, columns, cursor, acceptRowSecurity } = options;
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
      snapshotKey: databaseOf(target),
      valueFormat: { decimalMark: '.' },
      batches: (reading) =>
        fetchRows(target, { subject, query, cursorColumn: cursor?.column, acceptRowSecurity }, reading),
      failure: (error) => postgresFailure(subject, error),
    },
    options,
  );
  return isWarehouse(target) && !cursor
    ? { ...source, inDatabase: { db: target, query, acceptsRowSecurity: acceptRowSecurity } }
    : source;
}

/** Prisma's URLs name the default schema in the parameter `schema`. */
function schemaOfUrl(url: string): string | null {
  return new URLSearchParams(/\?(.*)/s.exec(url)?.[1]).get('schema');
}

const insufficientPrivilege = '42501';

function postgresFailure(subject: string, error: unknown): RedError {
  const sqlState = sqlStateOf(error);
  if (error instanceof RedError && sqlState === undefined) return error;
  const { code, message } = error as { code?: string; message?: string };
  if ((sqlState ?? code) === insufficientPrivilege)
    return remoteError(
      'SOURCE_FAILED',
      subject,
      `the login may not read all of it (${message})`,
      advise`Grant it what it lacks. To load just the rows that a row-level security policy shows, set ${remedy.setting('acceptRowSecurity', true)}`,
      { sourceCode: insufficientPrivilege },
    );
  // Only these classes speak of names and syntax alone. Others can quote a row or a login.
  const harmless = /^(?:42|3D|3F|25)/.test(sqlState ?? code ?? '');
  return readFailure(subject, sqlState ?? code, harmless ? message : undefined);
}
