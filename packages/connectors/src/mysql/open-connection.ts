import { isIP, type Socket } from 'node:net';
import { addAbortSignal } from 'node:stream';
import { unlessCancelled } from '@red/core';
import client, { type ConnectionOptions, type FieldPacket } from 'mysql2';
import { connectionOptions, type MysqlTarget } from './connection-options.js';

/** One read-only snapshot. */
interface MysqlConnection {
  fields(statement: string): Promise<FieldPacket[]>;
  rows(statement: string): AsyncIterable<(Buffer | null)[]>;
  close(): void;
}

const opening = [
  'set names utf8mb4',
  // A server's own sql_select_limit would cut the rows short without a word.
  `set time_zone = '+00:00',
       sql_select_limit = 18446744073709551615,
       net_write_timeout = 3600,
       sql_mode = replace(@@sql_mode, 'PAD_CHAR_TO_FULL_LENGTH', '')`,
  'set transaction isolation level repeatable read',
  'start transaction with consistent snapshot, read only',
];
const asBytes = { typeCast: false, rowsAsArray: true, nestTables: false, namedPlaceholders: false };

export async function openConnection(
  target: MysqlTarget,
  signal: AbortSignal | undefined,
): Promise<MysqlConnection> {
  const [options, withoutTls] = connectionOptions(target);
  try {
    return await connect(options, signal);
  } catch (error) {
    if (!withoutTls || (error as { code?: string }).code !== 'HANDSHAKE_NO_SSL_SUPPORT') throw error;
    return connect(withoutTls, signal);
  }
}

async function connect(
  options: ConnectionOptions,
  signal: AbortSignal | undefined,
): Promise<MysqlConnection> {
  const connection = client.createConnection({ ...options, ...asBytes, charset: 'utf8mb4' });
  const socket = (): Socket => (connection as unknown as { stream: Socket }).stream;
  // mysql2 gives Node no name to verify for an IP address, and Node would then verify "localhost".
  const { host = '' } = connection.config;
  if (isIP(host)) Object.assign(socket(), { _host: host });
  const query = async (sql: string): Promise<FieldPacket[]> =>
    (await unlessCancelled(connection.promise().query({ sql, ...asBytes }), signal))[1];
  // A statement under way gets the error too, and a later one fails on the closed connection.
  connection.on('error', () => {});
  let idle = false;

  function close(): void {
    if (idle) return void connection.end(() => {});
    connection.destroy();
    // The client only half closes its socket, and would go on receiving all the rows that remain.
    socket().destroy();
  }

  try {
    for (const statement of opening) await query(statement);
  } catch (error) {
    close();
    throw error;
  }
  return {
    fields: query,
    async *rows(sql) {
      const stream = connection.query({ sql, ...asBytes }).stream();
      if (signal) addAbortSignal(signal, stream);
      // The client tells only the connection that it is lost, and the stream would wait for ever.
      connection.on('error', (error) => stream.destroy(error));
      yield* stream;
      idle = true;
    },
    close,
  };
}
