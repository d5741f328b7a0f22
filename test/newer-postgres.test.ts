import { readFileSync } from 'node:fs';
import { join } from 'node:path';
import { PGlite } from '@electric-sql/pglite-0.5';
import { copyWarehouse } from '@red/automation';
import { defineTable } from '@red/core';
import { openDatabase, raw } from '@red/core/internal';
import { erase } from '@red/gdpr';
import { historise, read } from '@red/historisation';
import { checkSecurity, grant, readAs } from '@red/security-views';
import { afterAll, beforeAll, describe, expect, onTestFinished, test } from 'vitest';
import { pgliteDriver } from '../packages/embedded/src/pglite-driver.js';
import { serverUrl, uniquePrefix } from './support/adapters.js';
import { root } from './support/child-process.js';
import { runOn } from './support/citus-database.js';
import { administer } from './support/databases.js';
import { asRole } from './support/whole-warehouse.js';

const item = defineTable({ name: 'item', key: ['id'], columns: { id: 'text', units: 'integer' } });

/** The statements of the manual that set a warehouse up, for roles and a database of other names. */
function setUpStatements(prefix) {
  const [, script] = /```sql\n(.*?)```/s.exec(readFileSync(join(root, 'docs/guides/operations.md'), 'utf8'));
  const statements = script.replace(/--.*/g, '').replace(/\b(?:red|warehouse|analyst)\b/g, `${prefix}_$&`);
  return statements.split(';').slice(0, -1);
}

test.runIf(serverUrl)("the manual's set-up needs no superuser", async () => {
  const server = administer();
  const [prefix, administrator] = [uniquePrefix(), await server.role()];
  await server.run(`alter role ${administrator} createrole createdb`);
  onTestFinished(() =>
    runOn(
      serverUrl,
      `drop database if exists ${prefix}_warehouse`,
      `drop role if exists ${prefix}_red, ${prefix}_analyst`,
    ),
  );
  const owner = `select datdba::regrole as owner from pg_database where datname = '${prefix}_warehouse'`;
  expect(await runOn(serverUrl, `set role ${administrator}`, ...setUpStatements(prefix), owner)).toEqual([
    { owner: `${prefix}_red` },
  ]);
});

describe('on Postgres 18', () => {
  let engine: PGlite;
  beforeAll(async () => {
    engine = await PGlite.create();
  });
  afterAll(() => engine.close());

  /** The engine has one session, which all handles share. */
  const open = (prefix = uniquePrefix()) =>
    openDatabase({ ...pgliteDriver(engine, async () => {}), close: async () => {} }, { prefix });
  async function logIn(role) {
    await engine.exec(`set session authorization ${role}`);
    onTestFinished(() => engine.exec('set session authorization postgres'));
  }

  test("the manual's set-up needs no superuser", async () => {
    await engine.exec('create role administrator createrole createdb');
    await logIn('administrator');
    for (const statement of setUpStatements('new')) await engine.exec(statement);
    const { rows } = await engine.query(
      `select datdba::regrole as owner from pg_database where datname = 'new_warehouse'`,
    );
    expect(rows).toEqual([{ owner: 'new_red' }]);
  });

  test('a member that cannot become the owner is the first to use a warehouse, and the owner goes on', async () => {
    await engine.exec(`
      create role keeper; create role deputy; create role clerk;
      grant create on database postgres to keeper;
      grant keeper to deputy with set false;
      grant clerk to keeper;
      -- The engine's COPY goes through a file.
      grant pg_read_server_files, pg_write_server_files to keeper`);
    await logIn('keeper');
    const own = await open('shared');

    await logIn('deputy');
    const member = await open('shared');
    await historise(member, item, [
      { id: 'A', units: 1 },
      { id: 'B', units: 1 },
    ]);
    await grant(member, { role: 'clerk', table: item });
    await erase(member, item, { id: 'B' });

    await logIn('keeper');
    await historise(own, item, [{ id: 'A', units: 2 }]);
    expect(await readAs(own, 'clerk', item)).toEqual([{ id: 'A', units: 2 }]);
    expect(await asRole(own, 'clerk', raw('select units from shared_psv.item'))).toEqual([{ units: '2' }]);
    expect((await checkSecurity(own)).findings).toEqual([]);
  });

  test.runIf(serverUrl)(
    "a copy comes from the server and goes back, free of the session's transaction_timeout",
    async () => {
      const server = administer();
      const [source, back] = [
        await server.open(await server.database()),
        await server.open(await server.database()),
      ];
      await historise(source, item, [{ id: 'A', units: 1 }]);
      const newer = await open();
      await engine.exec(`set transaction_timeout = '1h'`);
      onTestFinished(() => engine.exec('reset transaction_timeout'));

      // This looks into the copy's own transaction, since there is only one session.
      const timeouts = new Set();
      const look = () =>
        engine.query('show transaction_timeout').then(({ rows }) => rows[0].transaction_timeout);
      const onProgress = ({ phase }) => phase === 'rows' && timeouts.add(look());
      await copyWarehouse(source, newer, { onProgress });
      await copyWarehouse(newer, back, { onProgress });
      expect(new Set(await Promise.all(timeouts))).toEqual(new Set(['0']));
      for (const db of [newer, back]) expect(await read(db, item)).toEqual([{ id: 'A', units: 1 }]);
    },
  );
});
