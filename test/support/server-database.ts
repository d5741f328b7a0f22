import { randomBytes } from 'node:crypto';
import { inject } from 'vitest';
import { inDatabase, runOn } from './citus-database.js';

/** Set in the "citus" project, whose server is a database on this cluster, and whose tables are distributed. */
export const citusUrl = inject('citusUrl');

/** A superuser's direct URL of this worker's database on a real server, if there is one. It changes between test files. */
export let serverUrl = inject('serverUrl');

/** The "server" adapter's URL of that database: see `startOrdinaryOwner`. With `RED_TEST_DIRECT` set, it is `serverUrl`. */
export let ownerUrl = citusUrl ? serverUrl : inject('ownerUrl');

/** An empty database has about 400 tables, indexes and views, and a warehouse adds about 100. */
const maxRelations = 1500;

let current: string | undefined;

/** Postgres slows down as its catalogue fills, so a database that has served many warehouses is replaced. */
export async function renewDatabase(): Promise<void> {
  if (!serverUrl || citusUrl) return;
  if (current) {
    const [{ count }] = await runOn(serverUrl, 'select count(*) from pg_class');
    if (count <= maxRelations) return;
  }
  // The test run's first database and its ordinary owner share this name. global-setup.ts drops all that start with it.
  const firstUrl = inject('serverUrl');
  const owner = new URL(firstUrl).pathname.slice(1);
  const drop = current ? [`drop database ${current} with (force)`] : [];
  current = `${owner}_${randomBytes(4).toString('hex')}`;
  await runOn(firstUrl, ...drop, `create database ${current} template template0 encoding 'UTF8'`);
  serverUrl = inDatabase(serverUrl, current);
  ownerUrl = inDatabase(ownerUrl, current);
  if (ownerUrl === serverUrl) return;
  // The schema is for the tables of the applications in tests.
  await runOn(
    serverUrl,
    `grant create on database ${current} to ${owner}; grant create on schema public to ${owner}`,
  );
}
