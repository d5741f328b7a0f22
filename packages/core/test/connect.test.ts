import { once } from 'node:events';
import { createServer } from 'node:net';
import { inspect } from 'node:util';
import { connect, identifier, sql } from '@red/core';
import postgres from 'postgres';
import { expect, onTestFinished, test } from 'vitest';
import { onServer, serverUrl, uniquePrefix } from '../../../test/support/adapters.js';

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

test.each([undefined, './folder', 'mysql://me:secret@127.0.0.1/db', {}])(
  'the target %j is refused without being quoted',
  async (target) => {
    const error = await connect(target).catch((error) => error);
    expect(error.code).toBe('INVALID_OPTIONS');
    expect(inspect(error)).not.toContain('secret');
  },
);

test('a server that is not Postgres is a failed connection, without the password', async () => {
  const server = createServer((socket) => socket.resetAndDestroy()).listen(0, '127.0.0.1');
  onTestFinished(() => server.close());
  await once(server, 'listening');
  const url = `postgres://me:secret@127.0.0.1:${server.address().port}/db?connect_timeout=1`;
  const error = await connect(url).catch((error) => error);
  expect(error.code).toBe('CONNECTION_FAILED');
  expect(inspect(error)).not.toContain('secret');
});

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
