import { unescape as decode } from 'node:querystring';
import { RedError } from '@red/core';
import { checkInput } from '@red/core/internal';
import type { ConnectionOptions, FieldPacket } from 'mysql2';
import { z } from 'zod';
import type { WithCursor, WithoutCursor } from '../remote/cursor-options.js';
import { type Position, positionText } from '../remote/position.js';
import { borrowConnection, type ReadContext } from '../remote/read-context.js';
import { invalidCursorColumn, readFailure } from '../remote/remote-error.js';
import { addressOf } from '../remote/remote-options.js';
import { type CursorSource, type RowSource, remoteSource } from '../remote/remote-source.js';
import { queryTextSchema, type SqlOptions, sqlLabel, sqlShape, tableOrQuery } from '../remote/sql-options.js';
import { jsonText } from '../values/json-text.js';
import { type Row, rowMaker } from '../values/row-maker.js';
import type { MysqlTarget } from './connection-options.js';
import { describeMysqlTable } from './describe-table.js';
import { canBeCursor, type MysqlColumn, mysqlColumn, quoteName } from './mysql-column.js';
import { openConnection } from './open-connection.js';

/** The options of `mysql`. */
export type MysqlOptions = SqlOptions<string>;

const optionsSchema = z.strictObject({ ...sqlShape, query: queryTextSchema.optional() }).check(tableOrQuery);

/**
 * A table or a query of MySQL or MariaDB, read from one snapshot, with every value as text.
 *
 * @example mysql('mysql://reader@localhost/shop', { table: 'orders', cursor: 'updated_at' })
 */
export function mysql(target: MysqlTarget, options: WithCursor<MysqlOptions>): CursorSource;
export function mysql(target: MysqlTarget, options: WithoutCursor<MysqlOptions>): RowSource;
export function mysql(target: MysqlTarget, given: MysqlOptions): RowSource | CursorSource {
  const options = checkInput(optionsSchema, given, 'The options of mysql()');
  const { table, query, columns, cursor } = options;
  const { identity, server, database } = describeTarget(target);
  const label = sqlLabel('MySQL', table);
  const relation = table ? table.map(quoteName).join('.') : `(${query}\n) as source`;
  const selected = columns?.map(quoteName).join(', ') ?? '*';

  function condition(fields: readonly FieldPacket[], from: Position | undefined): string {
    if (!cursor) return 'true';
    if (!fields.some((field) => field.name === cursor.column && canBeCursor(field)))
      throw invalidCursorColumn(label, cursor.column);
    const column = quoteName(cursor.column);
    return from ? `${column} >= ${literal(from)} or ${column} is null` : 'true';
  }

  async function* batches(context: ReadContext): AsyncGenerator<Row[]> {
    const { from, cursorReading, shared, setHeader } = context;
    const { connection, release } = await borrowConnection(shared, server, () =>
      openConnection(target, context),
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
      yield* cursorReading?.unlessUnchanged(connection.activity, checksumFrom, fetch) ?? fetch();
    } finally {
      await release();
    }
  }

  return remoteSource(options, {
    label,
    identity: [identity, relation, selected],
    snapshotKey: server,
    valueFormat: { decimalMark: '.', hasTypedNumbers: true },
    batches,
    describe: table && ((signal) => describeMysqlTable(target, table, signal)),
    failure: (error) => mysqlFailure(label, error),
  });
}

/** Each value is hashed by itself, because columns can differ in character set, and a long text would become NULL. */
function checksumOf(values: readonly string[]): string {
  const row = `concat_ws(',', ${values.map((value) => `ifnull(sha2(${value}, 224), '')`).join(', ')})`;
  return `count(*), sum(cast(conv(left(sha2(${row}, 224), 15), 16, 10) as unsigned))`;
}

/** A position has only digits and separators, so it needs no escaping. The session is in UTC. */
function literal(position: Position): string {
  const text = positionText(position);
  return position.kind === 'number' ? text : `'${text.replace('T', ' ').replace('Z', '')}'`;
}

interface TargetParts {
  /** Identifies the server and the database in a cursor's name. */
  readonly identity: unknown;
  /** The server is apart from the database, because one connection can read all databases of a server. */
  readonly server: string;
  readonly database: string | undefined;
}

function describeTarget(target: MysqlTarget): TargetParts {
  const isUrl = typeof target === 'string' && /^(?:mysql|mariadb):\/\//.test(target);
  if (!isUrl && (typeof target !== 'object' || target === null || 'query' in target)) {
    throw new RedError(
      'INVALID_OPTIONS',
      'mysql() takes a mysql:// or mariadb:// URL, or the connection options of mysql2. It opens its own connection.',
    );
  }
  const options: ConnectionOptions = typeof target === 'string' ? { uri: target } : target;
  const { database, host, port, socketPath, user, ssl } = options;
  const uri = options.uri ?? '';
  const [, address = '', path = '', query = ''] = /^\w+:\/\/([^/?]*)\/?([^?]*)(.*)/s.exec(uri) ?? [];
  return {
    identity: isUrl ? addressOf(uri) : [addressOf(uri), host, port, socketPath, database, user],
    server: jsonText([address, query, host, port, socketPath, user, ssl]),
    database: database ?? (decode(path) || undefined),
  };
}

// The messages of these codes are only about names, syntax and certificates. Others can quote a row or a login.
const safeCodes =
  /^(?:ER_(?:NO_SUCH_TABLE|BAD_FIELD_ERROR|BAD_DB_ERROR|NO_DB_ERROR|PARSE_ERROR|DUP_FIELDNAME)|HANDSHAKE_(?:NO_SSL_SUPPORT|SSL_ERROR))$/;

function mysqlFailure(label: string, error: unknown): RedError {
  const { code = '', errno, message } = error as { code?: string; errno?: number; message?: string };
  return readFailure(label, code || errno, safeCodes.test(code) ? message : undefined);
}
