import { unescape as decode } from 'node:querystring';
import { RedError } from '@red/core';
import { checkInput } from '@red/core/internal';
import type { ConnectionOptions, FieldPacket } from 'mysql2';
import { z } from 'zod';
import type { Incremental, Whole } from '../remote/cursor-options.js';
import { unfitCursor } from '../remote/cursor-tracker.js';
import { type Position, positionText } from '../remote/position.js';
import { readFailure } from '../remote/remote-error.js';
import { addressOf } from '../remote/remote-options.js';
import { type CursorSource, type Reading, type RowSource, remoteSource } from '../remote/remote-source.js';
import { type Row, rowMaker } from '../remote/rows.js';
import { borrowConnection } from '../remote/shared-connection.js';
import {
  queryTextSchema,
  type SqlOptions,
  sqlShape,
  sqlSubject,
  tableOrQuery,
} from '../remote/sql-options.js';
import { jsonText } from '../remote/window-checksum.js';
import type { MysqlTarget } from './connection-options.js';
import { canBeCursor, type MysqlColumn, mysqlColumn, quoteName } from './mysql-column.js';
import { openConnection } from './open-connection.js';

export type MysqlOptions = SqlOptions<string>;

const optionsSchema = z.strictObject({ ...sqlShape, query: queryTextSchema.optional() }).check(tableOrQuery);

/**
 * A table or a query of MySQL or MariaDB, read from one snapshot, with every value as text.
 *
 * @example mysql('mysql://reader@localhost/shop', { table: 'orders', cursor: 'updated_at' })
 */
export function mysql(target: MysqlTarget, options: Incremental<MysqlOptions>): CursorSource;
export function mysql(target: MysqlTarget, options: Whole<MysqlOptions>): RowSource;
export function mysql(target: MysqlTarget, given: MysqlOptions): RowSource | CursorSource {
  const options = checkInput(optionsSchema, given, 'The options of mysql()');
  const { table, query, columns, cursor } = options;
  const subject = sqlSubject('MySQL', table);
  const relation = table ? table.map(quoteName).join('.') : `(${query}\n) as source`;
  const selected = columns?.map(quoteName).join(', ') ?? '*';

  function condition(fields: readonly FieldPacket[], from: Position | undefined): string {
    if (!cursor) return 'true';
    if (!fields.some((field) => field.name === cursor.column && canBeCursor(field)))
      throw unfitCursor(subject, cursor.column);
    const column = quoteName(cursor.column);
    return from ? `${column} >= ${literal(from)} or ${column} is null` : 'true';
  }

  async function* batches({ from, progress, shared, signal, setHeader }: Reading): AsyncGenerator<Row[]> {
    const { server, database } = placeOf(target);
    const { connection, release } = await borrowConnection(shared, server, () =>
      openConnection(target, progress !== undefined || shared !== undefined, signal),
    );
    try {
      if (shared && database) await connection.fields(`use ${quoteName(database)}`);
      const fields = await connection.fields(`select ${selected} from ${relation} limit 0`);
      const header = fields.map(({ name }) => name);
      setHeader(header);
      const makeRow = rowMaker(header);
      const readers = fields.map(mysqlColumn);
      const values = readers.map(({ expression }) => expression);
      const select = (list: string, start: Position | undefined): AsyncIterable<(Buffer | null)[]> =>
        connection.rows(`select ${list} from ${relation} where ${condition(fields, start)}`);

      async function* fetch(): AsyncGenerator<Row[]> {
        for await (const cells of select(values.join(', '), from))
          yield [makeRow((index) => cells[index] && (readers[index] as MysqlColumn).text(cells[index]))];
      }
      async function checksumFrom(start: Position | undefined): Promise<string> {
        let checksum = '';
        for await (const cells of select(checksumOf(values), start)) checksum = cells.join(':');
        return checksum;
      }
      progress?.hear(connection.activity);
      yield* progress?.unlessUnchanged(checksumFrom, fetch) ?? fetch();
    } finally {
      await release();
    }
  }

  return remoteSource(
    {
      subject,
      identity: [serverOf(target), relation, selected],
      snapshotKey: placeOf(target).server,
      valueFormat: { decimalMark: '.' },
      batches,
      failure: (error) => mysqlFailure(subject, error),
    },
    options,
  );
}

/** Each value is hashed by itself, because columns can differ in character set, and a long text would become NULL. */
function checksumOf(values: readonly string[]): string {
  const row = `concat_ws(',', ${values.map((value) => `ifnull(sha2(${value}, 224), '')`).join(', ')})`;
  return `count(*), sum(cast(conv(left(sha2(${row}, 224), 15), 16, 10) as unsigned))`;
}

/** One connection can read all the databases of a server. */
function placeOf(target: MysqlTarget): { readonly server: string; readonly database: string | undefined } {
  const {
    uri = '',
    database,
    host,
    port,
    socketPath,
    user,
    ssl,
  }: ConnectionOptions = typeof target === 'string' ? { uri: target } : target;
  const [, address = '', path = '', query = ''] = /^\w+:\/\/([^/?]*)\/?([^?]*)(.*)/s.exec(uri) ?? [];
  return {
    server: jsonText([address, query, host, port, socketPath, user, ssl]),
    database: database ?? (decode(path) || undefined),
  };
}

/** A position holds only digits and separators, so nothing needs an escape. The session is in UTC. */
function literal(position: Position): string {
  const text = positionText(position);
  return position.kind === 'number' ? text : `'${text.replace('T', ' ').replace('Z', '')}'`;
}

function serverOf(target: MysqlTarget): unknown {
  if (typeof target === 'string' && /^(?:mysql|mariadb):\/\//.test(target)) return addressOf(target);
  if (typeof target === 'object' && target !== null && !('query' in target))
    return [
      addressOf(target.uri ?? ''),
      target.host,
      target.port,
      target.socketPath,
      target.database,
      target.user,
    ];
  throw new RedError(
    'INVALID_OPTIONS',
    'mysql() takes a mysql:// or mariadb:// URL, or the connection options of mysql2. It opens its own connection.',
  );
}

// These speak of names, syntax and certificates alone. Others can quote a row or a login.
const harmless =
  /^(?:ER_(?:NO_SUCH_TABLE|BAD_FIELD_ERROR|BAD_DB_ERROR|NO_DB_ERROR|PARSE_ERROR|DUP_FIELDNAME)|HANDSHAKE_(?:NO_SSL_SUPPORT|SSL_ERROR))$/;

function mysqlFailure(subject: string, error: unknown): RedError {
  if (error instanceof RedError) return error;
  const { code = '', errno, message } = error as { code?: string; errno?: number; message?: string };
  return readFailure(subject, code || errno, harmless.test(code) ? message : undefined);
}
