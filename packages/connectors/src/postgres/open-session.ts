import { type Fragment, type SqlDatabase, type SqlTransaction, sql } from '@red/core';
import { openPool, raw, type TextRow, textQuery } from '@red/core/internal';
import type { ConnectionContext } from '../remote/read-context.js';
import { isWarehouse, type Pool, type PostgresTarget } from './postgres-target.js';
import { type ActivityOf, readActivity } from './read-activity.js';

/** A read-only transaction in which values print the same whatever the server's and the connection's settings. */
export interface Session {
  /** Whether each statement has a transaction of its own, so that an SQL cursor needs `with hold`. */
  readonly holdsCursors: boolean;
  /** The server's activity when the snapshot was taken, if it was asked for. */
  readonly activity?: ActivityOf | undefined;
  query(statement: Fragment): Promise<TextRow[]>;
  end(): Promise<void>;
}

/** Unless row security is accepted, a query fails if a policy would hide rows from it. */
export const settingsOf = (acceptRowSecurity: boolean): string => `
  select set_config(name, value, true)
  from (values ('timezone', 'UTC'), ('datestyle', 'ISO, YMD'), ('intervalstyle', 'postgres'),
               ('extra_float_digits', '3'), ('bytea_output', 'hex'), ('cursor_tuple_fraction', '1'),
               ('row_security', '${acceptRowSecurity ? 'on' : 'off'}'))
       as setting (name, value)`;

export async function openSession(
  target: PostgresTarget,
  settings: string,
  read: ConnectionContext,
): Promise<Session> {
  if (isWarehouse(target)) return warehouseSession(target, settings, read);
  if (typeof target !== 'string') return poolSession(target, settings, read);

  const pool = await openPool(target, { max: 1, prepare: false });
  const session = await poolSession(pool, settings, read).catch(async (error: unknown) => {
    await pool.end({ timeout: 0 });
    throw error;
  });
  return { ...session, end: () => session.end().then(() => pool.end()) };
}

async function poolSession(pool: Pool, settings: string, read: ConnectionContext): Promise<Session> {
  const { signal, shared, cursorReading } = read;
  // All sessions that are shared take the snapshot of the first.
  const leader = shared?.values().next().value as Session | undefined;
  const connection = await pool.reserve().signal(signal);
  const query: Session['query'] = (statement) => textQuery(connection, statement).signal(signal);
  async function end(): Promise<void> {
    // On a lost connection the server has rolled back already.
    await connection.unsafe('rollback').catch(() => {});
    connection.release();
  }
  try {
    const activity = leader ? leader.activity : (cursorReading ?? shared) && (await readActivity(query));
    const [exported] = (await leader?.query(sql`select quote_literal(pg_export_snapshot()) as id`)) ?? [];
    const snapshot = exported ? `set transaction snapshot ${exported.id};` : '';
    await connection
      .unsafe(`begin isolation level repeatable read read only; ${snapshot} ${settings}`)
      .signal(signal);
    return { holdsCursors: false, activity, query, end };
  } catch (error) {
    await end();
    throw error;
  }
}

async function warehouseSession(
  db: SqlDatabase,
  settings: string,
  read: ConnectionContext,
): Promise<Session> {
  const inSnapshot = <T>(work: (tx: SqlTransaction) => Promise<T>, signal?: AbortSignal): Promise<T> =>
    db.transaction((tx) => tx.script(raw(settings)).then(() => work(tx)), { snapshot: true, signal });

  // A folder has one connection. It stays free between fetches, so that the code that reads the rows can use it too.
  if (db.engine === 'embedded' && !read.shared) {
    const query: Session['query'] = (statement) => inSnapshot((tx) => tx.query(statement));
    return { holdsCursors: true, query, end: async () => {} };
  }

  const activity = (read.cursorReading ?? read.shared) && (await readActivity((query) => db.query(query)));
  // A handle lends a transaction only to a callback. So the callback waits until the session's `end` is called.
  return new Promise((resolve, reject) => {
    const lend = (tx: SqlTransaction): Promise<void> =>
      new Promise((leave) => {
        const end = (): Promise<void> => {
          leave();
          return ended;
        };
        resolve({ holdsCursors: false, activity, query: tx.query, end });
      });
    const ended = inSnapshot(lend, read.signal).catch(reject);
  });
}
