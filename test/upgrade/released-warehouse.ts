import { mkdirSync, readFileSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { gunzipSync } from 'node:zlib';
import { PGlite } from '@electric-sql/pglite';
import { afterAll, beforeAll } from 'vitest';
import { unpackEmptyDatabase } from '../../packages/embedded/src/empty-database.js';
import { citusUrl, ownDatabase, scratchFolder, serverUrl } from '../support/adapters.js';
import { runOn } from '../support/citus-database.js';
import { runRelease } from './run-release.js';
import { roles } from './story.js';

/** With a built checkout of the release, that writes each warehouse anew, and it is upgraded in place. */
const release = process.env.RED_TEST_RELEASE;

const fixture = (name) => gunzipSync(readFileSync(new URL(`2ef88b1/${name}.gz`, import.meta.url))).toString();
const owner = 'red_upgrade_owner';
const ignoring =
  (...codes) =>
  (error) =>
    codes.includes(error.code) || Promise.reject(error);

/** The stored definition names its roles, so they cannot be unique. Another test run on the server may share them. */
export function useRoles() {
  beforeAll(async () => {
    const statements = [
      ...Object.values(roles).map((role) => `create role ${role} login password 'test'`),
      `create role ${owner} login password 'test'`,
      `grant ${roles.north}, ${roles.all} to ${owner}`,
    ];
    for (const statement of statements) await runOn(serverUrl, statement).catch(ignoring('42710', '23505'));
  });
  afterAll(async () => {
    for (const role of [owner, ...Object.values(roles)])
      await runOn(serverUrl, `drop role if exists ${role}`).catch(ignoring('2BP01'));
  });
}

export const asRole = (url, username) => Object.assign(new URL(url), { username, password: 'test' }).href;

/** The URL of a new database, as an owner that is no superuser. */
export async function newDatabase() {
  const url = await ownDatabase();
  if (citusUrl) return url;
  await runOn(url, `alter database ${new URL(url).pathname.slice(1)} owner to ${owner}`);
  return asRole(url, owner);
}

export async function restore(url, kind) {
  const dump = fixture(`${kind}.sql`);
  // Citus sends its shards the whole text that a statement came in.
  await runOn(url, ...(citusUrl ? dump.split(/^--\n(?=-- (?:Data for )?Name: )/m) : [dump]));
}

/** A database that holds the story as the release wrote it, with the release's answers. */
export async function releasedOnServer() {
  const [url, distributed] = [await newDatabase(), Boolean(citusUrl)];
  const place = { url, folder: scratchFolder(), distributed };
  if (release) return { ...place, ...(await runRelease(release, place)) };
  const kind = distributed ? 'citus' : 'server';
  await restore(url, kind);
  return { ...place, ...JSON.parse(fixture(`${kind}.json`)) };
}

/** The same in a folder. Its files would take megabytes, so the release's engine makes them from the dump. */
export async function releasedInFolder() {
  const place = { folder: scratchFolder(), distributed: false };
  const path = join(place.folder, 'warehouse');
  if (release) return { ...place, path, ...(await runRelease(release, place)) };
  mkdirSync(path);
  writeFileSync(join(path, 'red-pglite-0.6'), '');
  unpackEmptyDatabase(join(path, 'postgres'), '0.6');
  const engine = await PGlite.create(join(path, 'postgres'));
  for (const role of Object.values(roles)) await engine.exec(`create role ${role}`);
  await engine.exec(fixture('server.sql'));
  await engine.close();
  return { ...place, path, ...JSON.parse(fixture('server.json')) };
}
