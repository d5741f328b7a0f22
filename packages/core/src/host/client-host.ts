import type { ReservedSql } from 'postgres';
import type { SqlDatabase } from '../database/database.js';
import type { Connection } from '../driver/driver.js';
import { isNodePostgresClient, isNodePostgresPool, nodePostgresConnection } from '../driver/node-postgres.js';
import { oneStatementConnection, type RunStatement } from '../driver/one-statement.js';
import { postgresJsConnection } from '../driver/postgres-js.js';
import { RedError } from '../red-error.js';
import type { Host } from '../transaction/host.js';
import { watchHost } from './watch-host.js';

// biome-ignore lint/suspicious/noExplicitAny: a client is recognised by its shape.
type Client = Record<string, any>;

/** How often a call has found that a client's transaction is over. */
const endings = new WeakMap<object, number>();

/** The host for an application's client. It sends nothing, and fails only for what cannot be in a transaction. */
export function clientHost(db: SqlDatabase, given: Client): () => Host {
  const client = driverUnder(given) ?? given;
  const open = connector(db, client);
  // The pool of node-postgres gives a client a new `release` whenever it hands it out.
  const { release } = client;
  // These objects stand for one transaction, but go on using its connection afterwards.
  const isSingleUse = client.isTransaction === true || (isDrizzle(client) && 'rollback' in client);
  const count = (): number => endings.get(client) ?? 0;

  // A call that waited for its turn while the transaction ended must not run in the next one on that connection.
  return () => {
    const before = isSingleUse ? 0 : count();
    const isStillLent = (): boolean =>
      count() === before && client.release === release && !client.isCommitted && !client.isRolledBack;
    const onEnd = (): unknown =>
      client.release === release && count() === before && endings.set(client, before + 1);
    return {
      identity: client,
      depth: 0,
      isTransaction: isSingleUse || isInTransaction(client),
      lend: async (_borrower, use) => use(watchHost(await open(), isStillLent, onEnd)),
    };
  };
}

const isDrizzle = (client: Client): boolean =>
  typeof client.execute === 'function' && typeof client.selectDistinctOn === 'function';

/** The `sql` of postgres.js's `begin` refuses queries after its end. A client of node-postgres may know its state. */
const isInTransaction = (client: Client): boolean =>
  isPostgresJs(client) ? 'savepoint' in client : client.getTransactionStatus?.() === 'T';

const isPostgresJs = (client: Client): boolean => typeof client === 'function' && 'batch' in client;

/** The client under a Drizzle transaction, if RED has a driver for it. That is faster, and can COPY and cancel. */
function driverUnder(orm: Client): Client | undefined {
  const client = isDrizzle(orm) ? orm._?.session?.client : undefined;
  return isNodePostgresClient(client) || isNodePostgresPool(client) || isPostgresJs(client)
    ? client
    : undefined;
}

function connector(db: SqlDatabase, client: Client): () => Connection | Promise<Connection> {
  const isPool = isNodePostgresPool(client) || (typeof client === 'function' && 'end' in client);
  if (isPool || 'slot' in client) throw notAClient('A pool or a database is in no transaction');
  if (isNodePostgresClient(client as unknown)) return () => nodePostgresConnection(client as never);
  if (isPostgresJs(client)) return () => postgresJsConnection(client as ReservedSql);
  const send = senderOf(client);
  const run: RunStatement = async (text, values) => {
    try {
      const result = await send(text, values);
      return Array.isArray(result) ? result : ((result as Client | undefined)?.rows ?? []);
    } catch (error) {
      // Drizzle wraps the driver's error in one that quotes the parameters.
      throw (error as Client)?.code ? error : ((error as Client)?.cause ?? error);
    }
  };
  return () => oneStatementConnection(db, run);
}

function senderOf(client: Client): (sql: string, values: string[]) => unknown {
  if (typeof client.executeSql === 'function') return (sql, values) => client.executeSql(sql, values);
  // Kysely takes a CompiledQuery, and Drizzle an SQLWrapper.
  if (typeof client.executeQuery === 'function') {
    return (sql, parameters) => {
      const query = { kind: 'RawNode', sqlFragments: [sql], parameters: [] };
      return client.executeQuery({ sql, parameters, query, queryId: { queryId: 'red' } });
    };
  }
  if (isDrizzle(client))
    return (sql, params) => client.execute({ getSQL: () => ({ toQuery: () => ({ sql, params }) }) });
  // postgres.js before version 4, which has no batches.
  if (typeof client.unsafe === 'function') return (sql, values) => client.unsafe(sql, values);
  if (typeof client.query === 'function') return (sql, values) => client.query(sql, values);
  throw notAClient('RED does not know this client');
}

export function notAClient(problem: string): RedError {
  return new RedError(
    'INVALID_OPTIONS',
    `${problem}. Nothing was changed. Give within() an open transaction of node-postgres, postgres.js, Kysely, ` +
      'Drizzle or RED itself, or an object with a method executeSql(text, values).',
  );
}
