import { readAt, rowHistory, trackTable, undoBatch, untrackTable, withBatch } from '@red/audit';
import { raw } from '@red/core/internal';
import { expect, test } from 'vitest';
import { onSqlAdapters } from '../../../test/support/adapters.js';
import { application, refusal } from './application.js';

const outside = refusal('OUTSIDE_HISTORY');

onSqlAdapters('changes that no trigger sees', (open) => {
  async function start(rest = '') {
    const app = await application(
      await open(),
      `create table app.orders (id int primary key, amount int, note text) ${rest}`,
    );
    await trackTable(app.db, app.orders, { fields: false });
    const steps = async (id, column, options) =>
      (await rowHistory(app.db, app.orders, { id }, options)).map(({ before, after }) => [
        before?.[column],
        after?.[column],
      ]);
    return { ...app, steps };
  }

  test.each(['numeric', 'int'])("a rewrite to %s is in no user's name, and stops an undo", async (type) => {
    const app = await start();
    await app.run("insert into app.orders values (1, 10, 'a'), (2, 10, 'a')");
    const batch = await withBatch(app.db, {}, (tx) =>
      tx.query(raw(app.named('update app.orders set amount = 11'))),
    );
    await app.run(`alter table app.orders alter amount type ${type} using amount * 100`);
    await app.run('update app.orders set amount = 1200 where id = 2');

    expect((await app.steps(1, 'amount')).join(' ')).toBe(',10 10,');
    expect((await app.steps(2, 'amount')).join(' ')).toBe(',10 10, 1100,1200');
    expect((await app.steps(1, 'note')).join(' ')).toBe(',a a,a');
    await expect(undoBatch(app.db, batch.id)).rejects.toMatchObject(
      refusal('UNDO_CONFLICT', { column: 'amount' }),
    );
  });

  test("a new column's default is in no user's name, and what replaces no value hides none", async () => {
    const app = await start();
    await app.run("insert into app.orders values (1, 10, 'a')");
    await app.run(
      'alter table app.orders add stock int default 3, alter note type varchar, alter amount set not null',
    );
    await trackTable(app.db, app.orders);
    await app.query('vacuum full app.orders');
    expect(await rowHistory(app.db, app.orders, { id: 1 })).toMatchObject([
      { after: { amount: 10, note: 'a', stock: null } },
    ]);
  });

  test.each(['bigint', 'int'])('a read of the past lacks what a rewrite to %s replaced', async (type) => {
    const app = await start();
    await app.run("insert into app.orders values (1, 10, 'a'), (2, 10, 'a'), (3, 10, 'a')");
    const first = await app.now();
    await app.run('update app.orders set amount = 11 where id = 1');
    const before = await app.now();
    await app.run(`alter table app.orders alter amount type ${type} using amount * 100`);
    const after = await app.now();
    await app.run('update app.orders set amount = 5 where id = 2');

    expect(await app.at(first)).toEqual(['1:10:a', '2:a', '3:a']);
    expect(await app.at(before)).toEqual(['1:a', '2:a', '3:a']);
    expect(await app.at(after)).toEqual(['1:1100:a', '2:1000:a', '3:1000:a']);
  });

  test("a read of the past shows a column's default only from when it was there", async () => {
    const app = await start();
    await app.run('insert into app.orders values (1), (2)');
    const first = await app.now();
    await app.run('update app.orders set amount = 1 where id = 1');
    const before = await app.now();
    await app.run('alter table app.orders add stock int default 3');
    const after = await app.now();
    await app.run('update app.orders set stock = 4 where id = 1');
    const stocks = async (instant) => (await readAt(app.db, app.orders, instant)).map(({ stock }) => stock);

    expect(await stocks(first)).toEqual([null, null]);
    expect(await stocks(before)).toEqual([undefined, undefined]);
    expect(await stocks(after)).toEqual([3, 3]);
  });

  test.each([
    ['int using 3 - id', false],
    ['bigint using id + 1', false],
    ['bigint using id * 10', true],
  ])('keys that are rewritten as %s end the past, and stop an undo', async (change, areOlder) => {
    const insert = 'insert into app.orders values (1, 10), (2, 20)';
    const app = await start(areOlder ? `; ${insert}` : '');
    const batch = areOlder || (await withBatch(app.db, {}, (tx) => tx.query(raw(app.named(insert)))));
    const before = await app.now();
    await app.run(`alter table app.orders alter id type ${change}`);

    await expect(app.at(before)).rejects.toMatchObject(outside);
    expect(await app.at(await app.now())).toHaveLength(2);
    if (areOlder) return;
    await expect(app.steps(2, 'amount')).rejects.toMatchObject(outside);
    await expect(undoBatch(app.db, batch.id)).rejects.toMatchObject(refusal('UNDO_CONFLICT'));
  });

  test('a column that is added and later rewritten shows no rewritten value before that', async () => {
    const app = await start();
    await app.run('alter table app.orders add stock int');
    await app.run("insert into app.orders values (1, 10, 'a', 3)");
    const before = await app.now();
    await app.run('alter table app.orders alter stock type bigint using stock * 100');
    const after = await app.now();
    expect([await app.at(before), await app.at(after)]).toEqual([['1:10:a'], ['1:10:a:300']]);
  });

  test.each([
    ['alter amount type bigint using amount * 2', ''],
    ['alter amount set not null', ''],
    [
      'alter amount type int using -amount',
      'partition by hash (id); create table app.part partition of app.orders for values with (modulus 1, remainder 0)',
    ],
  ])('a rewrite shows in no earlier state after a write and "%s"', async (second, rest) => {
    const app = await start(rest);
    await app.run("insert into app.orders values (1, 10, 'a')");
    const before = await app.now();
    await app.run('alter table app.orders alter amount type int using amount * 100');
    await app.run('update app.orders set amount = 1100');
    await app.run(`alter table app.orders ${second}`);

    expect((await readAt(app.db, app.orders, before)).map(({ id, amount }) => [id, amount])).toEqual([
      [1, undefined],
    ]);
    expect((await app.steps(1, 'amount'))[0]).toEqual([undefined, undefined]);
  });

  test('an earlier state lacks a virtual column', async ({ skip }) => {
    const db = await open();
    const [{ version }] = await db.query(raw("select current_setting('server_version_num') as version"));
    skip(version < 180000, 'virtual columns need Postgres 18');
    const app = await application(
      db,
      'create table app.orders (id int primary key, amount int, twice int generated always as (amount * 2) virtual)',
    );
    await trackTable(db, app.orders, { fields: false });
    await app.run('insert into app.orders values (1, 10), (2, 10)');
    const before = await app.now();
    await app.run('update app.orders set amount = 11 where id = 1');
    expect(await app.at(before)).toEqual(['1:10', '2:10:20']);
    expect((await rowHistory(db, app.orders, { id: 1 })).map(({ after }) => after.twice)).toEqual([
      undefined,
      22,
    ]);
  });

  test('after a change of the primary key, a row has its whole history or none', async () => {
    const app = await start();
    await app.run("insert into app.orders values (1, 10, 'a')");
    await app.run('alter table app.orders drop constraint orders_pkey, add primary key (note)');
    const of = (note, options) => rowHistory(app.db, app.orders, { note }, options);
    await expect(of('a')).rejects.toMatchObject(outside);
    await app.run("update app.orders set amount = 11; insert into app.orders values (2, 20, 'b')");
    await expect(of('a')).rejects.toMatchObject(outside);
    expect([await of('a', { sinceKeyChange: true }), await of('b')]).toMatchObject([
      [{ operation: 'update' }],
      [{ operation: 'insert' }],
    ]);
  });

  const partition = (name, id) => `create table app.${name} partition of app.orders for values in (${id})`;
  test.each([
    ['is dropped', '', 'drop table app.one'],
    ['is detached', '', 'alter table app.orders detach partition app.one'],
    ['comes and goes', `${partition('three', 3)}; insert into app.orders values (3)`, 'drop table app.three'],
    [
      'brings rows',
      'create table app.three (like app.orders); insert into app.three values (3)',
      'alter table app.orders attach partition app.three default',
    ],
  ])(
    'the past is refused once a partition %s, and the readable history starts again',
    async (_, earlier, change) => {
      const app = await start(`partition by list (id); ${partition('one', 1)}; ${partition('two', 2)}`);
      await app.run(`insert into app.orders values (1), (2); ${earlier}`);
      const before = await app.now();
      await app.run(change);
      await expect(app.at(before)).rejects.toMatchObject(outside);

      const after = await app.now();
      const rows = await app.at(after);
      await app.run(
        `${partition('four', 4)}; insert into app.orders values (4); update app.orders set amount = 5`,
      );
      expect(await app.at(after)).toEqual(rows);
      expect(await app.steps(2, 'amount')).toHaveLength(2);
      if (change.includes('app.one')) await expect(app.steps(1, 'amount')).rejects.toMatchObject(outside);
    },
  );
});

onSqlAdapters('columns that have the names of audit fields', (open) => {
  test("stay the application's until RED is told to take them over", async () => {
    const app = await application(
      await open(),
      'create table app.orders (id int primary key, created_by text)',
    );
    const write = (id) => app.run(`insert into app.orders values (${id}, 'app_user')`);
    const taken = refusal('AUDIT_FIELD_TAKEN');
    await expect(trackTable(app.db, app.orders)).rejects.toMatchObject(taken);
    await trackTable(app.db, app.orders, { fields: false });
    await expect(trackTable(app.db, app.orders, { fields: true })).rejects.toMatchObject(taken);
    await write(1);

    await trackTable(app.db, app.orders, { fields: true, takeOverFields: true });
    await untrackTable(app.db, app.orders);
    await trackTable(app.db, app.orders);
    await write(2);
    expect(await app.column("select created_by = 'app_user' from app.orders order by id")).toEqual([
      't',
      'f',
    ]);
  });
});
