import { connect, type SqlDatabase, within } from '@red/core';
import { CompiledQuery, Kysely, PostgresDialect } from 'kysely';
import pg from 'pg';
import postgres from 'postgres';

/** Runs the application's own SQL in its client's usual way. With a name, it is prepared where the client can. */
export type RunSql = (
  text: string,
  values: string[],
  name?: string,
) => Promise<readonly Record<string, string>[]>;

export interface Application {
  readonly db: SqlDatabase;
  transaction(work: (red: () => SqlDatabase, run: RunSql) => Promise<unknown>): Promise<unknown>;
  close(): Promise<void>;
}

type Open = (url: string, prefix: string, max: number) => Promise<Application>;

export const applications: Record<string, Open> = {
  async 'node-postgres'(url, prefix, max) {
    const pool = new pg.Pool({ connectionString: url, max });
    const db = await connect(pool, { prefix });
    const transaction: Application['transaction'] = async (work) => {
      const client = await pool.connect();
      await client.query('begin');
      await work(
        () => within(db, client),
        async (text, values, name) =>
          (await client.query(name ? { name, text, values } : { text, values })).rows,
      );
      await client.query('commit');
      client.release();
    };
    return { db, transaction, close: () => pool.end() };
  },

  async 'postgres.js'(url, prefix, max) {
    const sql = postgres(url, { max, onnotice: () => {} });
    const db = await connect(sql, { prefix });
    const transaction: Application['transaction'] = (work) =>
      sql.begin((tx) =>
        work(
          () => within(db, tx),
          async (text, values) => await tx.unsafe(text, values, { prepare: true }),
        ),
      );
    return { db, transaction, close: () => sql.end() };
  },

  async Kysely(url, prefix, max) {
    const pool = new pg.Pool({ connectionString: url, max });
    const db = await connect(pool, { prefix });
    const kysely = new Kysely({ dialect: new PostgresDialect({ pool }) });
    const transaction: Application['transaction'] = (work) =>
      kysely.transaction().execute((trx) =>
        work(
          () => within(db, trx),
          async (text, values) => (await trx.executeQuery<never>(CompiledQuery.raw(text, values))).rows,
        ),
      );
    return { db, transaction, close: () => pool.end() };
  },
};
