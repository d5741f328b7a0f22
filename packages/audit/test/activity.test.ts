import { activity, allowHistory, readAt, rowHistory, stampUser, trackTable, untrackTable } from '@red/audit';
import { defineTable, transact, within } from '@red/core';
import { raw } from '@red/core/internal';
import { defineSubject, erase } from '@red/gdpr';
import { editsOf, historise, put, remove, reverse, update } from '@red/historisation';
import { expect, test } from 'vitest';
import { asSuperuser, onEveryAdapter, onSqlAdapters } from '../../../test/support/adapters.js';
import { allPages, application, denied, refusal } from './application.js';

const price = defineTable({ name: 'price', key: ['sku'], columns: { sku: 'text', amount: 'integer' } });
const as = (user, text) => `set local adm.user_name = '${user}'; ${text}`;
const brief = ({ user, operation = 'edit', key }) => `${user} ${operation} ${Object.values(key)}`;

onSqlAdapters('the activity feed', (open) => {
  test('merges tables and edits, and filters by user, table and time in pages of any size', async () => {
    const app = await application(await open());
    const { db } = app;
    const notes = `${app.schema}.notes`;
    await app.run(
      `create type app.topic as enum ('a', 'b'); create table app.notes (topic app.topic, n text collate "C", primary key (topic, n))`,
    );
    await trackTable(db, app.orders);
    await trackTable(db, notes, { fields: false });
    await app.run(as('ann', "insert into app.orders values (1, 'tea'), (2, 'tea')"));
    const since = await app.now();
    await put(db, price, { sku: 'tea', amount: 1 }, { user: 'ann' });
    await app.now();
    await app.run(
      as('bob', "insert into app.notes values ('b', 'x'); update app.orders set item = 'rum' where id = 1"),
    );
    const until = await app.now();
    await app.run('delete from app.orders where id = 2');
    await untrackTable(db, notes);

    const tables = [app.orders, notes, editsOf(price), app.orders, editsOf(price)];
    const feed = async (options) => (await allPages(db, { tables, limit: 2, ...options })).map(brief);
    const all = [
      'undefined delete 2',
      'bob update 1',
      'bob insert b,x',
      'ann edit tea',
      'ann insert 2',
      'ann insert 1',
    ];
    for (const limit of [1, 6]) expect(await feed({ limit })).toEqual(all);
    expect(await feed({ user: 'ann' })).toEqual(all.slice(3));
    expect(await feed({ user: ['ann', 'bob', 'ann', "o'x"] })).toEqual(all.slice(1));
    expect(await feed({ user: [] })).toEqual([]);
    expect(await feed({ since, until })).toEqual(all.slice(1, 4));
    expect(await feed({ tables: undefined, user: 'ann' })).toEqual(all.slice(4));
    expect((await activity(db, { user: 'bob' })).entries).toMatchObject([
      { kind: 'write', table: app.orders, before: { item: 'tea' }, after: { item: 'rum', update_by: 'bob' } },
      { table: notes, before: undefined, after: { topic: 'b', n: 'x' } },
    ]);

    await expect(activity(db, { tables: ['pg_catalog.pg_class'] })).rejects.toMatchObject(
      refusal('NOT_TRACKED'),
    );
    await expect(activity(db, { tables: ['missing'] })).rejects.toMatchObject(refusal('TABLE_NOT_FOUND'));
    for (const options of [
      { after: 'x' },
      { limit: 1001 },
      { user: '' },
      { since: 'soon' },
      { tables: [price] },
    ])
      await expect(activity(db, options)).rejects.toMatchObject(refusal('INVALID_OPTIONS'));
  });

  test('shows a user who has deleted their account under a pseudonym, also in renamed fields', async () => {
    const app = await application(await open());
    const { db } = app;
    const users = `${app.schema}.users`;
    await app.run('create table app.users (login text primary key, email text)');
    await trackTable(db, users);
    await trackTable(db, app.orders, { fields: { created_by: 'author' } });
    await defineSubject(db, users, { personal: ['email'] });
    await app.run(
      as(
        'annika',
        "insert into app.users values ('annika', 'a@x.example'); insert into app.orders values (1)",
      ),
    );
    await transact(db, async (tx) => {
      await stampUser(tx, 'annika');
      await put(within(db, tx), price, { sku: 'tea', amount: 1 });
      await erase(within(db, tx), users, { login: 'annika' });
      await tx.query(raw(`insert into ${app.orders} values (2)`));
    });
    const tables = [app.orders, editsOf(price)];
    const { entries } = await activity(db, { tables });
    expect(entries.map(({ user }) => user)).toEqual(Array(3).fill(expect.stringMatching(/^erased:/)));
    expect(await allPages(db, { tables, user: entries[0].user })).toEqual(entries);
    expect(JSON.stringify([entries, await activity(db)])).not.toMatch(/annika|a@x/);
  });

  test("puts nothing in a user's name that ALTER TABLE or a dropped partition did", async () => {
    const app = await application(
      await open(),
      `create table app.orders (id integer primary key, amount integer) partition by list (id);
       create table app.one partition of app.orders for values in (1);
       create table app.rest partition of app.orders default`,
    );
    await trackTable(app.db, app.orders, { fields: false });
    await app.run(
      'insert into app.orders values (1, 10), (2, 10); alter table app.orders alter amount type integer using amount * 100',
    );
    const afters = async () => (await activity(app.db)).entries.map(({ after }) => after);
    expect(await afters()).toEqual([{ id: 2 }, { id: 1 }]);
    await trackTable(app.db, app.orders);
    await app.run('drop table app.one; insert into app.orders values (1, 5)');
    expect(await afters()).toEqual([{ id: 1, amount: 5 }, { id: 2 }, { id: 1 }]);
    await app.run(
      'alter table app.orders drop constraint orders_pkey, add primary key (amount, id); update app.orders set amount = 6 where id = 1',
    );
    expect(await afters()).toHaveLength(4);
  });
});

onEveryAdapter('edits in the activity feed', (open) => {
  test('come with their changes, and without loads', async () => {
    const db = await open();
    const tables = [editsOf(price)];
    expect(await activity(db, { tables })).toEqual({ entries: [], next: undefined });
    await historise(db, price, [{ sku: 'tea', amount: 1 }], { businessDate: '2026-01-01', user: 'ann' });
    const raise = await update(
      db,
      price,
      { sku: 'tea' },
      { set: { amount: 2 }, from: '2026-02-01', user: 'ann', reason: 'costs' },
    );
    const undo = await reverse(db, raise.id);
    await remove(db, price, { sku: 'tea' }, { from: '2026-03-01' });
    const entries = await allPages(db, { tables, limit: 1 });
    expect(entries).toMatchObject([
      { user: undefined, changes: [{ change: 'deleted', from: '2026-03-01' }] },
      {
        kind: 'edit',
        table: 'price',
        at: raise.knownAt,
        run: raise.id,
        user: 'ann',
        reason: 'costs',
        reversedBy: undo.id,
        key: { sku: 'tea' },
        changes: [{ before: { amount: 1 }, after: { amount: 2 } }],
      },
    ]);
    expect(await allPages(db, { tables, user: 'ann' })).toEqual(entries.slice(1));
    expect(await allPages(db, { tables, until: raise.knownAt })).toEqual([]);
    expect(await allPages(db, { tables, since: entries[0].at })).toEqual(entries.slice(0, 1));
  });
});

asSuperuser.onSqlAdapters('a role that owns nothing', (open) => {
  test('stamps users and reads the history of its own tables, through a migration, but cannot change it', async () => {
    const app = await application(await open());
    const { db } = app;
    await app.run(
      'create table app.later (id integer primary key); create table app.guarded (id integer primary key)',
    );
    await app.run('alter table app.guarded enable row level security');
    const role = await app.role();
    await app.run('create table app.secret (id integer primary key)');
    for (const table of ['orders', 'secret']) await trackTable(db, `${app.schema}.${table}`);
    await allowHistory(db, role);
    for (const table of ['later', 'guarded']) await trackTable(db, `${app.schema}.${table}`);
    await app.run('insert into app.secret values (1); insert into app.guarded values (1)');
    const asRole = (work) =>
      transact(db, async (tx) => {
        await tx.script(raw(`set local role ${role}`));
        return work(within(db, tx), (text) => tx.script(raw(app.named(text))));
      });

    await asRole(async (tx, run) => {
      await stampUser(tx, 'ann');
      await run("insert into app.orders values (1, 'tea'); insert into app.later values (7)");
    });
    const now = await app.now();
    expect(await asRole((tx) => readAt(tx, app.orders, now))).toMatchObject([{ created_by: 'ann' }]);
    expect(await asRole((tx) => rowHistory(tx, app.orders, { id: 1 }))).toMatchObject([
      { user: 'ann', role },
    ]);
    await app.run(
      'alter table app.orders rename item to article; alter table app.orders add price integer default 3',
    );
    const { entries } = await asRole((tx) => activity(tx));
    expect(entries.map(brief)).toEqual(['ann insert 7', 'ann insert 1']);
    expect(entries[1].after).toMatchObject({ article: 'tea' });
    expect(entries[1].after).not.toHaveProperty('price');

    for (const statement of [
      'select from history.secret',
      'select from history.guarded',
      'delete from history.orders',
      'truncate history.later',
      "update history.orders set history_user = 'bob'",
      'insert into history.later select * from history.later',
      'update adm.tracked_table set first_step = 9999999',
      'delete from adm.tracked_column',
      "select setval('adm.history_step', 1)",
    ])
      await expect(asRole((_tx, run) => run(statement))).rejects.toMatchObject({ details: denied.details });
  });
});
