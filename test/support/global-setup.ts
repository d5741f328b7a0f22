import { mkdtempSync, rmSync } from 'node:fs';
import { tmpdir } from 'node:os';
import { join } from 'node:path';
import postgres from 'postgres';
import { writeImage } from '../../scripts/write-image.js';
import { compileSources } from './compile-sources.js';
import { findServer } from './find-server.js';
import { startOrdinaryOwner } from './ordinary-owner.js';
import { keepTemporaryFilesInMemory } from './temporary-files.js';

/** Gives the tests a scratch folder and, where there is a server, a database from which each worker creates its own. */
export default async function setup(project) {
  keepTemporaryFilesInMemory();
  await writeImage();
  const scratch = mkdtempSync(join(tmpdir(), 'red-test-'));
  project.provide('scratch', scratch);
  compileSources(scratch);
  const removeScratch = () => rmSync(scratch, { recursive: true, force: true });

  const server = await findServer([
    'fsync=off',
    'full_page_writes=off',
    'max_connections=350',
    'shared_buffers=512MB',
    // With enable_seqscan off, a query on a tiny table seems costly, and LLVM would optimise it for 0.2 seconds.
    'jit_inline_above_cost=-1',
    'jit_optimize_above_cost=-1',
  ]);
  if (!server) {
    const advice = 'Set RED_TEST_DATABASE_URL, start Docker or install Postgres 15 or later.';
    if (process.env.RED_TEST_REQUIRE_SERVERS) throw new Error(`No Postgres server was found. ${advice}`);
    project.provide('serverUrl', undefined);
    return () => {
      removeScratch();
      console.warn(`Skipped every test on the "server" adapter: no Postgres was found. ${advice}`);
    };
  }

  const admin = postgres(server.url, { max: 1, onnotice: () => {} });
  const name = `red_test_${process.pid}_${Date.now()}`;
  await admin`create database ${admin(name)} template template0 encoding 'UTF8'`;
  const serverUrl = Object.assign(new URL(server.url), { pathname: `/${name}` }).href;
  const owner = process.env.RED_TEST_DIRECT ? undefined : await startOrdinaryOwner(serverUrl);
  project.provide('serverUrl', serverUrl);
  project.provide('ownerUrl', owner?.url ?? serverUrl);
  return async () => {
    await owner?.stop();
    for (const {
      datname,
    } of await admin`select datname from pg_database where starts_with(datname, ${name})`)
      await admin`drop database ${admin(datname)} with (force)`;
    await admin`drop role if exists ${admin(name)}`;
    await admin.end();
    await server.stop();
    removeScratch();
  };
}
