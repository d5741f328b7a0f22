import { once } from 'node:events';
import { createServer } from 'node:net';
import { inspect } from 'node:util';
import { connect, identifier, sql } from '@red/core';
import { BinaryRows, raw } from '@red/core/internal';
import postgres from 'postgres';
import { expect, onTestFinished, test } from 'vitest';
import { nodePostgresPool, onServer, serverUrl, uniquePrefix } from '../../../test/support/adapters.js';

onServer("on a host's own pool", () => {
  test('names and values are untouched by its transforms, and it is left open and as it was', async () => {
    const host = postgres(serverUrl, {
      max: 1,
      transform: postgres.camel,
      connection: { TimeZone: 'Asia/Tokyo', DateStyle: 'German' },
    });
    onTestFinished(() => host.end());
    const row = { big_id: '9007199254740993', unit_price: '1.10', seen_at: '2026-03-01 09:30:00.123456+00' };
    const extra = '{"a_b": 9007199254740993}';

    const db = await connect(host, { prefix: uniquePrefix() });
    const rows = await db.transaction((tx) =>
      tx.query(sql`
        select ${row.big_id}::bigint as big_id, ${row.unit_price}::numeric as unit_price,
               ${row.seen_at}::timestamptz as seen_at, ${extra}::jsonb as extra`),
    );
    expect(rows).toEqual([{ ...row, extra }]);

    await db.close();
    expect([...(await host`select current_setting('TimeZone') as time_zone`)]).toEqual([
      { timeZone: 'Asia/Tokyo' },
    ]);
  });
});

onServer('on a pool of node-postgres', () => {
  async function open(options = {}) {
    const pool = nodePostgresPool(serverUrl, { max: 1, ...options });
    return { pool, db: await connect(pool, { prefix: uniquePrefix() }) };
  }
  const repeated = (n) => ({ ...raw(`select ${n} as n`), repeated: true });
  const preparedIn = async (pool) => (await pool.query('select from pg_prepared_statements')).rowCount;

  test('values are untouched by its parsers, and it is left open and as it was', async () => {
    const types = { getTypeParser: () => (text) => `parsed ${text}` };
    const { pool, db } = await open({ types, options: '-c TimeZone=Asia/Tokyo' });
    const row = { id: '9007199254740993', at: '2026-03-01 09:30:00.123456+00', nothing: null };
    const select = sql`select ${row.id}::bigint as id, ${row.at}::timestamptz as at, ${null}::text as nothing`;
    expect(await db.transaction((tx) => tx.query(select))).toEqual([row]);
    await db.close();
    expect((await pool.query('show timezone')).rows).toEqual([{ TimeZone: 'parsed Asia/Tokyo' }]);
  });

  test('prepared statements outlast a failure, are limited in number, and are made again if lost', async () => {
    const { pool, db } = await open();
    const share = (n) => db.query({ ...sql`select 6 / ${n}::integer as n`, repeated: true });
    await share(1);
    await expect(share(0)).rejects.toMatchObject({ details: { sqlState: '22012' } });
    expect([await share(2), await share(3)]).toEqual([[{ n: '3' }], [{ n: '2' }]]);

    const numbers = Array.from({ length: 520 }, (_, n) => n);
    await db.transaction((tx) => Promise.all(numbers.map((n) => tx.query(repeated(n)))));
    expect(await preparedIn(pool)).toBe(500);
    expect(await db.query(repeated(0))).toEqual([{ n: '0' }]);

    await pool.query('discard all');
    await expect(db.query(repeated(0))).rejects.toMatchObject({ details: { sqlState: '26000' } });
    expect(await db.query(repeated(0))).toEqual([{ n: '0' }]);
  });

  test('without COPY, rows are stored before the statements that follow them run', async () => {
    const { db } = await open({ pipeline: true });
    const table = db.name('adm', 'numbers');
    const lines = await db.transaction((tx) => {
      tx.script(sql`create table ${table} (n integer)`);
      tx.copyIn(table, new BinaryRows(64).row(1).integer(7));
      tx.copyIn(table, '8\n');
      return tx.copyOut(sql`select n from ${table} order by n`);
    });
    expect(lines.toString()).toBe('7\n8\n');
  });

  test('its query_timeout ends a call, and the next one gets a clean connection', async () => {
    const { pool, db } = await open();
    const slow = nodePostgresPool(serverUrl, { max: 1, query_timeout: 1000 });
    const impatient = await connect(slow, { prefix: db.schema('adm').replace(/_adm$/, '') });
    await pool.query('select pg_advisory_lock(7)');
    const waiting = impatient.transaction((tx) => tx.query(sql`select pg_advisory_xact_lock(7)`));
    await expect(waiting).rejects.toMatchObject({ code: 'CONNECTION_FAILED' });
    expect(await impatient.query(repeated(1))).toEqual([{ n: '1' }]);
  });
});

test.each([undefined, './folder', 'mysql://me:secret@127.0.0.1/db', {}])(
  'the target %j is refused without being quoted',
  async (target) => {
    const error = await connect(target).catch((error) => error);
    expect(error.code).toBe('INVALID_OPTIONS');
    expect(inspect(error)).not.toContain('secret');
  },
);

test.each([
  ['a URL', (url) => url],
  ['node-postgres', nodePostgresPool],
])(
  'on %s, a server that is not Postgres is a failed connection, without the password',
  async (_, targetOf) => {
    const server = createServer((socket) => socket.resetAndDestroy()).listen(0, '127.0.0.1');
    onTestFinished(() => server.close());
    await once(server, 'listening');
    const url = `postgres://me:secret@127.0.0.1:${server.address().port}/db?connect_timeout=1`;
    const error = await connect(targetOf(url)).catch((error) => error);
    expect(error.code).toBe('CONNECTION_FAILED');
    expect(inspect(error)).not.toContain('secret');
  },
);

onServer('a role without rights in the warehouse', () => {
  test('is told who may connect, and where a reader looks', async () => {
    const [prefix, role] = [uniquePrefix(), uniquePrefix()];
    const db = await connect(serverUrl, { prefix });
    await db.query(sql`create role ${identifier(role)} login password 'secret'`);
    onTestFinished(async () => {
      await db.query(sql`drop role ${identifier(role)}`);
      await db.query(sql`drop schema ${identifier(db.schema('adm'))} cascade`);
      await db.close();
    });
    const url = Object.assign(new URL(serverUrl), { username: role, password: 'secret' }).href;
    await expect(connect(url, { prefix })).rejects.toMatchObject({
      details: { sqlState: '42501' },
      message: expect.stringContaining(`A reader queries the views in "${prefix}_psv"`),
    });
  });
});
