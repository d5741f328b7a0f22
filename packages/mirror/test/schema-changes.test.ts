import { defineTable } from '@red/core';
import { applyTable, dropColumn, dropTable, historise, reverse, storedTables } from '@red/historisation';
import { mirrorDefinitions } from '@red/mirror';
import { findRuns } from '@red/registry';
import { describe, expect, test } from 'vitest';
import { z } from 'zod';
import { onEveryAdapter, openMemory } from '../../../test/support/adapters.js';
import {
  canMirror,
  catchUp,
  follow,
  rowsOf,
  tableOf,
  timelineOf,
  useSourceServer,
} from './support/source.js';

const openSource = useSourceServer();

const items = `
  create table items (id int primary key, name text, price int, secret text);
  insert into items values (1, 'pen', 10, 's1'), (2, 'ink', 20, 's2')`;

async function mirrored(statements, options = {}, open = openMemory) {
  const [db, source] = [await open(), await openSource(statements)];
  return { db, source, first: await catchUp(db, source, options) };
}

const columnsOf = async (db, table) =>
  (await tableOf(db, table)).columns.map(({ name, type, retired, personal }) =>
    [name, type, retired && 'retired', personal && 'personal'].filter(Boolean).join(' '),
  );

describe.runIf(canMirror)('a mirror', () => {
  onEveryAdapter('of changing columns', (open) => {
    test('follows added, renamed, widened and dropped ones, also long after', async () => {
      const { db, source } = await mirrored(items, { personal: ['items.name'] }, open);
      await source.run(
        "alter table items add column colour text; update items set colour = 'red' where id = 1",
        "update items set price = 11 where id = 1; alter table items rename name to title; update items set title = 'Pen' where id = 1",
        "update items set secret = 'last' where id = 1",
        'alter table items drop column secret',
        'alter table items rename title to name; update items set price = 12 where id = 1',
        'alter table items rename name to label',
      );
      expect(await catchUp(db, source)).toMatchObject({ snapshots: [], retries: [] });
      expect(await timelineOf(db, 'items', 1, 'colour')).toEqual([null, 'red', 'red', 'red', 'red']);
      expect(await timelineOf(db, 'items', 1, 'secret')).toEqual(['s1', 's1', 's1', 'last', null]);

      await source.run(
        'alter table items alter price type numeric',
        'update items set price = 12.5 where id = 1',
      );
      await catchUp(db, source);
      expect(await columnsOf(db, 'items')).toEqual([
        'id integer',
        'label text personal',
        'price numeric',
        'secret text retired',
        'colour text',
      ]);
      expect(await timelineOf(db, 'items', 1, 'price')).toEqual(['10', '10', '11', '11', '12', '12.5']);
      expect(await timelineOf(db, 'items', 2, 'label')).toEqual(['ink']);
    });

    test('reads the values that a default or a new type gave, and keeps history that the new type cannot take', async () => {
      const { db, source } = await mirrored(items, { personal: ['items.secret'] }, open);
      await source.run(
        'alter table items add column stock int not null default 5; alter table items alter stock drop default',
        "alter table items alter secret type int using substr(secret, 2)::int; update items set name = 'Pen' where id = 1",
      );
      const { notices } = await catchUp(db, source);
      expect(notices).toEqual(['The earlier values of items.secret have moved to the column secret_old.']);
      expect((await columnsOf(db, 'items')).slice(3)).toEqual([
        'secret_old text retired personal',
        'secret integer personal',
        'stock integer',
      ]);
      expect(await rowsOf(db, 'items', { columns: ['id', 'name', 'price', 'secret', 'stock'] })).toEqual(
        await source.run('select * from items order by id'),
      );
      expect(await timelineOf(db, 'items', 2, 'secret_old')).toEqual(['s2', null]);

      await source.run('alter table items alter name type text using upper(name)');
      await catchUp(db, source);
      expect(await timelineOf(db, 'items', 2, 'name')).toEqual(['ink', 'ink', 'INK']);
    });
  });

  test('tells a rename from a drop and an add, and follows a swap of two names', async () => {
    const { db, source } = await mirrored(items);
    await source.run(
      "alter table items drop secret; alter table items add hint text; update items set hint = 'h' where id = 1",
    );
    await catchUp(db, source);
    await source.run(
      'alter table items add cents bigint; update items set cents = price * 100',
      'alter table items drop price; alter table items rename cents to price; update items set price = 1 where id = 1',
      'alter table items rename name to x; alter table items rename hint to name; alter table items rename x to hint',
    );
    await catchUp(db, source);
    expect(await columnsOf(db, 'items')).toEqual([
      'id integer',
      'hint text',
      'price_old integer retired',
      'secret text retired',
      'name text',
      'price bigint',
    ]);
    expect(await rowsOf(db, 'items', { columns: ['id', 'hint', 'name', 'price'] })).toEqual([
      { id: 1, hint: 'pen', name: 'h', price: '1' },
      { id: 2, hint: 'ink', name: null, price: '2000' },
    ]);

    await source.run('alter table items drop hint; alter table items add hint text');
    await catchUp(db, source);
    expect((await rowsOf(db, 'items')).map(({ hint }) => hint)).toEqual([null, null]);
  });

  test('takes in new tables while it runs, and ends the rows of a dropped one', async () => {
    const [db, source] = [await openMemory(), await openSource(items)];
    const running = await follow(db, source);
    await source.run(`
      create table sales (id int primary key, item int references items); insert into sales values (1, 1);
      create table log (line text); insert into log values ('a')`);
    await expect.poll(() => rowsOf(db, 'sales')).toEqual([{ id: 1, item: 1 }]);
    await source.run(
      'update sales set item = 2',
      "update log set line = 'b'",
      'alter table sales rename to orders',
    );
    await source.run('insert into orders values (2, 2)');
    await expect.poll(() => timelineOf(db, 'sales', 2, 'item')).toEqual([2]);
    expect((await tableOf(db, 'sales')).references).toEqual([
      { name: 'item', table: 'items', columns: ['item'] },
    ]);

    await source.run('drop table orders', 'alter table log add primary key (line)');
    await expect.poll(() => timelineOf(db, 'sales', 1, 'item')).toEqual([1, 2, '-']);
    await expect.poll(() => rowsOf(db, 'log')).toEqual([{ line: 'b' }]);

    await source.run('alter table items drop constraint items_pkey');
    await expect.poll(() => source.run('update items set price = 0')).toEqual([]);
    await expect
      .poll(() => running.events.flatMap(({ message }) => message ?? []))
      .toEqual([
        'public.log is left out. It has no primary key. Give it one.',
        'public.items is left out. It has no primary key. Give it one.',
      ]);
    await source.run('alter table items add primary key (id)');
    await expect.poll(() => timelineOf(db, 'items', 1, 'price')).toEqual([10, 0]);
  });

  test("reads a table again when an enum's value is renamed, but not when one is added", async () => {
    const { db, source } = await mirrored(`
      create type state as enum ('new'); create table orders (id int primary key, state state);
      insert into orders values (1, 'new')`);
    await source.run("alter type state add value 'paid'");
    expect((await catchUp(db, source)).snapshots).toEqual([]);
    await source.run("alter type state rename value 'new' to 'open'");
    await catchUp(db, source);
    expect(await timelineOf(db, 'orders', 1, 'state')).toEqual(['new', 'open']);
  });

  test('goes on with the table that a migration swaps in', async () => {
    const { db, source } = await mirrored(items);
    await source.run(
      'create table items_new (id bigint primary key, name text, price int); insert into items_new select id, upper(name) from items',
    );
    await catchUp(db, source);
    await source.run('alter table items rename to items_old; alter table items_new rename to items');
    expect(await catchUp(db, source)).toMatchObject({
      state: 'up to date',
      tables: ['items'],
      leftOut: [{ table: 'public.items_old' }],
    });
    expect(await timelineOf(db, 'items', 1, 'name')).toEqual(['pen', 'PEN']);
    expect(await rowsOf(db, 'items_new')).toEqual([]);
  });

  test('mirrors both tables where a new one takes the name of another that it is not like', async () => {
    const { db, source } = await mirrored(items, { personal: ['items.name'] });
    await source.run(`
      alter table items rename to goods; create table items (id int primary key, size int); insert into items values (7, 1);
      create table tags (id int primary key, name text, price int, secret text)`);
    expect(await catchUp(db, source)).toMatchObject({
      state: 'up to date',
      tables: ['goods', 'items', 'tags'],
    });
    expect([(await rowsOf(db, 'items')).map(({ id }) => id), (await rowsOf(db, 'goods')).length]).toEqual([
      [7],
      2,
    ]);
  });

  test('reads a partitioned table again when rows come or go with a partition, but not for an empty one', async () => {
    const { db, source } = await mirrored(`
      create table days (id int primary key) partition by range (id);
      create table d1 partition of days for values from (1) to (2);
      create table d2 partition of days for values from (2) to (3);
      insert into days values (1), (2)`);
    await source.run('create table d3 partition of days for values from (3) to (4)');
    expect((await catchUp(db, source)).snapshots).toEqual([]);
    for (const [statements, ids] of [
      ['insert into days values (3); drop table d1', [2, 3]],
      ['truncate d2', [3]],
      [
        'create table d5 partition of days for values from (5) to (6); insert into days values (5); drop table d5',
        [3],
      ],
      [
        'alter table days detach partition d2; insert into d2 values (2); alter table days attach partition d2 for values from (2) to (3)',
        [2, 3],
      ],
      ['delete from days where id = 2', [3]],
      [
        'create table d4 (like days); insert into d4 values (4); alter table days attach partition d4 default',
        [3, 4],
      ],
    ]) {
      await source.run(statements);
      await catchUp(db, source);
      expect(await rowsOf(db, 'days')).toEqual(ids.map((id) => ({ id })));
    }
  });

  test('stops at a changed key, says what to do, and loses nothing of the other tables', async () => {
    const { db, source } = await mirrored(
      `${items}; create table other (id int primary key, n int); insert into other values (1, 0)`,
    );
    await source.run(
      'alter table items drop constraint items_pkey, add primary key (name); update items set price = 0',
      'update other set n = 1',
      'update other set n = 2',
    );
    await expect(catchUp(db, source)).rejects.toMatchObject({
      code: 'MIRROR_BLOCKED',
      message: expect.stringMatching(/key of public.items has changed.*option rename/),
    });
    await catchUp(db, source, { rename: { items: 'items_by_name' } });
    expect(await timelineOf(db, 'items_by_name', { name: 'pen' }, 'price')).toEqual([0]);
    expect(await rowsOf(db, 'items')).toEqual([]);
    expect(await timelineOf(db, 'other', 1, 'n')).toEqual([0, 1, 2]);
  });

  test('leaves out what is excluded, under any later name and in later calls', async () => {
    const { db, source, first } = await mirrored(`${items}; create table tokens (id int primary key)`, {
      exclude: ['tokens', '*.secret'],
    });
    expect(first.tables).toEqual(['items']);
    await source.run(
      "alter table items rename secret to code; update items set code = 'x'; alter table tokens rename to passes",
    );
    expect((await catchUp(db, source)).tables).toEqual(['items']);
    expect(await columnsOf(db, 'items')).toEqual(['id integer', 'name text', 'price integer']);
    expect(await source.run('select tablename from pg_publication_tables')).toEqual([{ tablename: 'items' }]);

    await expect(catchUp(db, source, { exclude: ['items.cod'] })).rejects.toThrow(
      /no table or column "items.cod"/,
    );
    await expect(catchUp(db, source, { exclude: ['items.id'] })).rejects.toThrow(/"id" is in the key/);
    expect((await catchUp(db, source)).tables).toEqual(['items']);
    await catchUp(db, source, { reset: true, include: ['items.code', 'passes'] });
    expect(await columnsOf(db, 'items')).toEqual([
      'id integer',
      'name text retired',
      'price integer retired',
      'code text',
    ]);
    expect((await rowsOf(db, 'items')).map(({ code }) => code)).toEqual(['x', 'x']);
    expect(await rowsOf(db, 'passes')).toEqual([]);
  });

  test('names each table that it cannot mirror, and publishes none of them', async () => {
    const { first, source } = await mirrored(`
      create table bare (n int);
      create table blind (id int primary key); alter table blind replica identity nothing;
      create table late (id int primary key deferrable);
      create unlogged table quick (id int primary key);
      create table sums (id int primary key, twice int generated always as (id * 2) stored);
      create view seen as select 1 as id`);
    expect(first).toMatchObject({ state: 'up to date', tables: ['sums'] });
    expect(first.notices).toEqual([
      expect.stringMatching(/^public.sums.twice is left out. It is generated/),
      expect.stringMatching(/^public.bare is left out. It has no primary key/),
      expect.stringMatching(/^public.blind .* ALTER TABLE public.blind REPLICA IDENTITY DEFAULT/),
      expect.stringMatching(/^public.late .* deferrable/),
      expect.stringMatching(/^public.quick .* unlogged/),
    ]);
    await source.run('delete from bare; delete from blind; delete from late');
  });

  test('gives usable names to all, and never takes a table that something else loads', async () => {
    const source = await openSource(`
      create schema "Sa les"; create table "Sa les"."it""ems" ("Id" text primary key, "a'b" int, "A'B" int, bsk int);
      create table "it""ems" (id int primary key); create table order_st (id int primary key);
      create table files (id int primary key);
      insert into "Sa les"."it""ems" values ('x', 1, 2, 3)`);
    const db = await openMemory();
    await historise(db, defineTable({ name: 'files', key: ['id'], columns: { id: 'integer' } }), [{ id: 7 }]);
    await expect(catchUp(db, source)).rejects.toThrow(
      /public.files: The warehouse has another table "files". Use the option rename/,
    );
    const { tables } = await catchUp(db, source, { rename: { files: 'live_files' } });
    expect(tables).toEqual(['live_files', 'it"ems', 'order_st_table', 'Sa les_it"ems']);
    await source.run(`update "Sa les"."it""ems" set bsk = 4`);
    await catchUp(db, source);
    expect(await rowsOf(db, 'Sa les_it"ems')).toEqual([{ Id: 'x', "a'b": 1, a_b_3: 2, bsk_4: 4 }]);
    expect(await rowsOf(db, 'files')).toEqual([{ id: 7 }]);
  });

  test('protects columns until they are declared visible, and prints definitions that it takes back unchanged', async () => {
    const source = await openSource(`
      create table users (email text primary key, name text);
      create table lines (sale bigint, n smallint, buyer text references users, primary key (sale, n));
      create table parts (id uuid primary key, n int, sale int, foreign key (n, sale) references lines (n, sale))`);
    const db = await openMemory();
    const options = { personal: ['users'], visible: ['parts.n'] };
    const { tables } = await mirrorDefinitions(db, source.url, options);
    const [hidden, personal] = [{ sensitive: true }, { type: 'text', personal: true, sensitive: true }];
    expect(tables).toEqual(
      [
        { name: 'users', key: ['email'], columns: { email: personal, name: personal } },
        {
          name: 'lines',
          key: ['sale', 'n'],
          columns: { sale: 'bigint', n: 'integer', buyer: { type: 'text', ...hidden, references: 'users' } },
        },
        {
          name: 'parts',
          key: ['id'],
          columns: { id: 'uuid', n: 'integer', sale: { type: 'integer', ...hidden } },
          references: { parts_n_sale_fkey: { table: 'lines', columns: ['sale', 'n'] } },
        },
      ].map((table) => ({ ...table, businessTime: 'timestamp' })),
    );
    expect([await storedTables(db), await source.run('select 1 from pg_publication')]).toEqual([[], []]);

    await catchUp(db, source, options);
    await catchUp(db, source, { tables: tables.map((table) => defineTable(table)) });
    expect((await storedTables(db)).map(({ version }) => version)).toEqual([1, 1, 1]);
    await expect(catchUp(db, source, { visible: ['parts'] })).rejects.toThrow(
      /sensitive: false in column "sale"/,
    );
    await catchUp(db, source, { visible: ['parts'], reset: true });
    expect((await tableOf(db, 'parts')).columns.map(({ sensitive }) => sensitive)).toEqual([
      false,
      false,
      false,
    ]);
  });

  test('mirrors exactly the columns of a kept definition, with its checks', async () => {
    const columns = {
      id: 'integer',
      title: { type: 'text', from: 'name' },
      price: { type: 'integer', check: z.number().max(99) },
    };
    const definition = { name: 'items', key: ['id'], businessTime: 'timestamp', columns };
    const tables = [defineTable(definition)];
    const [db, source] = [await openMemory(), await openSource(items)];
    const misspelt = defineTable({ ...definition, columns: { ...columns, secrt: 'text' } });
    await expect(catchUp(db, source, { tables: [misspelt] })).rejects.toThrow(
      /the source has no column "secrt"/,
    );
    expect((await catchUp(db, source, { tables })).notices).toEqual([
      'public.items.secret is left out. The definition of "items" has no column for it.',
    ]);
    await source.run(
      'update items set price = price * 5',
      "alter table items rename name to label; update items set label = 'Pen' where id = 1",
    );
    await expect(catchUp(db, source)).rejects.toMatchObject({ code: 'CHECKS_MISSING' });
    await catchUp(db, source, { tables });
    expect(await rowsOf(db, 'items')).toEqual([
      { id: 1, title: 'Pen', price: 50 },
      { id: 2, title: 'ink', price: 20 },
    ]);
    await catchUp(db, source, {
      tables: [defineTable({ ...definition, columns: { ...columns, secret: 'text' } })],
    });
    expect((await rowsOf(db, 'items'))[0].secret).toBe('s1');
  });

  test('respects what is done to its tables in the warehouse while it runs', async () => {
    const [db, source] = [await openMemory(), await openSource(items)];
    await follow(db, source);
    const [definition] = (await mirrorDefinitions(db, source.url)).tables;
    await applyTable(db, defineTable({ ...definition, rowsBy: ['name'] }));
    await dropColumn(db, 'items', 'secret');
    await source.run('update items set price = 11 where id = 1', 'alter table items rename name to title');
    await expect.poll(async () => (await tableOf(db, 'items')).rowsBy).toEqual(['title']);
    expect((await rowsOf(db, 'items'))[0]).toEqual({ id: 1, title: 'pen', price: 11 });

    await source.run(
      'create table copy (like items including all); insert into copy select * from items; drop table items; alter table copy rename to items',
    );
    await source.run('update items set price = 21 where id = 2');
    await expect.poll(async () => (await rowsOf(db, 'items'))[1]).toEqual({ id: 2, title: 'ink', price: 21 });

    const [last] = await findRuns(db, { table: 'items', status: 'done', limit: 1 });
    await reverse(db, last.id);
    await expect.poll(async () => (await rowsOf(db, 'items'))[1].price).toBe(21);

    await dropTable(db, 'items');
    await source.run('update items set price = 12 where id = 1');
    await expect.poll(async () => (await rowsOf(db, 'items'))?.map(({ price }) => price)).toEqual([12, 21]);
  });
});
