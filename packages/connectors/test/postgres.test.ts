import { inspect } from 'node:util';
import { postgres } from '@red/connectors';
import { defineTable, inMemory, sql } from '@red/core';
import { raw } from '@red/core/internal';
import { historise, read, reverse, versions } from '@red/historisation';
import postgresJs from 'postgres';
import { expect, onTestFinished, test } from 'vitest';
import {
  onServer,
  onSqlAdapters,
  ownerUrl,
  serverUrl,
  uniquePrefix,
} from '../../../test/support/adapters.js';
import { freePort } from '../../../test/support/local-postgres.js';
import { failureOf, readSince, rowsOf } from './read-remote.js';

/** Makes a table; in `run`, `$t` stands for its name. */
async function sourceTable(db, columns) {
  const table = `public.${uniquePrefix()}`;
  const run = (text) => db.query(raw(text.replaceAll('$t', table)));
  await run(`create table $t (${columns})`);
  return { table, run };
}

function hostPool(options) {
  const pool = postgresJs(serverUrl, options);
  onTestFinished(() => pool.end());
  return pool;
}

const hardValues = `
  select 9007199254740993 as big_id, 1.10 as price, 0.1::float8 + 0.2::float8 as ratio, true as ok,
         timestamptz '2026-03-01 10:00:00.123456+01' as instant, timestamp '2026-03-29 02:30:00.000001' as local,
         date '2026-03-04' as day, '{"a_b": 9007199254740993}'::jsonb as doc, array[1, null] as list,
         decode('00ff', 'hex') as bytes, interval '1 day 2 hours' as span, '' as "__proto__", null::text as "a "".b" -- end`;
const exactRow = Object.fromEntries([
  ['big_id', '9007199254740993'],
  ['price', '1.10'],
  ['ratio', '0.30000000000000004'],
  ['ok', 'true'],
  ['instant', '2026-03-01 09:00:00.123456+00'],
  ['local', '2026-03-29 02:30:00.000001'],
  ['day', '2026-03-04'],
  ['doc', '{"a_b": 9007199254740993}'],
  ['list', '[1,null]'],
  ['bytes', '\\x00ff'],
  ['span', '1 day 02:00:00'],
  ['__proto__', ''],
  ['a ".b', null],
]);

onSqlAdapters('a Postgres source on the RED handle', (open) => {
  test('gives exact text', async () => {
    expect(await rowsOf(postgres(await open(), { query: hardValues }))).toEqual([exactRow]);
  });

  test('knows the columns of an empty table, and offers a whole read to the loader', async () => {
    const db = await open();
    const { table, run } = await sourceTable(db, 'id int, "2" text, at date');
    const source = postgres(db, { table: table.slice('public.'.length), columns: ['id', '2'] });
    expect(await rowsOf(source)).toEqual([]);
    expect(source.header()).toEqual(['id', '2']);

    await run(`insert into $t values (1, 'a')`);
    expect(source.inDatabase.db).toBe(db);
    expect(await db.transaction((tx) => tx.query(source.inDatabase.query))).toEqual([{ id: '1', 2: 'a' }]);
    expect(postgres(db, { table, cursor: 'at' })).not.toHaveProperty('inDatabase');
  });

  test('keeps its snapshot while the same handle changes the table', async () => {
    const db = await open();
    const { table, run } = await sourceTable(db, 'id int, v text');
    await run(`insert into $t select n, 'old' from generate_series(1, 3000) as n`);
    const values = [];
    for await (const { v } of postgres(db, { table })) {
      if (values.push(v) === 1) await run(`update $t set v = 'new'`);
    }
    expect(values).toEqual(Array(3000).fill('old'));
  });

  test('leaves no cursor behind when it is left early', async () => {
    const db = await open();
    for await (const _ of postgres(db, { query: 'select generate_series(1, 100);' })) break;
    expect(await db.query(sql`select name from pg_cursors where name like 'red%'`)).toEqual([]);
  });

  test('binds the values of a fragment', async () => {
    const text = "it's $1 \\";
    const query = sql`select ${text}::text as v, 5 as id`;
    expect(await readSince(postgres(await open(), { query, cursor: 'id' }), '5', 'v')).toEqual({
      ids: [text],
      cursor: '5',
    });
  });

  test('reads ties and NULLs again, also on a domain, and keeps the cursor after an empty read', async () => {
    const db = await open();
    const domain = `public.${uniquePrefix()}`;
    await db.query(raw(`create domain ${domain} as smallint`));
    const { table, run } = await sourceTable(db, `id text, n ${domain}`);
    const source = postgres(db, { table, cursor: { column: 'n', overlap: 0 } });
    await run(`insert into $t values ('a', 9), ('b', 10)`);
    expect(await readSince(source)).toEqual({ ids: ['a', 'b'], cursor: '10' });
    await run(`insert into $t values ('c', 10), ('d', null)`);
    expect(await readSince(source, '10')).toEqual({ ids: ['b', 'c', 'd'], cursor: '10' });
    await run('delete from $t');
    expect(await readSince(source, '10')).toEqual({ ids: [], cursor: '10' });
    const wide = postgres(db, { table, cursor: { column: 'n', overlap: 100_000 } });
    expect(await readSince(wide, '10')).toEqual({ ids: [], cursor: '10' });
  });

  test.each([
    [{ table: 'no_such' }, 'SOURCE_FAILED', /42P01.*no_such/],
    [{ query: `select v::int from (values ('s3cret')) as t (v)` }, 'SOURCE_FAILED', /22P02/],
    [{ query: 'select 1 as a, 2 as a' }, 'DUPLICATE_COLUMN', /"a"/],
    [{ query: `select '1'::text as a`, cursor: 'a' }, 'INVALID_CURSOR', /"a"/],
    [{ query: 'select 1 as a where false', cursor: 'b' }, 'INVALID_CURSOR', /"b"/],
    [{ query: `select ${Array.from({ length: 1501 }, (_, n) => `1 as c${n}`)}` }, 'LIMIT_EXCEEDED', /1500/],
  ])('explains failure %#', async (options, code, message) => {
    const source = postgres(await open(), options);
    expect(await failureOf(source.since?.() ?? source)).toMatchObject({
      code,
      message: expect.stringMatching(message),
    });
  });
});

onServer('a Postgres source', (open) => {
  test("gives exact text whatever the host's pool does, and leaves it as it was", async () => {
    const connection = {
      TimeZone: 'Asia/Tokyo',
      DateStyle: 'German',
      extra_float_digits: -3,
      bytea_output: 'escape',
      IntervalStyle: 'sql_standard',
    };
    const pool = hostPool({ max: 1, transform: postgresJs.camel, connection });
    expect(await rowsOf(postgres(pool, { query: hardValues }))).toEqual([exactRow]);
    await failureOf(postgres(pool, { table: 'no_such' }));
    for await (const _ of postgres(pool, { query: 'select generate_series(1, 100)' })) break;
    expect(await pool`select current_setting('timezone') as zone`).toEqual([{ zone: 'Asia/Tokyo' }]);
  });

  test('finds the row stamped 09:59 that commits after the 10:00 row was read', async () => {
    const db = await open();
    const { table, run } = await sourceTable(db, 'id int, at timestamptz');
    const order = defineTable({ name: 'orders', key: ['id'], columns: { id: 'integer', at: 'timestamp' } });
    const source = postgres(serverUrl, { table, cursor: 'at' });
    const slow = hostPool({ max: 1 });
    await slow.unsafe(`begin; insert into ${table} values (1, '2026-03-01 09:59Z')`);
    await run(`insert into $t values (0, '2026-03-01 08:00Z'), (2, '2026-03-01 10:00Z')`);

    const first = await historise(db, order, source, { businessDate: '2026-03-01' });
    await slow`commit`;
    const second = await historise(db, order, source, { businessDate: '2026-03-02' });
    expect(second.counts).toMatchObject({ read: 2, added: 1, unchanged: 1, changed: 0, deleted: 0 });
    expect(await versions(db, order, { id: 2 })).toHaveLength(1);

    await reverse(db, second.id);
    await reverse(db, first.id);
    expect((await historise(db, order, source)).counts).toMatchObject({ read: 3, added: 3 });
  });

  test('reads times without an offset in the given zone, and 1.000 as one', async () => {
    const db = inMemory();
    const table = defineTable({ name: 't', key: ['id'], columns: { id: 'integer', at: 'timestamp' } });
    const query = `select 1.000 as id, timestamp '2026-07-01 12:00' as at`;
    await historise(db, table, postgres(serverUrl, { query, timeZone: 'Europe/Berlin' }));
    expect(await read(db, table)).toMatchObject([{ id: 1, at: '2026-07-01T10:00:00.000Z' }]);
  });

  test('takes rows only as they are asked for', async () => {
    const query = 'select 1 / (100000 - generate_series(1, 100000)) as n';
    const rows = postgres(serverUrl, { query })[Symbol.asyncIterator]();
    expect((await rows.next()).value).toEqual({ n: '0' });
    expect((await failureOf(rows)).details.sourceCode).toBe('22012');
  });

  test('cannot write', async () => {
    const { table } = await sourceTable(await open(), 'id serial');
    const error = await failureOf(postgres(serverUrl, { query: `select nextval('${table}_id_seq')` }));
    expect(error.details.sourceCode).toBe('25006');
  });

  test.each(['URL', 'handle'])(
    'fails when its connection is lost, and can be cancelled, by %s',
    async (kind) => {
      const db = await open();
      const target = kind === 'URL' ? ownerUrl : db;
      const query = 'select pg_backend_pid() as pid, generate_series(1, 1000)';
      const rows = postgres(target, { query })[Symbol.asyncIterator]();
      await db.query(sql`select pg_terminate_backend(${(await rows.next()).value.pid}, 60000)`);
      expect((await failureOf(rows)).code).toBe('SOURCE_FAILED');

      const waiting = postgres(target, { query: 'select pg_sleep(600)', signal: AbortSignal.timeout(200) });
      expect((await failureOf(waiting)).code).toBe('CANCELLED');
    },
  );
});

test('a password shows in no error, source or cursor name', async () => {
  const address = `127.0.0.1:${await freePort()}`;
  const at = (url, table = 't') => postgres(url, { table, cursor: 'at' });
  const source = at(`postgres://u:s3cret@${address}/a`);
  expect(inspect(source, { depth: null })).not.toContain('s3cret');
  expect((await failureOf(source.since())).details.sourceCode).toBe('ECONNREFUSED');
  await failureOf(at('postgres://u:s3cret@127.0.0.1:port/a').since());

  expect(at(`postgres://u:other@${address}/a`).cursorName).toBe(source.cursorName);
  expect(at(`postgres://u:s3cret@${address}/b`).cursorName).not.toBe(source.cursorName);
  expect(at(`postgres://u:s3cret@${address}/a`, 'u').cursorName).not.toBe(source.cursorName);
});

test.each([
  ['postgres://127.0.0.1/a', {}],
  ['postgres://127.0.0.1/a', { table: 't', query: 'select 1' }],
  ['postgres://127.0.0.1/a', { table: 't', cursor: { column: 'at', overlap: 'soon' } }],
  [inMemory(), { table: 't' }],
])('bad options are refused at once (%#)', (target, options) => {
  expect(() => postgres(target, options)).toThrow(expect.objectContaining({ code: 'INVALID_OPTIONS' }));
});
