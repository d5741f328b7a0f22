import type { Readable } from 'node:stream';
import { finished } from 'node:stream/promises';
import type { Options, PendingQuery, ReservedSql, Sql } from 'postgres';
import type { Statement, TextRow } from '../database/database.js';
import { PoolUsage } from '../pool/pool-usage.js';
import { raw, withPlaceholders } from '../sql/fragment.js';
import { type Connection, type Driver, partBytes } from './driver.js';
import { readPostgresUrl } from './postgres-url.js';

type Query = PendingQuery<TextRow[]>;

/** The oid of the type `unknown`. The server infers the real type, and postgres.js does not serialise the value. */
const unknownType = 705;
const noParser = (): null => null;

/** Creates a postgres.js pool that does not print notices. The library is loaded on first use. */
export async function openPool(
  postgresUrl: string,
  settings: Pick<
    Options<Record<string, never>>,
    'max' | 'prepare' | 'unref_sockets' | 'max_lifetime' | 'connection'
  >,
): Promise<Sql> {
  const { default: postgres } = await import('postgres');
  const { url, options } = readPostgresUrl(postgresUrl);
  return postgres(url, { ...options, ...settings, fetch_types: false, onnotice: () => {} });
}

/** A query whose parameters and results stay text, whatever parsers and transforms the pool has. */
export function textQuery(connection: ReservedSql, statement: Statement, prepare: boolean = false): Query {
  const parameters = statement.values.map((value) => connection.typed(value, unknownType));
  const query = connection
    .unsafe<TextRow[]>(withPlaceholders(statement), parameters, { simple: false, prepare })
    .parsers(noParser)
    .transform(false);
  if (statement.asLists) query.values();
  return query;
}

/** Statements are prepared only without a pooler. PgBouncer supports them only from 1.21, and only if configured to. */
interface Route {
  isDirect?: boolean;
}

const usages = new WeakMap<Sql, PoolUsage>();
const routes = new WeakMap<object, Route>();

/** The connection of an application's transaction: the `sql` of `begin`, or a reserved one. */
export function postgresJsConnection(transaction: ReservedSql): Connection {
  // Only a query says which pool it belongs to.
  const pool: object = Reflect.get(transaction.unsafe(''), 'handler')?.options ?? transaction;
  const route = routes.get(pool) ?? {};
  routes.set(pool, route);
  return connectionOf(transaction, route, 'savepoint' in transaction ? unwatched : undefined);
}

/**
 * `begin` watches each query, and rejects if one has failed, even if a savepoint has undone that. Its own `savepoint`
 * would cost two round trips, so RED's queries skip that first call of `watch`.
 */
function unwatched<Sent extends object>(query: Sent): Sent {
  return Object.assign(query, { watch: () => Reflect.deleteProperty(query, 'watch') });
}

export function postgresJsDriver(pool: Sql, ownsPool: boolean): Driver {
  const route: Route = {};
  const size = pool.options.max;
  const usage = usages.get(pool) ?? new PoolUsage(size, () => pool.stats.leased >= size);
  usages.set(pool, usage);
  return {
    engine: 'server',
    usage,
    acquire: async (signal) => connectionOf(await pool.reserve().signal(signal), route),
    close: async () => {
      if (!ownsPool) return;
      // Idle sockets do not keep the process alive, so without this timer it would exit before they have closed.
      const keepAlive = setInterval(() => {}, 1000);
      await pool.end().finally(() => clearInterval(keepAlive));
    },
  };
}

function connectionOf(
  reserved: ReservedSql,
  route: Route,
  adapt: <Sent extends object>(query: Sent) => Sent = (query) => query,
): Connection {
  let free: Promise<void> = Promise.resolve();
  const copies = new Set<Query>();

  /** Nothing can be sent during a COPY, so each operation calls `sent` when the next one may start. */
  function inOrder<T>(operation: (sent: () => void) => Promise<T>): Promise<T> {
    const turn = free;
    let sent = (): void => {};
    free = new Promise((resolve) => {
      sent = resolve;
    });
    return turn.then(() => operation(sent)).finally(sent);
  }

  function send<T>(query: () => Promise<T>): Promise<T> {
    return inOrder(async (sent) => {
      // postgres.js sends a query only when `then` is called.
      const result = adapt(query()).then((rows) => rows);
      sent();
      return result;
    });
  }

  function copy(text: string, transfer: (query: Query, sent: () => void) => Promise<void>): Promise<void> {
    return inOrder((sent) => {
      const query = adapt(reserved.unsafe<TextRow[]>(text));
      copies.add(query);
      return transfer(query, sent).finally(() => copies.delete(query));
    });
  }

  const queryOf = (statement: Statement): Query =>
    textQuery(reserved, statement, Boolean(statement.repeated && route.isDirect));

  /** Detects a pooler: the process id that it announces on connecting differs from the server's. */
  async function detectPooler(): Promise<void> {
    const rows = await send(() => queryOf(raw('select pg_backend_pid() as pid')));
    route.isDirect = rows[0]?.pid === String(rows.state.pid);
  }

  return {
    pipelines: true,
    query: async (statements) => {
      const results = send(() => reserved.batch(statements.map(queryOf)));
      if (route.isDirect === undefined && statements.some(({ repeated }) => repeated))
        await Promise.allSettled([results, detectPooler()]);
      return (await results).map((rows) => Array.from(rows));
    },
    script: async (text) => {
      await send(() => reserved.unsafe(text));
    },
    copy: {
      in: (target, format, chunks, before = '') =>
        copy(`${before}copy ${target} from stdin (format ${format})`, async (query, sent) => {
          const stream = await query.writable();
          const done = finished(stream);
          for (const chunk of chunks.slice(0, -1)) stream.write(chunk);
          await Promise.race([done, new Promise((written) => stream.write(chunks.at(-1), written))]);
          // With nothing left in the stream, this sends the end of the COPY at once.
          stream.end();
          sent();
          await done;
        }),
      out: (select, format, take) =>
        copy(`copy (${select}) to stdout (format ${format})`, async (query, sent) => {
          const stream = await query.readable();
          sent();
          await readParts(stream, take);
        }),
    },
    cancel: () => {
      // postgres.js cancels only active queries, and marks a COPY as inactive once it has returned its stream.
      for (const query of copies) Object.assign(query, { active: true });
      // The request needs a new connection. If that fails, the statement just runs to its end.
      for (const each of [reserved, ...copies]) Promise.resolve(each.cancel()).catch(() => {});
    },
    release: () => reserved.release(),
  };
}

/** postgres.js gives one Buffer for each row. They are joined into large parts, which are faster to decode. */
async function readParts(stream: Readable, take: (part: Buffer) => void): Promise<void> {
  let rows: Buffer[] = [];
  let bytes = 0;
  stream.on('data', (row: Buffer) => {
    rows.push(row);
    bytes += row.length;
    if (bytes < partBytes) return;
    try {
      take(Buffer.concat(rows, bytes));
    } catch (error) {
      stream.destroy(error as Error);
    }
    [rows, bytes] = [[], 0];
  });
  await finished(stream);
  if (bytes > 0) take(Buffer.concat(rows, bytes));
}
