import { randomBytes } from 'node:crypto';
import { trackTable } from '@red/audit';
import { connect, defineTable, sql } from '@red/core';
import { erase, linkTable, rewriteTables } from '@red/gdpr';
import { historise, read } from '@red/historisation';
import { grant, revoke } from '@red/security-views';
import postgres from 'postgres';
import { expect, onTestFinished, test } from 'vitest';
import {
  citusUrl,
  onServer,
  onSqlAdapters,
  ownDatabase,
  serverUrl,
  uniquePrefix,
} from '../../../test/support/adapters.js';
import { runOn, workerUrls } from '../../../test/support/citus-database.js';
import { postgresBinaries, startLocalPostgres } from '../../../test/support/local-postgres.js';
import { analyse, application, customer, personal, subject, withCustomers } from './shop.js';

const person = defineTable({
  name: 'person',
  key: ['id'],
  columns: { id: 'text', email: personal, story: personal },
  rowsBy: ['id'],
});
/** Transactions of other tests on the same server count too. */
const patiently = { waitSeconds: 100 };

/** The tables, indexes and TOAST tables whose files have the marker, on every server. */
async function filesWithMarker(url) {
  const search = `
    select c.oid::regclass::text as name from pg_class c
    where pg_relation_filepath(c.oid) is not null and not relisshared
      and position('MARK-'::bytea in pg_read_binary_file(pg_relation_filepath(c.oid), 0, pg_relation_size(c.oid), true)) > 0`;
  const found = [];
  for (const node of [url, ...(citusUrl ? await workerUrls(url) : [])]) {
    const session = postgres(node, { max: 1, onnotice() {} });
    await session.unsafe(`set citus.show_shards_for_app_name_prefixes = '*'; checkpoint`);
    found.push(...(await session.unsafe(search)));
    await session.end();
  }
  return found.map(({ name }) => name.replace(/_\d+$/, ''));
}

async function withPeople() {
  const url = await ownDatabase();
  const db = await connect(url);
  const session = postgres(url, { max: 1, onnotice() {} });
  onTestFinished(() => Promise.all([db.close(), session.end()]));
  // It is too long to stay in its row, and too random to be compressed.
  const story = `MARK-${randomBytes(8000).toString('base64')}`;
  await historise(
    db,
    person,
    [
      { id: 'MARK-id', email: 'MARK-mail', story },
      { id: 'P2', email: 'two', story: null },
    ],
    { user: 'MARK-mail' },
  );
  return { url, db, session };
}

onServer('rewriteTables', (open) => {
  test('says who holds an older snapshot, waits for it, and then leaves the marker in no file', async () => {
    const { url, db, session } = await withPeople();
    const app = await application(
      db,
      `create table app.ticket (id int primary key, owner text, body text) partition by range (id);
       create table app.first partition of app.ticket default; create index on app.ticket (body);
       insert into app.ticket values (1, 'MARK-id', 'MARK-body'), (2, 'P2', 'b')`,
    );
    await trackTable(db, app.name('ticket'));
    await linkTable(db, app.name('ticket'), { subject: person, columns: ['owner'], personal: ['body'] });
    await grant(db, { role: 'former', table: person, rows: { id: [subject.id] } });
    await revoke(db, { role: 'former', table: person });
    await analyse(db);
    await session`begin isolation level repeatable read`;
    const [{ pid }] = await session`select pg_backend_pid() as pid`;
    const receipt = await erase(db, person, subject);
    expect(await filesWithMarker(url)).toEqual(
      expect.arrayContaining([
        'psa.person',
        'adm.run',
        'app.first',
        'app.first_body_idx',
        'pg_statistic',
        'pg_toast.pg_toast',
      ]),
    );

    await expect(rewriteTables(db, receipt, { waitSeconds: 0 })).rejects.toMatchObject({
      code: 'REWRITE_BLOCKED',
      message: expect.stringContaining(`process ${pid}`),
    });
    const rewriting = rewriteTables(db, receipt, patiently);
    expect(await read(db, person)).toHaveLength(1);
    await session`commit`;
    await rewriting;
    expect(await filesWithMarker(url)).toEqual([]);
  });

  test('refuses a role that does not own the tables, a preview, and a table that has another name now', async () => {
    const { url, db } = await withPeople();
    const preview = await erase(db, person, subject, { preview: true });
    await expect(rewriteTables(db, preview)).rejects.toMatchObject({ code: 'INVALID_OPTIONS' });
    const receipt = await erase(db, person, subject);
    await expect(
      rewriteTables(db, { relations: [{ schema: 'public', name: 'gone' }] }),
    ).rejects.toMatchObject({
      code: 'TABLE_NOT_FOUND',
    });

    const role = uniquePrefix();
    // A role belongs to the whole server, so it must get no right in the databases of other tests.
    await runOn(url, `create role ${role} login password 'p'`);
    const rights = ['usage on schema tsa, psa, adm', 'select on all tables in schema adm'];
    for (const right of rights) await runOn(url, `grant ${right} to ${role}`);
    const stranger = await connect(Object.assign(new URL(url), { username: role, password: 'p' }).href);
    await expect(rewriteTables(stranger, receipt)).rejects.toMatchObject({
      code: 'REWRITE_NOT_ALLOWED',
      details: { tables: expect.arrayContaining(['psa.person']) },
    });
    await stranger.close();
    for (const right of rights) await runOn(url, `revoke ${right} from ${role}`);
    await runOn(serverUrl, `drop role ${role}`);
  });

  test.skipIf(citusUrl || process.env.RED_TEST_DIRECT)(
    "says that old statistics take the database's owner",
    async () => {
      const db = await withCustomers(open);
      await analyse(db);
      await expect(rewriteTables(db, await erase(db, customer, subject), patiently)).rejects.toMatchObject({
        code: 'REWRITE_NOT_ALLOWED',
        details: { tables: expect.arrayContaining(['pg_catalog.pg_statistic']) },
      });
    },
  );
});

test.skipIf(!postgresBinaries() || citusUrl)(
  'rewriteTables names a prepared transaction and a replication slot that keep rows (server)',
  async () => {
    const server = await startLocalPostgres(postgresBinaries(), [
      'fsync=off',
      'wal_level=logical',
      'max_prepared_transactions=1',
    ]);
    const db = await connect(server.url);
    onTestFinished(() => db.close().then(server.stop));
    await historise(
      db,
      person,
      ['MARK-id', 'P2'].map((id) => ({ id, email: `${id}@example.com`, story: null })),
    );
    await analyse(db);
    await runOn(server.url, `select pg_create_logical_replication_slot('feed', 'pgoutput')`);
    const session = postgres(server.url, { max: 1 });
    await session.unsafe(`begin; create table other (); prepare transaction 'late'`);
    const receipt = await erase(db, person, subject);

    const rewrite = () => rewriteTables(db, receipt, { waitSeconds: 1 });
    await expect(rewriteTables(db, receipt, { waitSeconds: 0 })).rejects.toThrow(
      "the prepared transaction 'late'",
    );
    await session.unsafe(`commit prepared 'late'`);
    await expect(rewrite()).rejects.toThrow(/pg_statistic.*the replication slot feed/);
    await session`select pg_drop_replication_slot('feed')`;
    await session.end();
    await rewriteTables(db, receipt);
    expect(await filesWithMarker(server.url)).toEqual([]);
  },
);

onSqlAdapters('rewriteTables', (open) => {
  test("gives the tables new files, and passes by one of RED's own that was dropped since", async () => {
    const db = await withCustomers(open);
    const file = () =>
      db.query(sql`select pg_relation_filenode(${`${db.schema('psa')}.customer_err`}::text::regclass)`);
    const { relations } = await erase(db, customer, subject);
    const before = await file();
    await rewriteTables(
      db,
      { relations: [{ schema: db.schema('psa'), name: 'dropped' }, ...relations] },
      patiently,
    );
    expect(await file()).not.toEqual(before);
  });
});
