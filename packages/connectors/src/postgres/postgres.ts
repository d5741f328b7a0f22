import { type Fragment, identifier, type RedError, sql } from '@red/core';
import { advise, checkInput, join, raw, remedy, sqlStateOf } from '@red/core/internal';
import { z } from 'zod';
import type { WithCursor, WithoutCursor } from '../remote/cursor-options.js';
import { readFailure, remoteError } from '../remote/remote-error.js';
import { type CursorSource, type RowSource, remoteSource } from '../remote/remote-source.js';
import { queryTextSchema, type SqlOptions, sqlLabel, sqlShape, tableOrQuery } from '../remote/sql-options.js';
import { describeRelation } from './describe-relation.js';
import { fetchRows } from './fetch-rows.js';
import { databaseOf, isWarehouse, type PostgresTarget, serverOf } from './postgres-target.js';

/** The options of `postgres`. `query` is text, or a fragment made with core's `sql`, whose values are bound. */
export interface PostgresOptions extends SqlOptions<string | Fragment> {
  /** Reads just the rows that a row-level security policy shows. Unset, a source with such a policy is refused. */
  readonly acceptRowSecurity?: boolean | undefined;
}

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
export function postgres(target: PostgresTarget, options: WithCursor<PostgresOptions>): CursorSource;
export function postgres(target: PostgresTarget, options: WithoutCursor<PostgresOptions>): RowSource;
export function postgres(target: PostgresTarget, given: PostgresOptions): RowSource | CursorSource {
  const options = checkInput(optionsSchema, given, 'The options of postgres()');
  const { table, columns, cursor, acceptRowSecurity } = options;
  const label = sqlLabel('Postgres', table);
  const schema = (typeof target === 'string' && schemaOfUrl(target)) || 'public';
  // The line end closes a comment at the end of the query.
  const relation = table
    ? identifier(...[schema, ...table].slice(-2))
    : sql`(${options.query as Fragment}\n) as source`;
  const query = sql`select ${columns ? join(columns.map((name) => identifier(name))) : raw('*')} from ${relation}`;

  const source = remoteSource(options, {
    label,
    identity: [serverOf(target), query],
    snapshotKey: databaseOf(target),
    valueFormat: { decimalMark: '.', hasTypedNumbers: true },
    batches: (context) =>
      fetchRows(target, { label, query, cursorColumn: cursor?.column, acceptRowSecurity }, context),
    describe: table && ((signal) => describeRelation(target, relation, signal)),
    failure: (error) => postgresFailure(label, error),
  });
  return isWarehouse(target) && !cursor
    ? { ...source, inDatabase: { db: target, query, acceptsRowSecurity: acceptRowSecurity } }
    : source;
}

/** Prisma's URLs name the default schema in the parameter `schema`. */
function schemaOfUrl(url: string): string | null {
  return new URLSearchParams(/\?(.*)/s.exec(url)?.[1]).get('schema');
}

const insufficientPrivilege = '42501';

function postgresFailure(label: string, error: unknown): RedError {
  const { code: clientCode, message } = error as { code?: string; message?: string };
  const code = sqlStateOf(error) ?? clientCode;
  // The messages of these classes are only about names and syntax. Others can quote a row or a login.
  const isSafe = /^(?:42|3D|3F|25)/.test(code ?? '');
  if (code !== insufficientPrivilege) return readFailure(label, code, isSafe ? message : undefined);
  const problem = `the login may not read all of it (${message})`;
  const advice = advise`Grant it what it lacks. To load just the rows that a row-level security policy shows, set ${remedy.setting('acceptRowSecurity', true)}`;
  return remoteError('SOURCE_FAILED', label, problem, advice, { sourceCode: code });
}
