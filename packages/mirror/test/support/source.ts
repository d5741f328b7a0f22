import { read, storedTables, versions } from '@red/historisation';
import { mirror } from '@red/mirror';
import { sizes } from '@red/mirror/internal';
import postgres from 'postgres';
import { afterAll, beforeAll, expect, onTestFinished } from 'vitest';
import { uniquePrefix } from '../../../../test/support/adapters.js';
import { inDatabase } from '../../../../test/support/citus-database.js';
import { postgresBinaries, startLocalPostgres } from '../../../../test/support/local-postgres.js';
import { isAvailable } from '../../../../test/support/local-server.js';
import { quickSizes } from './quick-sizes.js';

export const canMirror = isAvailable('Postgres', postgresBinaries());

const logicalSettings = ['fsync=off', 'wal_level=logical', 'track_commit_timestamp=on', 'autovacuum=off'];

export function useSizes(changed) {
  const before = { ...sizes };
  Object.assign(sizes, changed);
  onTestFinished(() => void Object.assign(sizes, before));
}

/** Starts a server for the tests of this file. The result makes a database there for one test, and runs `statements` in it. */
export function useSourceServer() {
  const usual = { ...sizes };
  let server: Awaited<ReturnType<typeof startLocalPostgres>>;
  beforeAll(async () => {
    Object.assign(sizes, quickSizes);
    if (canMirror) server = await startLocalPostgres(postgresBinaries(), logicalSettings);
  });
  afterAll(async () => {
    Object.assign(sizes, usual);
    await server?.stop();
  });
  return async (statements) => {
    const name = uniquePrefix();
    await runOnce(server.url, `create database ${name}`);
    const url = inDatabase(server.url, name);
    const sql = postgres(url, { max: 4, onnotice: () => {} });
    onTestFinished(async () => {
      await sql.end({ timeout: 0 });
      await expect.poll(() => runOnce(server.url, `drop database ${name} with (force)`)).toBeDefined();
    });
    const run = async (...transactions) => {
      let rows: unknown[] = [];
      for (const transaction of transactions) rows = [...(await sql.unsafe(transaction))];
      return rows;
    };
    await run(statements);
    return { name, url, sql, run, server };
  };
}

async function runOnce(url, statement) {
  const admin = postgres(url, { max: 1, onnotice: () => {} });
  return admin.unsafe(statement).finally(() => admin.end());
}

/** Runs the mirror until it has caught up, and gives its status with its notices and loads. */
export async function catchUp(db, { url }, options = {}) {
  const events = [];
  const status = await mirror(db, url, { ...options, once: true, onProgress: (event) => events.push(event) });
  const tablesOf = (type) =>
    events.flatMap((event) => (event.type === type ? event.loads.map(({ table }) => table) : []));
  return {
    ...status,
    notices: events.flatMap(({ message }) => message ?? []),
    snapshots: tablesOf('snapshot'),
    changed: tablesOf('changes'),
    retries: events.flatMap(({ error }) => error?.message ?? []),
  };
}

/** Starts a mirror that runs until the test ends, and waits for its first snapshot. */
export async function follow(db, { url }, options = {}) {
  const stopping = new AbortController();
  const events = [];
  const ended = mirror(db, url, {
    ...options,
    signal: stopping.signal,
    onProgress: (event) => events.push(event),
  });
  const stop = () => {
    stopping.abort();
    return ended;
  };
  onTestFinished(() => stop().catch(() => {}));
  await Promise.race([ended, expect.poll(() => events.some(({ type }) => type === 'following')).toBe(true)]);
  return { events, ended, stop };
}

export async function tableOf(db, name) {
  return (await storedTables(db)).find((table) => table.name === name);
}

export async function rowsOf(db, name, options = {}) {
  const table = await tableOf(db, name);
  return table && read(db, table, options);
}

/** One column of a key's versions in order of time, with `-` for each time at which it has no row. */
export async function timelineOf(db, name, key, column) {
  const found = await versions(db, await tableOf(db, name), typeof key === 'object' ? key : { id: key });
  return found.flatMap(({ row, to }, index) =>
    to.startsWith('9999') || found[index + 1]?.from === to ? [row[column]] : [row[column], '-'],
  );
}

/** Text that does not compress, so that Postgres keeps it out of line. */
export const longText = (seed) =>
  `(select string_agg(md5('${seed}' || n), '') from generate_series(1, 120) as n)`;
