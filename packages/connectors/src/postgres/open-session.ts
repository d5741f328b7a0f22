import {
  type Fragment,
  raw,
  readPostgresUrl,
  type SqlDatabase,
  type SqlTransaction,
  type TextRow,
  withPlaceholders,
} from '@red/core';
import { isWarehouse, type Pool, type PostgresTarget } from './postgres-target.js';

/** A read-only transaction in which values print the same whatever the server's and the connection's settings. */
export interface Session {
  /** Whether each statement has a transaction of its own, so that a cursor has to outlive it. */
  readonly holdsCursors: boolean;
  query(statement: Fragment): Promise<TextRow[]>;
  end(): Promise<void>;
}

const settings = `
  select set_config(name, value, true)
  from (values ('timezone', 'UTC'), ('datestyle', 'ISO, YMD'), ('intervalstyle', 'postgres'),
               ('extra_float_digits', '3'), ('bytea_output', 'hex'), ('cursor_tuple_fraction', '1'))
       as setting (name, value)`;

export async function openSession(target: PostgresTarget, signal: AbortSignal | undefined): Promise<Session> {
  if (isWarehouse(target))
    return target.engine === 'embedded' ? embeddedSession(target) : warehouseSession(target, signal);
  if (typeof target !== 'string') return poolSession(target, signal, async () => {});

  const { default: postgres } = await import('postgres');
  const { url, options } = readPostgresUrl(target);
  const pool = postgres(url, { ...options, max: 1, prepare: false, fetch_types: false, onnotice: false });
  return poolSession(pool, signal, () => pool.end()).catch(async (error: unknown) => {
    await pool.end({ timeout: 0 });
    throw error;
  });
}

// A parameter of this type is read as the statement requires, and no serializer touches it.
const unknownType = 705;
const noParser = (): null => null;

async function poolSession(
  pool: Pool,
  signal: AbortSignal | undefined,
  after: () => Promise<void>,
): Promise<Session> {
  const connection = await pool.reserve().signal(signal);
  const session: Session = {
    holdsCursors: false,
    query: (statement) =>
      connection
        .unsafe<TextRow[]>(
          withPlaceholders(statement),
          statement.values.map((value) => connection.typed(value, unknownType)),
          { simple: false },
        )
        .parsers(noParser)
        .transform(false)
        .signal(signal),
    async end() {
      // On a lost connection the server has rolled back already.
      await connection.unsafe('rollback').catch(() => {});
      connection.release();
      await after();
    },
  };
  try {
    await connection.unsafe(`begin isolation level repeatable read read only; ${settings}`).signal(signal);
    return session;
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

function warehouseSession(db: SqlDatabase, signal: AbortSignal | undefined): Promise<Session> {
  return new Promise((resolve, reject) => {
    const ended: Promise<void> = inSnapshot(
      db,
      (tx) =>
        new Promise<void>((leave) => {
          const end = (): Promise<void> => {
            leave();
            return ended;
          };
          resolve({ holdsCursors: false, query: tx.query, end });
        }),
      signal,
    ).catch(reject);
  });
}

/** The one connection stays free between fetches, so that whoever takes the rows can use the handle too. */
function embeddedSession(db: SqlDatabase): Session {
  return {
    holdsCursors: true,
    query: (statement) => inSnapshot(db, (tx) => tx.query(statement)),
    end: async () => {},
  };
}
