import { connect } from '@red/core';
import { raw } from '@red/core/internal';
import { sql as drizzleSql } from 'drizzle-orm';
import { drizzle as onNodePostgres } from 'drizzle-orm/node-postgres';
import { drizzle as onCallback } from 'drizzle-orm/pg-proxy';
import { drizzle as onPostgresJs } from 'drizzle-orm/postgres-js';
import { CamelCasePlugin, Kysely, sql as kyselySql, ParseJSONResultsPlugin, PostgresDialect } from 'kysely';
import postgres from 'postgres';
import { onTestFinished } from 'vitest';
import { nodePostgresPool, uniquePrefix } from './adapters.js';

// Each kind of application has a pool, and `transaction(work)`. That calls `work(client, run)` in a transaction, which
// it rolls back if the work throws. `client` is for `within`, and `run(text)` gives the rows of the application's own SQL.

function postgresJsPool(url, max) {
  const pool = postgres(url, { max, prepare: false, onnotice: () => {} });
  onTestFinished(() => pool.end());
  return pool;
}

async function byHand(client, run, work) {
  await run('begin');
  try {
    const result = await work(client, run);
    await run('commit');
    return result;
  } catch (error) {
    await run('rollback');
    throw error;
  }
}

function onClientOf(pool, adapt) {
  async function transaction(work) {
    const client = await pool.connect();
    const run = async (text) => (await client.query(text)).rows;
    return byHand(adapt(client), run, work).finally(() => client.release());
  }
  return { pool, transaction };
}

function inDrizzle(pool, orm) {
  const runIn = (tx) => (text) => tx.execute(drizzleSql.raw(text)).then((result) => result.rows ?? result);
  return { pool, transaction: (work) => orm.transaction((tx) => work(tx, runIn(tx))) };
}

const applications = {
  'node-postgres': (url, max) => onClientOf(nodePostgresPool(url, { max }), (client) => client),
  'node-postgres that pipelines': (url, max) =>
    onClientOf(nodePostgresPool(url, { max, pipeline: true }), (client) => client),
  'postgres.js': (url, max) => {
    const pool = postgresJsPool(url, max);
    return { pool, transaction: (work) => pool.begin((tx) => work(tx, (text) => tx.unsafe(text))) };
  },
  'a reserved connection': (url, max) => {
    const pool = postgresJsPool(url, max);
    async function transaction(work) {
      const reserved = await pool.reserve();
      return byHand(reserved, (text) => reserved.unsafe(text), work).finally(() => reserved.release());
    }
    return { pool, transaction };
  },
  Kysely: (url, max) => {
    const pool = nodePostgresPool(url, { max });
    const plugins = [new CamelCasePlugin(), new ParseJSONResultsPlugin()];
    const orm = new Kysely({ dialect: new PostgresDialect({ pool }), plugins });
    const runIn = (trx) => async (text) => (await kyselySql.raw(text).execute(trx.withoutPlugins())).rows;
    return { pool, orm, transaction: (work) => orm.transaction().execute((trx) => work(trx, runIn(trx))) };
  },
  'Drizzle on node-postgres': (url, max) => {
    const pool = nodePostgresPool(url, { max });
    return inDrizzle(pool, onNodePostgres(pool));
  },
  'Drizzle on postgres.js': (url, max) => {
    const pool = postgresJsPool(url, max);
    return inDrizzle(pool, onPostgresJs(pool));
  },
  'Drizzle on another driver': (url, max) =>
    onClientOf(nodePostgresPool(url, { max }), (client) =>
      onCallback((text, values) => client.query(text, values)),
    ),
  'an adapter': (url, max) =>
    onClientOf(nodePostgresPool(url, { max }), (client) => ({
      executeSql: (text, values) => client.query(text, values),
    })),
};

export const clientKinds = Object.keys(applications);

/** An application with a warehouse on its own pool, which has one connection unless `max` is given. */
export async function openApplication(kind, url, { max = 1, prefix = uniquePrefix(), ...options } = {}) {
  const application = applications[kind](url, max);
  return { ...application, prefix, db: await connect(application.pool, { prefix, ...options }) };
}

/** The same for RED's own transactions. */
export function ownTransactions(db) {
  const runIn = (tx) => (text) => tx.query(raw(text));
  return { db, transaction: (work) => db.transaction((tx) => work(tx, runIn(tx)), { keepSettings: true }) };
}
