import { erase } from '@red/gdpr';
import { read, rejects, verify, versions } from '@red/historisation';
import { sizes as loadSizes } from '@red/historisation/internal';
import { describe, expect, onTestFinished, test } from 'vitest';
import { onEveryAdapter, openMemory } from '../../../test/support/adapters.js';
import { bundleChild } from '../../../test/support/bundle-child.js';
import { runNode } from '../../../test/support/child-process.js';
import {
  canMirror,
  catchUp,
  longText,
  rowsOf,
  tableOf,
  timelineOf,
  useSizes,
  useSourceServer,
} from './support/source.js';

const openSource = useSourceServer();

const shop = `
  create table customers (id int primary key, email text);
  create table orders (id int primary key, customer int references customers on update cascade, state text);
  insert into customers values (1, 'ann@example.com'), (2, 'bob@example.com');
  insert into orders values (1, 1, 'new'), (2, 2, 'new')`;

function useLoadSizes(changed) {
  const before = { ...loadSizes };
  Object.assign(loadSizes, changed);
  onTestFinished(() => void Object.assign(loadSizes, before));
}

describe.runIf(canMirror)('a mirror', () => {
  onEveryAdapter('of changes', (open) => {
    test('keeps each committed state at its commit time, and nothing else', async () => {
      const [db, source] = [await open(), await openSource(shop)];
      expect(await catchUp(db, source)).toMatchObject({
        state: 'up to date',
        snapshots: ['customers', 'orders'],
      });

      await source.run(
        "update orders set state = 'paid' where id = 1; update customers set email = 'a@example.com' where id = 1",
      );
      const [{ paid }] = await source.run(
        `select to_json(pg_xact_commit_timestamp(xmin) at time zone 'UTC') #>> '{}' || 'Z' as paid from orders where id = 1`,
      );
      await source.run(
        "update orders set state = 'packed' where id = 1; update orders set state = 'shipped' where id = 1",
        "insert into orders values (3, 1, 'brief')",
        'delete from orders where id = 3',
        "insert into orders values (4, 1, 'never'); delete from orders where id = 4",
        'update orders set state = state',
        'update customers set id = 20 where id = 2',
      );
      await source.sql
        .begin((tx) => tx`update orders set state = 'undone'`.then(() => tx`select 1 / 0`))
        .catch(() => {});
      expect(await catchUp(db, source)).toMatchObject({ snapshots: [], retries: [] });

      const states = (id) => timelineOf(db, 'orders', id, 'state');
      expect([await states(1), await states(3), await states(4)]).toEqual([
        ['new', 'paid', 'shipped'],
        ['brief', '-'],
        [],
      ]);
      expect(await timelineOf(db, 'orders', 2, 'customer')).toEqual([2, 20]);
      expect(await timelineOf(db, 'customers', 2, 'email')).toEqual(['bob@example.com', '-']);
      const [customers, orders] = [await tableOf(db, 'customers'), await tableOf(db, 'orders')];
      const [order, customer] = [
        (await versions(db, orders, { id: 1 }))[1],
        (await versions(db, customers, { id: 1 }))[1],
      ];
      expect(order.from.replace(/0*Z/, '')).toBe(paid.replace(/0*Z/, ''));
      expect([customer.from, customer.knownFrom]).toEqual([order.from, order.knownFrom]);
      expect(await catchUp(db, source)).toMatchObject({ snapshots: [], changed: [] });
      expect((await verify(db)).problems).toEqual([]);
    });

    test('follows TRUNCATE, partitions, and a transaction that is kept in a file', async () => {
      useSizes({ blockBytes: 100, batchBytes: 300 });
      const source = await openSource(`
        create table readings (id int, area text, value int, primary key (id, area)) partition by list (area);
        create table north partition of readings for values in ('n');
        create table south (value int, area text not null, id int not null);
        alter table readings attach partition south for values in ('s');
        insert into readings values (1, 'n', 1), (2, 's', 2)`);
      const db = await open();
      expect((await catchUp(db, source)).tables).toEqual(['readings']);
      await source.run(
        "update readings set area = 's', value = 10 where id = 1",
        "insert into readings select n, 'n', n from generate_series(3, 50) as n; update readings set value = -value",
        'update readings set value = 0 where id = 50',
        "update readings set value = 5; truncate readings; insert into readings values (2, 's', -2), (3, 'n', 33)",
        "insert into readings values (4, 'n', 44)",
      );
      await catchUp(db, source);

      const values = (id, area) => timelineOf(db, 'readings', { id, area }, 'value');
      expect(await values(1, 'n')).toEqual([1, '-']);
      expect(await values(1, 's')).toEqual([10, -10, '-']);
      expect(await values(2, 's')).toEqual([2, -2]);
      expect(await values(3, 'n')).toEqual([-3, 33]);
      expect(await values(4, 'n')).toEqual([-4, '-', 44]);
      expect(await values(50, 'n')).toEqual([-50, 0, '-']);
      expect(await rowsOf(db, 'readings')).toHaveLength(3);
    });

    test('keeps an unchanged TOAST value, also past a changed key and a rejected record', async () => {
      const source = await openSource(`
        create table notes (id int primary key, body text, score numeric);
        insert into notes select n, ${longText('a')}, 0 from generate_series(1, 6) as n;
        update notes set score = 'NaN' where id = 6`);
      const db = await open();
      await catchUp(db, source);
      await source.run(
        'update notes set score = 1 where id = 1',
        'update notes set id = 20 where id = 2',
        'update notes set id = 21 where id = 20',
        `update notes set body = ${longText('b')} where id = 3`,
        'update notes set id = 30 where id = 3',
        `update notes set body = ${longText('c')}, score = 'NaN' where id in (4, 5)`,
        'update notes set score = 4 where id = 4',
        'update notes set score = 6 where id = 6',
      );
      await catchUp(db, source);
      await source.run(
        'update notes set score = 5 where id = 5',
        `update notes set body = ${longText('d')} where id = 4`,
      );
      await catchUp(db, source);
      await source.run('update notes set score = score + 1');
      expect(await catchUp(db, source)).toMatchObject({ snapshots: [] });

      expect(await rowsOf(db, 'notes')).toEqual(await source.run('select * from notes order by id'));
      expect(await timelineOf(db, 'notes', 5, 'score')).toEqual(['0', '5', '6']);
      const rejected = await rejects(db, await tableOf(db, 'notes'));
      expect(rejected.map(({ fields, column }) => `${fields.id} ${column}`)).toEqual([
        '6 score',
        '4 score',
        '5 score',
      ]);
    });

    test.for([
      ['in the order of the WAL', {}],
      ['in key order', { minBytesToSort: 1, blockBytes: 100 }],
      ['from files', { blockBytes: 100, batchBytes: 300, carriedBytes: 0 }],
    ])('takes only the last state of a transaction, even if that is bad: %s', async ([, changed]) => {
      useSizes(changed);
      // Each key's records then come in several batches of the load, unless they are in key order.
      useLoadSizes({ minKeysForCases: 1, groupedWriteBatch: 1, feedWriteBatch: 1, recordsPerTurn: 1 });
      const source = await openSource(`
        create table plain (id int primary key, state text, day date);
        create table notes (id int primary key, body text, day date);
        insert into plain select n, 'new' from generate_series(1, 4) as n;
        insert into notes select n, ${longText('a')} from generate_series(1, 2) as n`);
      const db = await open();
      await catchUp(db, source);
      await source.run(
        `update plain set state = 'mid'; update plain set day = '10000-01-01' where id < 3;
         update plain set state = 'last', day = null where id in (2, 3); update plain set id = 40 where id = 4`,
        `update notes set body = ${longText('b')}; update notes set day = '2026-01-01'; update notes set day = '10000-01-01'`,
        "update notes set day = '2026-02-01' where id = 1",
      );
      await catchUp(db, source);
      const states = await Promise.all([1, 2, 3, 4, 40].map((id) => timelineOf(db, 'plain', id, 'state')));
      expect(states).toEqual([['new'], ['new', 'last'], ['new', 'last'], ['new', '-'], ['mid']]);
      expect((await rejects(db, await tableOf(db, 'plain'))).map(({ fields }) => fields.id)).toEqual(['1']);
      expect(await timelineOf(db, 'notes', 2, 'day')).toEqual([null]);

      await source.run("update notes set day = '2026-02-01' where id = 2");
      await catchUp(db, source);
      for (const id of [1, 2]) expect(await timelineOf(db, 'notes', id, 'day')).toEqual([null, '2026-02-01']);
      expect(await rowsOf(db, 'notes')).toEqual(
        await source.run('select id, body, day::text from notes order by id'),
      );
      expect((await verify(db)).problems).toEqual([]);
    });

    test('keeps an erased person out of changes and of later snapshots', async () => {
      const [db, source] = [await open(), await openSource(shop)];
      await catchUp(db, source, { personal: ['customers.email'] });
      await erase(db, await tableOf(db, 'customers'), { id: 1 });
      await source.run(
        "update customers set email = 'again@example.com' where id = 1",
        "insert into orders values (3, 1, 'new')",
        'alter table customers add column level int default 1',
      );
      expect((await catchUp(db, source)).snapshots).toEqual(['customers']);
      expect(await rowsOf(db, 'customers')).toEqual([{ id: 2, email: 'bob@example.com', level: 1 }]);
      expect((await rowsOf(db, 'orders')).map(({ customer }) => customer)).toEqual([null, 2, null]);
    });
  });

  test('gives the same history in key order as in the order of the WAL', async () => {
    useLoadSizes({ minKeysForCases: 1, groupedWriteBatch: 20 });
    const source = await openSource(`
      create table items (code text, id numeric, n int, day date, primary key (code, id));
      insert into items select 'k' || n % 3, n, 0 from generate_series(1, 60) as n`);
    const [sorted, unsorted] = [await openMemory(), await openMemory()];
    await catchUp(sorted, source, { name: 'sorted' });
    await catchUp(unsorted, source, { name: 'unsorted' });
    await source.run(
      'update items set n = n + 1; update items set n = n + 1 where id % 2 = 0',
      'update items set id = id + 100 where id % 5 = 0; update items set id = id - 100 where id > 130',
      // The same key in another spelling.
      'update items set n = 7, id = id * 1.0 where id % 7 = 0; update items set n = 8, id = round(id) where id % 14 = 0',
      "delete from items where id % 4 = 0; insert into items values ('k1', 4, 44)",
      "update items set n = 9; update items set day = '10000-01-01' where id % 9 = 0",
    );
    await catchUp(unsorted, source, { name: 'unsorted' });
    useSizes({ minBytesToSort: 1, blockBytes: 200 });
    await catchUp(sorted, source, { name: 'sorted' });

    const ids = Array.from({ length: 60 }, (_, at) => at + 1);
    const keys = ids.flatMap((id) =>
      [id, id + 100].map((each) => ({ code: `k${id % 3}`, id: String(each) })),
    );
    const timelines = (db) => Promise.all(keys.map((key) => timelineOf(db, 'items', key, 'n')));
    expect(await timelines(sorted)).toEqual(await timelines(unsorted));
    expect(await timelineOf(sorted, 'items', { code: 'k2', id: '14' }, 'n')).toEqual([0, 2, 8, 9]);
  });

  test('moves more TOAST values than its heap holds to new keys, and stages none of them', async () => {
    const source = await openSource(`
      create table files (id int primary key, body text);
      alter table files alter body set storage external;
      insert into files select n, repeat(md5(n::text), 3000) from generate_series(1, 1000) as n`);
    const script = await bundleChild(new URL('./changes.child.ts', import.meta.url));
    await runNode([script, source.url]);
    await source.run('update files set id = id + 10000');
    await runNode(['--max-old-space-size=96', script, source.url]);

    const digests = (table) => source.run(`select id, md5(body) from ${table} order by id`);
    expect(await digests('psb.files')).toEqual(await digests('public.files'));
    expect(await source.run('select distinct run from tsa.files')).toEqual([{ run: 1 }]);
  });

  test('gives each type the same value from a snapshot and from the WAL', async () => {
    const samples = [
      ['smallint', '-7', -7],
      ['bigint', '9007199254740993', '9007199254740993'],
      ['numeric', '1234.500', '1234.500'],
      ['real', '0.1', 0.1],
      ['double precision', 'NaN', Number.NaN],
      ['money', '-1234.5', '-1234.50'],
      ['boolean', 'no', false],
      ['text', '\ufeffa\t"b"\\N\n€', '\ufeffa\t"b"\\N\n€'],
      ['varchar', '', ''],
      ['char(3)', 'a', 'a  '],
      ['date', '2026-03-04', '2026-03-04'],
      ['timestamp', '2026-03-04 05:06:07.000008', '2026-03-04T05:06:07.000008Z'],
      ['timestamptz', '2026-03-04 05:06+02', '2026-03-04T03:06:00.000Z'],
      ['interval', '1 day 2 hours', '1 day 02:00:00'],
      ['uuid', 'A0EEBC99-9C0B-4EF8-BB6D-6BB9BD380A11', 'a0eebc99-9c0b-4ef8-bb6d-6bb9bd380a11'],
      ['jsonb', '{"a": [1, null]}', { a: [1, null] }],
      ['json', '"text"', '"text"'],
      ['bytea', '\\x00ff', '\\x00ff'],
      ['inet', '10.0.0.1', '10.0.0.1'],
      ['mood', 'glad', 'glad'],
      ['age', '7', 7],
      [
        'age[]',
        '{{1,NULL},{3,4}}',
        [
          [1, null],
          [3, 4],
        ],
      ],
      ['text[]', '{"a,b","NULL",NULL,"q\\"",""}', ['a,b', 'NULL', null, 'q"', '']],
      ['boolean[]', '{t,f}', [true, false]],
      ['jsonb[]', '{"{\\"a\\": 1}"}', [{ a: 1 }]],
      ['real[]', '{NaN,1.5}', ['NaN', 1.5]],
      ['int[]', '{}', []],
    ];
    const source = await openSource(`
      create type mood as enum ('glad'); create domain age as int;
      create table samples (id int primary key, ${samples.map(([type], at) => `c${at} ${type}`)})`);
    await source.run(`
      alter database ${source.name} set datestyle = 'German'; alter database ${source.name} set timezone = 'Asia/Tokyo';
      alter database ${source.name} set extra_float_digits = -10; alter database ${source.name} set bytea_output = 'escape'`);
    const insert = (id) =>
      source.run(`insert into samples values (${id}, ${samples.map(([, text]) => `'${text}'`)})`);
    const db = await openMemory();
    await insert(1);
    await catchUp(db, source);
    await insert(2);
    await source.run('update samples set id = id');
    await catchUp(db, source);

    const expected = Object.fromEntries(samples.map(([, , value], at) => [`c${at}`, value]));
    expect(await rowsOf(db, 'samples')).toEqual([1, 2].map((id) => ({ id, ...expected })));
    expect(await timelineOf(db, 'samples', 1, 'id')).toEqual([1]);
  });

  test('rejects what RED cannot take, however much that is, and asText then brings it', async () => {
    const source = await openSource(`
      create table terms (code text primary key, until timestamptz, note text);
      insert into terms values ('a', 'infinity'), ('b', '2026-01-01Z')`);
    const db = await openMemory();
    await catchUp(db, source);
    await source.run(
      "insert into terms values ('', null), ('c', '0001-01-01 BC')",
      "insert into terms values ('d', null, repeat('x', 65 * 1024 * 1024))",
      "delete from terms where code = 'd'",
      "update terms set until = null where code = 'b'",
    );
    expect(await catchUp(db, source)).toMatchObject({ state: 'up to date', retries: [] });
    const terms = await tableOf(db, 'terms');
    expect((await rejects(db, terms)).map(({ column, code }) => `${column} ${code}`)).toEqual([
      'code EMPTY_KEY',
      'until INVALID_VALUE',
      'note INVALID_VALUE',
    ]);
    expect(await read(db, terms)).toEqual([
      { code: 'a', until: '9999-12-31T00:00:00.000Z', note: null },
      { code: 'b', until: null, note: null },
    ]);

    await catchUp(db, source, { asText: ['terms.until'] });
    expect((await rowsOf(db, 'terms')).map(({ until }) => until)).toEqual([
      'infinity',
      null,
      '0001-01-01 00:00:00+00 BC',
    ]);
  });

  test('takes the key from a replica identity index, and old values from REPLICA IDENTITY FULL', async () => {
    const source = await openSource(`
      create table by_index (id int primary key, code text not null unique, n int);
      alter table by_index replica identity using index by_index_code_key;
      create table whole (id int primary key, body text, n int);
      alter table whole replica identity full;
      insert into by_index values (1, 'a', 0); insert into whole values (1, ${longText('a')}, 0)`);
    const db = await openMemory();
    await catchUp(db, source);
    await source.run(
      'update by_index set id = 2; update whole set n = 1',
      "update by_index set code = 'b'; update whole set id = 2",
    );
    await catchUp(db, source);
    expect(await timelineOf(db, 'by_index', { code: 'a' }, 'id')).toEqual([1, 2, '-']);
    expect(await timelineOf(db, 'whole', 1, 'n')).toEqual([0, 1, '-']);
    expect(await rowsOf(db, 'whole')).toEqual(await source.run('select * from whole'));
  });
});
