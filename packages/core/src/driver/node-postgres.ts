import type { Client, Pool, PoolClient } from 'pg';
import { unlessCancelled } from '../cancellation.js';
import type { Statement, TextRow } from '../database/database.js';
import { PoolUsage } from '../pool/pool-usage.js';
import { RedError } from '../red-error.js';
import { raw } from '../sql/fragment.js';
import type { Connection, Driver } from './driver.js';
import { loadCopyStreams, nodePostgresCopying } from './node-postgres-copy.js';
import { isPipelining, type Prepared, sendBatch, sendScript } from './node-postgres-request.js';

/** What RED knows of a client for as long as that lives. Statements are prepared only without a pooler. */
interface Session {
  isDirect?: boolean;
  readonly prepared: Map<string, Prepared>;
}

const usages = new WeakMap<Pool, PoolUsage>();
const sessions = new WeakMap<Client, Session>();
const askForPid: Statement = raw('select pg_catalog.pg_backend_pid() as pid');
const unknownStatement = '26000';
const cancelSeconds = 5;
const ignore = (): void => {};

export function isNodePostgresPool(value: unknown): value is Pool {
  const pool = value as Pool | undefined;
  return typeof pool?.connect === 'function' && typeof pool.totalCount === 'number';
}

/** False for a client of pg-native, which has no access to the protocol. */
export function isNodePostgresClient(value: unknown): value is Client {
  const client = value as Client | undefined;
  return typeof client?.query === 'function' && typeof client.connection?.parse === 'function';
}

export async function nodePostgresDriver(pool: Pool): Promise<Driver> {
  const size = pool.options.max;
  const usage =
    usages.get(pool) ?? new PoolUsage(size, () => pool.totalCount >= size && pool.idleCount === 0);
  usages.set(pool, usage);
  return {
    engine: 'server',
    usage,
    acquire(signal) {
      const acquired = pool.connect().then(checkedOut, (error: unknown) => Promise.reject(withCode(error)));
      return unlessCancelled(acquired, signal).catch((error: unknown) => {
        // The pool cannot withdraw a request.
        acquired.then((connection) => connection.release(), ignore);
        throw error;
      });
    },
    close: async () => {},
  };
}

async function checkedOut(client: PoolClient): Promise<Connection> {
  if (!isNodePostgresClient(client as unknown)) {
    client.release();
    throw new RedError('INVALID_OPTIONS', 'connect() cannot use a pool of pg-native. Pass a plain pg.Pool.');
  }
  // The pool listens only to idle clients, and an error that nobody listens to ends the process.
  client.on('error', ignore);
  return nodePostgresConnection(client, (isBroken) => {
    client.release(isBroken);
    client.off('error', ignore);
  });
}

/** The errors of node-postgres itself, such as a closed socket or a timeout, have no code. */
function withCode(error: unknown): unknown {
  const { code, message } = error as { code?: string; message?: string };
  return code ? error : { code: 'CONNECTION_CLOSED', message };
}

export async function nodePostgresConnection(
  client: Client,
  release: (isBroken: boolean) => void = ignore,
): Promise<Connection> {
  const session: Session = sessions.get(client) ?? { prepared: new Map() };
  sessions.set(client, session);
  // A client that pipelines refuses COPY.
  const streams = isPipelining(client) ? undefined : await loadCopyStreams();
  const copying = streams && nodePostgresCopying(client, streams);
  let last: Promise<unknown> = Promise.resolve();
  /** A request to cancel that is still on its way would hit the next statement. */
  let cancelling: Promise<void> | undefined;
  let isBroken = false;

  /** node-postgres has a queue too, but warns if that is used. */
  function inOrder<T>(operation: () => Promise<T>): Promise<T> {
    const result = last.then(operation).then(
      (value) => (cancelling ? cancelling.then(() => value) : value),
      async (error: { code?: string; severity?: string }) => {
        await cancelling;
        if (error instanceof RedError) throw error;
        // The application has run DISCARD or DEALLOCATE.
        if (error.code === unknownStatement) session.prepared.clear();
        isBroken ||= !error.severity || /^(?:08|57P)/.test(error.code ?? '');
        throw withCode(error);
      },
    );
    last = result.catch(ignore);
    return result;
  }

  async function query(statements: readonly Statement[]): Promise<TextRow[][]> {
    if (session.isDirect !== undefined || !statements.some(({ repeated }) => repeated))
      return sendBatch(client, statements, session.isDirect ? session.prepared : undefined);
    // The process id that a pooler announces on connecting differs from the server's.
    const results = await sendBatch(client, [...statements, askForPid], undefined);
    session.isDirect = results.pop()?.[0]?.pid === String(Reflect.get(client, 'processID'));
    return results;
  }

  return {
    pipelines: true,
    query: (statements) => inOrder(() => query(statements)),
    script: (text) => inOrder(() => sendScript(client, text)),
    copy: copying && {
      in: (...rows) => inOrder(() => copying.in(...rows)),
      out: (...select) => inOrder(() => copying.out(...select)),
    },
    cancel() {
      if (cancelling) return;
      cancelling = requestCancel(client).then(() => {
        cancelling = undefined;
      });
      last = Promise.all([last, cancelling]);
    },
    release: () => release(isBroken),
  };
}

/** Sends the request on a socket of its own, because the pool may be full. If that fails, the statement runs on. */
function requestCancel(client: Client): Promise<void> {
  const { host, port } = client;
  const side = Reflect.construct(client.connection.constructor, []);
  return new Promise((resolve) => {
    side.on('error', ignore).on('end', resolve);
    side.on('connect', () => side.cancel(Reflect.get(client, 'processID'), Reflect.get(client, 'secretKey')));
    side.stream.setTimeout(cancelSeconds * 1000, () => side.stream.destroy());
    if (host.startsWith('/')) side.connect(`${host}/.s.PGSQL.${port}`);
    else side.connect(port, host);
  });
}
