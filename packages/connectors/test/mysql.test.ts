import { inferTable } from '@red/connectors';
import { mysql } from '@red/connectors/mysql';
import { defineTable, inMemory } from '@red/core';
import { historise, historiseAll, read } from '@red/historisation';
import { type Connection, createConnection } from 'mysql2/promise';
import { afterAll, beforeAll, describe, expect, onTestFinished, test } from 'vitest';
import { hasMariadb, startLocalMariadb } from '../../../test/support/local-mariadb.js';
import type { Server } from '../../../test/support/local-postgres.js';
import { failureOf, readSince, rowsOf } from './read-remote.js';

describe.skipIf(!hasMariadb)('a MySQL source (MariaDB server)', () => {
  let server: Server;
  let admin: Connection;
  const run = async (text) => (await admin.query(text))[0];
  const endless = 'select connection_id() as connection, seq from seq_1_to_100000000000';
  const connections = () => run('select id from information_schema.processlist where id <> connection_id()');

  beforeAll(async () => {
    server = await startLocalMariadb();
    admin = await createConnection({ uri: server.url, multipleStatements: true });
    await run(`
      set time_zone = '+00:00';
      set global time_zone = '+09:00', global sql_select_limit = 1, global tx_isolation = 'READ-UNCOMMITTED',
          global sql_mode = 'ANSI_QUOTES,NO_BACKSLASH_ESCAPES,PAD_CHAR_TO_FULL_LENGTH'`);
  });
  afterAll(async () => {
    await admin?.end();
    await server?.stop();
  });

  test('gives inferTable its types, key and references from the catalogue', async () => {
    await run(`
      create table places (zip char(5), country char(2), primary key (country, zip));
      create table \`peo'ple\` (
        id int unsigned primary key, boss int unsigned, zip char(5), country char(2), home char(2), pay decimal(9, 2),
        big bigint unsigned, since datetime, doc json, kind enum('a'),
        foreign key (boss) references \`peo'ple\` (id), foreign key (home) references places (country),
        constraint place foreign key (country, zip) references places (country, zip));
      insert into \`peo'ple\` (id, zip, big, doc) values (4294967295, '12345', 18446744073709551615, '[1]')`);
    const source = mysql(server.url, { table: "test.peo'ple" });
    const definition = await inferTable(source);
    expect(definition).toEqual({
      name: "peo'ple",
      key: ['id'],
      columns: {
        ...{
          id: 'bigint',
          boss: { type: 'bigint', references: "peo'ple" },
          zip: 'text',
          country: 'text',
          home: 'text',
        },
        ...{ pay: 'numeric', big: 'numeric', since: 'timestamp', doc: 'json', kind: 'text' },
      },
      references: { place: { table: 'places', columns: ['country', 'zip'] } },
    });
    expect((await historise(inMemory(), defineTable(definition), source)).counts).toMatchObject({
      added: 1,
      rejected: 0,
    });
    expect((await inferTable(mysql(server.url, { table: 'places' }))).key).toEqual(['country', 'zip']);
  });

  test("gives exact text whatever the server's settings and the client's options", async () => {
    await run(`
      create table \`odd \`\`?\` (
        big bigint unsigned, price decimal(30, 2), single float, twice double, instant timestamp(6) null,
        local datetime(6), day date, flags bit(64), bytes varbinary(4), latin char(5) charset latin1,
        emoji text charset utf8mb4, doc json, place point, \`a.:b\` int);
      insert into \`odd \`\`?\` values (
        18446744073709551615, 12345678901234567890.10, 1234.567, 0.30000000000000004, '2026-03-01 09:00:00.123456',
        '2026-03-29 02:30:00.000001', '2026-03-04', 9007199254740993, x'00ff', 'é',
        '🙂', '{"a": 9007199254740993}', point(13.123456789012, 52.5), null)`);
    const careless = {
      uri: server.url,
      decimalNumbers: true,
      charset: 'latin1',
      nestTables: true,
      typeCast: () => 0,
    };
    for (const target of [server.url, careless]) {
      expect(await rowsOf(mysql(target, { table: 'test.odd `?' }))).toEqual([
        {
          big: '18446744073709551615',
          price: '12345678901234567890.10',
          single: '1234.567',
          twice: '0.30000000000000004',
          instant: '2026-03-01 09:00:00.123456+00',
          local: '2026-03-29 02:30:00.000001',
          day: '2026-03-04',
          flags: '9007199254740993',
          bytes: '\\x00ff',
          latin: 'é',
          emoji: '🙂',
          doc: '{"a": 9007199254740993}',
          place: '{"type": "Point", "coordinates": [13.123456789012, 52.5]}',
          'a.:b': null,
        },
      ]);
    }
  });

  test('keeps the SRID of a geometry', async () => {
    await run(`
      create table site (id int primary key, place geometry);
      insert into site values (1, st_geomfromtext('point(10.000000000000002 20)', 3857)),
        (2, st_geomfromtext('point(10 20)', 4326)), (3, point(10, 20)), (4, null)`);
    const db = inMemory();
    const site = defineTable({ name: 'site', key: ['id'], columns: { id: 'integer', place: 'geometry' } });
    await historise(db, site, mysql(server.url, { table: 'site' }));
    const point = { type: 'Point', coordinates: [10, 20] };
    const crs = { type: 'name', properties: { name: 'EPSG:3857' } };
    expect((await read(db, site)).map(({ place }) => place)).toEqual([
      { type: 'Point', coordinates: [10.000000000000002, 20], crs },
      point,
      point,
      null,
    ]);
  });

  test('knows the columns of an empty result', async () => {
    const source = mysql(server.url, { query: 'select 1 as a, 1 + 1 from dual where false;' });
    expect(await rowsOf(source)).toEqual([]);
    expect(source.header()).toEqual(['a', '1 + 1']);
  });

  test('finds the row stamped 09:59 that commits after the 10:00 row was read', async () => {
    await run(`
      create table orders (id int primary key, at timestamp null);
      insert into orders values (0, '2026-03-01 08:00'), (2, '2026-03-01 10:00'), (3, null)`);
    const slow = await createConnection(server.url);
    onTestFinished(() => slow.end());
    await slow.beginTransaction();
    await slow.query(`insert into orders values (1, '2026-03-01 18:59')`);

    const db = inMemory();
    const order = defineTable({ name: 'orders', key: ['id'], columns: { id: 'integer', at: 'timestamp' } });
    const source = mysql(server.url, { table: 'orders', cursor: 'at' });
    expect((await historise(db, order, source)).counts).toMatchObject({ read: 3, added: 3 });
    await slow.commit();
    expect((await historise(db, order, source)).counts).toMatchObject({ read: 3, added: 1, unchanged: 2 });
    expect(await read(db, order)).toContainEqual(
      expect.objectContaining({ id: 1, at: '2026-03-01T09:59:00.000Z' }),
    );
  });

  test('keeps the cursor behind an open transaction, and reads nothing while nothing changes', async () => {
    await run(`
      create table stock (id int primary key, at datetime, note text charset latin1, place point);
      insert into stock values (0, '2026-03-01 01:00', 'é', point(1, 2))`);
    const db = inMemory();
    const stock = defineTable({ name: 'stock', key: ['id'], columns: { id: 'integer', note: 'text' } });
    const source = mysql(server.url, { table: 'stock', cursor: 'at' });
    const poll = async () => (await historise(db, stock, source, { unknownColumns: 'ignore' })).counts;
    await poll();
    const slow = await createConnection(server.url);
    onTestFinished(() => slow.end());
    await slow.beginTransaction();
    await slow.query(`insert into stock (id, at) values (1, '2026-03-01 02:00')`);
    await run(`insert into stock (id, at) values (2, '2026-03-01 09:00')`);
    await poll();
    await slow.commit();
    expect((await poll()).added).toBe(1);
    expect((await poll()).read).toBe(0);
    await run(`update stock set note = '' where id = 2`);
    expect(await poll()).toMatchObject({ read: 1 });
  });

  test('needs no privilege but SELECT, and leaves a local time that is ahead of the clock behind', async () => {
    await run(`
      create table ahead (id int, at datetime);
      insert into ahead values (1, '2026-03-01 01:00'), (2, utc_timestamp() + interval 9 hour);
      create user reader@localhost; grant select on test.* to reader@localhost`);
    const source = mysql(server.url.replace('root', 'reader'), { table: 'ahead', cursor: 'at' });
    expect(await readSince(source)).toEqual({ ids: ['1', '2'], cursor: '2026-03-01T01:00:00' });
  });

  test('sources in one historiseAll read one snapshot, also of two databases', async () => {
    await run(`
      create database other; create table other.line (id int); create table head (id int);
      insert into head values (1); insert into other.line values (1); do get_lock('gate', 0)`);
    const [head, line] = ['head', 'line'].map((name) =>
      defineTable({ name, key: ['id'], columns: { id: 'integer' } }),
    );
    const loading = historiseAll(inMemory(), [
      {
        table: head,
        source: mysql(server.url, { query: `select id from head where get_lock('gate', 600)` }),
      },
      { table: line, source: mysql(server.url.replace('/test', '/other'), { table: 'line' }) },
    ]);
    const waiting = () => run(`select id from information_schema.processlist where state = 'User lock'`);
    await expect.poll(waiting, { timeout: 60_000 }).toHaveLength(1);
    await run(`insert into head values (2); insert into other.line values (2); do release_lock('gate')`);
    expect((await loading).map(({ counts }) => counts.read)).toEqual([1, 1]);
  });

  test('compares a cursor beyond 53 bits exactly', async () => {
    const query = 'select 9007199254740992 + seq as id from seq_0_to_2';
    const source = mysql(server.url, { query, cursor: { column: 'id', overlap: 0 } });
    expect(await readSince(source, '9007199254740993')).toEqual({
      ids: ['9007199254740993', '9007199254740994'],
      cursor: '9007199254740994',
    });
  });

  test('streams, and ends its statement when it is left early', async () => {
    for await (const { seq } of mysql(server.url, { query: endless })) if (seq === '5000') break;
    await expect.poll(connections, { timeout: 20_000 }).toEqual([]);
  });

  test('fails when its connection is lost', async () => {
    const rows = mysql(server.url, { query: endless })[Symbol.asyncIterator]();
    await run(`kill ${(await rows.next()).value.connection}`);
    expect((await failureOf(rows)).code).toBe('SOURCE_FAILED');
  });

  test('can be cancelled while it waits', async () => {
    const source = mysql(server.url, { query: 'select sleep(600) as a', signal: AbortSignal.timeout(200) });
    expect((await failureOf(source)).code).toBe('CANCELLED');
  });

  test.each([
    [{ table: 'no_such' }, 'SOURCE_FAILED', /ER_NO_SUCH_TABLE/],
    [{ query: 'select 1 as a, 2 as a' }, 'SOURCE_FAILED', /Duplicate column name 'a'/],
    [{ query: `select '1' as a`, cursor: 'a' }, 'INVALID_CURSOR', /"a"/],
  ])('explains failure %#', async (options, code, message) => {
    const source = mysql(server.url, options);
    expect(await failureOf(source.since?.() ?? source)).toMatchObject({
      code,
      message: expect.stringMatching(message),
    });
  });

  test('quotes no login', async () => {
    const error = await failureOf(mysql(server.url.replace('root', 's3cret:s3cret'), { table: 'orders' }));
    expect(error.details.sourceCode).toMatch(/ACCESS_DENIED/);
    await failureOf(mysql('mysql://u:s3cret@127.0.0.1:port/a', { table: 'orders' }));
  });
});
