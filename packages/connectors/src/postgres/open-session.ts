import { type Fragment, type SqlDatabase, type SqlTransaction, sql } from '@red/core';
import { openPool, raw, type TextRow, textQuery } from '@red/core/internal';
import { isWarehouse, type Pool, type PostgresTarget } from './postgres-target.js';
import { type ActivityOf, readActivity } from './read-activity.js';

/** A read-only transaction in which values print the same whatever the server's and the connection's settings. */
export interface Session {
  /** Whether each statement has a transaction of its own, so that an SQL cursor needs `with hold`. */
  readonly holdsCursors: boolean;
  /** The server's activity when the snapshot was taken, if it was asked for. */
  readonly activity?: ActivityOf | undefined;
  query(statement: Fragment): Promise<TextRow[]>;
  /** Unless it is allowed, a query fails if a row-level security policy would hide rows from it. */
  allowRowSecurity(allowed: boolean): Promise<unknown>;
  end(): Promise<void>;
}

interface SessionOptions {
  readonly signal: AbortSignal | undefined;
  readonly wantsActivity: boolean;
  /** Whether several sources are going to read it. */
  readonly isShared: boolean;
  /** Another session on the same database, whose snapshot it takes. */
  readonly leader: Session | undefined;
}

const settings = `
  select set_config(name, value, true)
  from (values ('timezone', 'UTC'), ('datestyle', 'ISO, YMD'), ('intervalstyle', 'postgres'),
               ('extra_float_digits', '3'), ('bytea_output', 'hex'), ('cursor_tuple_fraction', '1'))
       as setting (name, value)`;

const rowSecurity = (allowed: boolean): Fragment => raw(`set local row_security = ${allowed ? 'on' : 'off'}`);

export async function openSession(target: PostgresTarget, how: SessionOptions): Promise<Session> {
  if (isWarehouse(target))
    return target.engine === 'embedded' && !how.isShared
      ? embeddedSession(target)
      : warehouseSession(target, how);
  if (typeof target !== 'string') return poolSession(target, how, async () => {});

  const pool = await openPool(target, { max: 1, prepare: false });
  return poolSession(pool, how, () => pool.end()).catch(async (error: unknown) => {
    await pool.end({ timeout: 0 });
    throw error;
  });
}

async function poolSession(
  pool: Pool,
  { signal, wantsActivity, leader }: SessionOptions,
  after: () => Promise<void>,
): Promise<Session> {
  const connection = await pool.reserve().signal(signal);
  const session: Session = {
    holdsCursors: false,
    query: (statement) => textQuery(connection, statement).signal(signal),
    allowRowSecurity: (allowed) => session.query(rowSecurity(allowed)),
    async end() {
      // On a lost connection the server has rolled back already.
      await connection.unsafe('rollback').catch(() => {});
      connection.release();
      await after();
    },
  };
  try {
    const activity = leader ? leader.activity : wantsActivity ? await readActivity(session.query) : undefined;
    const [exported] = (await leader?.query(sql`select quote_literal(pg_export_snapshot()) as id`)) ?? [];
    const snapshot = exported ? `set transaction snapshot ${exported.id};` : '';
    await connection
      .unsafe(`begin isolation level repeatable read read only; ${snapshot} ${settings}`)
      .signal(signal);
    return { ...session, activity };
  } catch (error) {
    await session.end();
    throw error;
  }
}

function inSnapshot<T>(
  db: SqlDatabase,
  work: (tx: SqlTransaction) => Promise<T>,
  signal?: AbortSignal,
): Promise<T> {
  return db.transaction(
    async (tx) => {
      await tx.script(raw(settings));
      return work(tx);
    },
    { snapshot: true, signal },
  );
}

/** A handle lends a transaction only to a callback. So the callback waits until the session's `end` is called. */
async function warehouseSession(
  db: SqlDatabase,
  { signal, wantsActivity }: SessionOptions,
): Promise<Session> {
  const activity = wantsActivity ? await readActivity((statement) => db.query(statement)) : undefined;
  return new Promise((resolve, reject) => {
    const ended: Promise<void> = inSnapshot(
      db,
      (tx) =>
        new Promise<void>((leave) => {
          const end = (): Promise<void> => {
            leave();
            return ended;
          };
          resolve({
            holdsCursors: false,
            activity,
            query: tx.query,
            allowRowSecurity: (allowed) => tx.query(rowSecurity(allowed)),
            end,
          });
        }),
      signal,
    ).catch(reject);
  });
}

/** A folder has one connection. It stays free between fetches, so that the code that reads the rows can use it too. */
function embeddedSession(db: SqlDatabase): Session {
  let setting = rowSecurity(false);
  return {
    holdsCursors: true,
    query: (statement) => inSnapshot(db, (tx) => tx.query(setting).then(() => tx.query(statement))),
    async allowRowSecurity(allowed) {
      setting = rowSecurity(allowed);
    },
    end: async () => {},
  };
}
