import { createConnection, isIP, type Socket } from 'node:net';
import { addAbortSignal } from 'node:stream';
import { unlessCancelled } from '@red/core/internal';
import client, { type ConnectionOptions, type FieldPacket } from 'mysql2';
import type { ConnectionContext } from '../remote/read-context.js';
import type { SourceActivity } from '../remote/source-activity.js';
import { connectionOptions, type MysqlTarget } from './connection-options.js';
import { readActivity } from './read-activity.js';

/** A connection with one read-only snapshot. */
interface MysqlConnection {
  /** The server's activity when the snapshot was taken, if it was asked for. */
  readonly activity: SourceActivity | undefined;
  fields(statement: string): Promise<FieldPacket[]>;
  rows(statement: string): AsyncIterable<(Buffer | null)[]>;
  end(): Promise<void>;
}

const openingStatements = [
  'set names utf8mb4',
  // A server's own sql_select_limit would silently drop rows.
  `set time_zone = '+00:00',
       sql_select_limit = 18446744073709551615,
       net_write_timeout = 3600,
       sql_mode = replace(@@sql_mode, 'PAD_CHAR_TO_FULL_LENGTH', '')`,
  'set transaction isolation level repeatable read',
  'start transaction with consistent snapshot, read only',
];
const asBytes = { typeCast: false, rowsAsArray: true, nestTables: false, namedPlaceholders: false };

export async function openConnection(target: MysqlTarget, read: ConnectionContext): Promise<MysqlConnection> {
  const [options, withoutTls] = connectionOptions(target);
  try {
    return await connect(options, read);
  } catch (error) {
    if (!withoutTls || (error as { code?: string }).code !== 'HANDSHAKE_NO_SSL_SUPPORT') throw error;
    return connect(withoutTls, read);
  }
}

function openSocket({ config }: { config: ConnectionOptions }): Socket {
  const { host, port = 3306, socketPath, enableKeepAlive: keepAlive, keepAliveInitialDelay } = config;
  if (socketPath) return createConnection(socketPath);
  return createConnection({ host, port, noDelay: true, keepAlive, keepAliveInitialDelay });
}

function hostOf({ host, uri }: ConnectionOptions): string {
  return host || (uri && decodeURIComponent(new URL(uri).hostname.replace(/^\[|\]$/g, ''))) || 'localhost';
}

/**
 * For an IP address, mysql2 gives Node no name to verify, and Node then verifies "localhost". With a final dot, mysql2
 * passes the address on, and Node checks it against the certificate. If either library changes this, TLS fails safely.
 */
function nameToVerify(host: string, { ssl }: ConnectionOptions): string {
  return isIP(host) && typeof ssl === 'object' && ssl.verifyIdentity ? `${host}.` : host;
}

async function connect(options: ConnectionOptions, read: ConnectionContext): Promise<MysqlConnection> {
  const { signal, cursorReading, shared } = read;
  let socket: Socket | undefined;
  const host = hostOf(options);
  const stream: typeof openSocket = ({ config }) => {
    const own = options.stream ?? openSocket;
    socket = (typeof own === 'function' ? own({ config: { ...config, host } }) : own) as Socket;
    return socket;
  };
  const connection = client.createConnection({
    ...options,
    ...asBytes,
    charset: 'utf8mb4',
    host: nameToVerify(host, options),
    stream,
  });
  const query = (sql: string): Promise<[unknown, FieldPacket[]]> =>
    unlessCancelled(connection.promise().query({ sql, ...asBytes }), signal);
  // The error can be ignored here: a running statement gets the error too, and a later one fails on the closed connection.
  connection.on('error', () => {});
  let idle = false;

  async function end(): Promise<void> {
    if (idle) return void connection.end(() => {});
    connection.destroy();
    // The client only half closes its socket, and would go on receiving all the rows that remain.
    socket?.destroy();
  }

  let activity: SourceActivity | undefined;
  try {
    if (cursorReading || shared)
      activity = await readActivity(async (sql) => (await query(sql))[0] as Buffer[][]);
    for (const statement of openingStatements) await query(statement);
  } catch (error) {
    await end();
    throw error;
  }
  return {
    activity,
    fields: async (sql) => (await query(sql))[1],
    async *rows(sql) {
      idle = false;
      const stream = connection.query({ sql, ...asBytes }).stream();
      if (signal) addAbortSignal(signal, stream);
      // The client reports a lost connection only on the connection, so the stream would wait for ever.
      const fail = (error: Error): unknown => stream.destroy(error);
      connection.on('error', fail);
      yield* stream;
      connection.off('error', fail);
      idle = true;
    },
    end,
  };
}
