import { createHash, randomBytes } from 'node:crypto';
import { mkdtempSync, writeFileSync } from 'node:fs';
import { basename, join } from 'node:path';
import { inspect } from 'node:util';
import { PGlite } from '@electric-sql/pglite';
import { connect, inMemory } from '@red/core';
import { openDatabase } from '@red/core/internal';
import pg from 'pg';
import { describe, expect, inject, onTestFinished, test } from 'vitest';
import { pgliteDriver } from '../../packages/embedded/src/pglite-driver.js';
import { createCitusDatabase, inDatabase, runOn } from './citus-database.js';
import { citusUrl, ownerUrl, serverUrl } from './server-database.js';

export { citusUrl, ownerUrl, serverUrl } from './server-database.js';

/** Each test gets a warehouse of its own through a prefix. */
export const uniquePrefix = () => `t${randomBytes(6).toString('hex')}`;

export const scratchFolder = () => mkdtempSync(join(inject('scratch'), 'f-'));

export function scratchFile(name, content) {
  const path = join(scratchFolder(), name);
  writeFileSync(path, content);
  return path;
}

/** The URL of a database for this test alone, which is dropped afterwards. */
export async function ownDatabase() {
  const name = uniquePrefix();
  if (citusUrl) {
    const { url, drop } = await createCitusDatabase(citusUrl, name);
    onTestFinished(drop);
    return url;
  }
  await runOn(serverUrl, `create database ${name} template template0 encoding 'UTF8'`);
  onTestFinished(() => runOn(serverUrl, `drop database ${name} with (force)`));
  return inDatabase(serverUrl, name);
}

let emptyDatabase: Promise<Blob> | undefined;
let shared: { engine: Promise<PGlite>; warehouses: number; file: string | undefined } | undefined;

// PGlite copies a file in memory each time it grows, so filling a new WAL segment with zeros is slow.
const startParams = [...PGlite.defaultStartParams, '-c', 'wal_init_zero=off'];

async function startEngine(earlier: Promise<PGlite> | undefined) {
  await (await earlier)?.close();
  if (emptyDatabase) return PGlite.create({ loadDataDir: await emptyDatabase, startParams });
  const engine = await PGlite.create({ startParams });
  emptyDatabase = engine.dumpDataDir('none');
  await emptyDatabase;
  return engine;
}

/** An engine slows down as its catalogue fills, so one that has served many warehouses is replaced between test files. */
function sharedEngine() {
  const file = expect.getState().testPath;
  if (!shared || (shared.warehouses >= 50 && shared.file !== file))
    shared = { engine: startEngine(shared?.engine), warehouses: 0, file };
  Object.assign(shared, { warehouses: shared.warehouses + 1, file });
  return shared.engine;
}

/** One engine serves all tests of a file, so a test must not use two embedded warehouses at the same moment. */
export async function openSharedEmbedded(prefix = uniquePrefix()) {
  const driver = pgliteDriver(await sharedEngine(), async () => {});
  return openDatabase({ ...driver, close: async () => {} }, { prefix });
}

const usedSlots = new WeakMap();

/** A warehouse in memory whose contents `memoryContents` can show. */
export async function openMemory() {
  const db = inMemory();
  const [{ slot }, slots] = [db, new Map()];
  db.slot = (name, create) => slots.set(name, slot(name, create)).get(name);
  usedSlots.set(db, slots);
  return db;
}

/** All that a warehouse from `openMemory` holds, as pairs of a slot's name and its content as text. */
export function memoryContents(db) {
  const whole = { depth: null, maxArrayLength: null, maxStringLength: null };
  return [...usedSlots.get(db)].map(([name, state]) => [name, inspect(state, whole)]);
}

/** A pool of node-postgres that is ended after the test. */
export function nodePostgresPool(url, options = {}) {
  // Without its timers for idle clients, which tests of heartbeats would take for their own.
  const pool = new pg.Pool({ connectionString: url, idleTimeoutMillis: 0, ...options });
  // Tests end idle connections on purpose.
  pool.on('error', () => {});
  onTestFinished(() => pool.end());
  return pool;
}

const drivers = {
  pg: (url) => nodePostgresPool(url),
  'postgres.js': (url) => url,
  // A pool that pipelines refuses COPY, so it takes the way of an application without pg-copy-streams.
  'pg-without-copy': (url) => nodePostgresPool(url, { pipeline: true }),
};

/** A number that always is the same for the running test file, by which files are dealt into groups. */
const fileNumber = () => createHash('sha256').update(basename(expect.getState().testPath)).digest()[0];

/** Half of the test files use each of the first two drivers, always the same half. `RED_TEST_DRIVER` chooses for all. */
function throughDriver(url) {
  const name = process.env.RED_TEST_DRIVER || Object.keys(drivers)[fileNumber() % 2];
  if (!(name in drivers))
    throw new Error(`RED_TEST_DRIVER must be one of ${Object.keys(drivers).join(', ')}.`);
  return drivers[name](url);
}

const openers = {
  memory: openMemory,
  embedded: () => openSharedEmbedded(),
  server: (isSuperuser) =>
    connect(throughDriver(isSuperuser ? serverUrl : ownerUrl), { prefix: uniquePrefix() }),
};

/** Whatever a test in the "citus" project has loaded must lie in shards. */
async function expectDistributed(db) {
  const undistributed = await runOn(
    serverUrl,
    `select c.oid::regclass from pg_class c join pg_namespace n on n.oid = relnamespace
     where relkind = 'r' and c.oid not in (select logicalrelid from pg_dist_partition where partmethod = 'h')
       and (nspname = '${db.schema('tsa')}' or nspname = '${db.schema('psa')}' and relname !~ '_(ctl|err|fp)$')`,
  );
  expect(undistributed).toEqual([]);
}

async function openForTest(adapter, isSuperuser) {
  const db = await openers[adapter](isSuperuser);
  onTestFinished(() => db.close());
  return db;
}

function suiteOn(adapters, { isSuperuser = false } = {}) {
  return (title, body) => {
    for (const adapter of citusUrl ? ['server'] : adapters) {
      const open = async () => {
        const db = await openForTest(adapter, isSuperuser);
        if (citusUrl) onTestFinished(() => expectDistributed(db));
        return db;
      };
      // Embedded slowly repeats the server's SQL. So `npm test` has it for a quarter of the files, and CI for all.
      const tags = adapter === 'embedded' && serverUrl && fileNumber() % 4 !== 0 ? ['more-embedded'] : [];
      describe.skipIf(adapter === 'server' && !serverUrl)(`${title} (${adapter})`, { tags }, () =>
        body(open, adapter),
      );
    }
  };
}

/** `body(open, adapter)` declares tests; `open()` gives an empty warehouse that is closed after the test. */
export const onEveryAdapter = suiteOn(['memory', 'embedded', 'server']);
export const onSqlAdapters = suiteOn(['embedded', 'server']);
export const onServer = suiteOn(['server']);

/** For tests that make roles or look into the server's own tables. */
export const asSuperuser = {
  onSqlAdapters: suiteOn(['embedded', 'server'], { isSuperuser: true }),
  onServer: suiteOn(['server'], { isSuperuser: true }),
};

/** Without a cluster, the whole suite is one skipped line. */
export function onCitus(title, body) {
  if (citusUrl) describe(title, () => body(() => openForTest('server')));
  else test.skip(`${title} (needs RED_TEST_CITUS_URL)`, () => {});
}
