import { defineTable } from '@red/core';
import { erase, exportSubject } from '@red/gdpr';
import { dropColumn, versions } from '@red/historisation';
import { grant, readAs } from '@red/security-views';
import { describe, expect, test } from 'vitest';
import { memoryContents, onEveryAdapter, openMemory } from '../../../test/support/adapters.js';
import { canMirror, catchUp, rowsOf, tableOf, useSourceServer } from './support/source.js';

const openSource = useSourceServer();

const users = `
  create table users (id int primary key, email text, card text, note text);
  insert into users values (1, 'ann@example.com', 'CARD-1', 'a'), (2, 'bob@example.com', 'CARD-2', 'b')`;

/** A mirror that leaves the cards out, and from which Ann has been erased. */
async function withoutAnn(statements = '', options = {}) {
  const [db, source] = [await openMemory(), await openSource(`${users}; ${statements}`)];
  await catchUp(db, source, { exclude: ['users.card'], personal: ['users.email'], ...options });
  await erase(db, await tableOf(db, 'users'), { id: 1 });
  const leaks = () => JSON.stringify(memoryContents(db)).match(/ann@|CARD-\d/g);
  return { db, source, leaks };
}

describe.runIf(canMirror)('a mirror keeps excluded columns and erased people out', () => {
  test("of a migration's copy, of the table that it replaces, and of one that inherits", async () => {
    const { db, source, leaks } = await withoutAnn();
    await source.run(`
      create table users_new (like users including all); insert into users_new select * from users;
      create table staff (primary key (id)) inherits (users); insert into staff values (3, 'cy@example.com', 'CARD-3')`);
    expect(await catchUp(db, source)).toMatchObject({
      state: 'incomplete',
      reason: expect.stringMatching(/users_new is left out. It looks like a copy of "users"/),
      tables: ['staff', 'users'],
    });
    await source.run(
      "alter table users rename to users_old; alter table users_new rename to users; update users set note = 'new'",
    );
    expect(await catchUp(db, source)).toMatchObject({ state: 'up to date', tables: ['staff', 'users'] });
    expect(await rowsOf(db, 'users')).toEqual([{ id: 2, email: 'bob@example.com', note: 'new' }]);

    await catchUp(db, source, { rename: { users_old: 'archive' } });
    expect((await rowsOf(db, 'archive')).map(({ email }) => email)).toEqual([null, 'bob@example.com']);
    expect(leaks()).toBeNull();
  });

  test.each([{ exclude: ['users_new'] }, { rename: { users_new: 'users_new' } }])(
    'of a copy that is swapped in by two steps, after %j',
    async (options) => {
      const { db, source } = await withoutAnn();
      await source.run(
        'create table users_new (like users including all); insert into users_new select * from users',
      );
      await catchUp(db, source);
      await catchUp(db, source, options);
      await source.run('alter table users rename to users_old');
      await catchUp(db, source);
      await source.run("alter table users_new rename to users; update users set note = 'new'");
      expect(await catchUp(db, source)).toMatchObject({ state: 'up to date', tables: ['users'] });
      expect(await rowsOf(db, 'users')).toEqual([{ id: 2, email: 'bob@example.com', note: 'new' }]);
    },
  );

  test('of the new history of a table with a kept definition, also in a later erasure and after reset', async () => {
    const [db, source] = [await openMemory(), await openSource(users)];
    const columns = { id: 'integer', email: { type: 'text', personal: true }, note: 'text' };
    const tables = [defineTable({ name: 'users', key: ['id'], businessTime: 'timestamp', columns })];
    await catchUp(db, source, { tables });
    await source.run('alter table users drop constraint users_pkey, add primary key (note, id)');
    await catchUp(db, source, { rename: { users: 'members' } });
    await erase(db, tables[0], { id: 1 });
    await catchUp(db, source, { rename: { users: 'members' }, reset: true });
    expect((await rowsOf(db, 'members')).map(({ email }) => email)).toEqual([null, 'bob@example.com']);
    expect(JSON.stringify(memoryContents(db))).not.toMatch(/ann@|CARD-\d/);
  });

  test('of a definition that still has a column which dropColumn has removed', async () => {
    const [db, source] = [await openMemory(), await openSource(users)];
    const definitionWith = (columns) => [
      defineTable({ name: 'users', key: ['id'], businessTime: 'timestamp', columns }),
    ];
    const tables = definitionWith({ id: 'integer', card: 'text' });
    await catchUp(db, source, { tables });
    await dropColumn(db, 'users', 'card');
    await expect(catchUp(db, source, { tables })).rejects.toThrow(/"card" .* Remove it from the definition/);
    await catchUp(db, source, { tables: definitionWith({ id: 'integer' }) });
    await catchUp(db, source, { reset: true });
    expect(Object.keys((await rowsOf(db, 'users'))[0])).toEqual(['id', 'email', 'note']);
  });

  onEveryAdapter('when the source changes their key', (open) => {
    test('of the new key, and of the rows that refer to it', async () => {
      const source = await openSource(`${users};
        create table orders (id int primary key, buyer int references users on update cascade, ship text);
        insert into orders values (1, 1, 'to Ann'), (2, 2, 'to Bob')`);
      const db = await open();
      await catchUp(db, source, { personal: ['users.email', 'orders.ship'] });
      await erase(db, await tableOf(db, 'users'), { id: 1 });
      await source.run('update users set id = id + 10', 'update users set id = id + 10');
      await catchUp(db, source);
      await source.run("update users set note = 'later'");
      await catchUp(db, source);
      expect(await rowsOf(db, 'users')).toMatchObject([{ id: 22, note: 'later' }]);
      const orders = await tableOf(db, 'orders');
      expect((await versions(db, orders, { id: 1 })).map(({ row }) => row)).toEqual([
        { id: 1, buyer: null, ship: null },
      ]);
    });
  });

  onEveryAdapter('when their key ignores case', (open) => {
    test('of the rows that spell it in another way', async () => {
      const source = await openSource(`create extension citext;
        create table users (login citext primary key);
        create table orders (id int primary key, buyer citext references users, ship text);
        insert into users values ('Ann'), ('Anna');
        insert into orders values (1, 'Ann', 'one'), (2, 'ANN', 'two'), (3, 'anna', 'three')`);
      const db = await open();
      await catchUp(db, source, { personal: ['orders.ship'] });
      const users = await tableOf(db, 'users');
      expect(
        JSON.stringify(await exportSubject(db, users, { login: 'ann' })).match(/"(one|two|three)"/g),
      ).toEqual(expect.arrayContaining(['"one"', '"two"']));
      await erase(db, users, { login: 'ann' });
      await source.run("update orders set ship = ship || '!'");
      await catchUp(db, source);
      expect(await rowsOf(db, 'users')).toEqual([{ login: 'Anna' }]);
      expect((await rowsOf(db, 'orders')).map(({ ship }) => ship)).toEqual([null, null, 'three!']);
    });
  });

  test('of a detached partition', async () => {
    const { db, source, leaks } = await withoutAnn(
      `create table orders (id int primary key, buyer int references users, ship text, card text) partition by range (id);
       create table early partition of orders default; insert into orders values (1, 1, 'to ann@home', 'CARD-4')`,
      { exclude: ['users.card', 'orders.card'], personal: ['users.email', 'orders.ship'] },
    );
    await source.run('alter table orders detach partition early');
    expect(await catchUp(db, source)).toMatchObject({ state: 'up to date', tables: ['orders', 'users'] });
    await catchUp(db, source, { rename: { early: 'early' } });
    expect([await rowsOf(db, 'early'), leaks()]).toEqual([[{ id: 1, buyer: null, ship: null }], null]);
  });

  test('of a new history under another key, or else it stops', async () => {
    const { db, source, leaks } = await withoutAnn('create table other (id int primary key)', {
      personal: [],
    });
    await source.run(
      'alter table users drop constraint users_pkey, add tenant int not null default 7, add primary key (tenant, id)',
    );
    await expect(catchUp(db, source)).rejects.toThrow(/option rename/);
    await catchUp(db, source, { rename: { users: 'members' }, exclude: ['other'] });
    await source.run("update users set email = 'ann@again.example.com' where id = 1");
    await catchUp(db, source);
    expect([(await rowsOf(db, 'members')).map(({ email }) => email), leaks()]).toEqual([
      [null, 'bob@example.com'],
      null,
    ]);

    const second = await withoutAnn();
    await second.source.run('alter table users drop id, add primary key (email)');
    await expect(catchUp(second.db, second.source, { rename: { users: 'members' } })).rejects.toThrow(
      /would bring them back/,
    );
    expect(second.leaks()).toBeNull();
  });

  test('of a column that a migration has copied them to meanwhile', async () => {
    const { db, source, leaks } = await withoutAnn();
    await source.run(
      'alter table users add card2 text; update users set card2 = card',
      'alter table users drop card; alter table users rename card2 to card',
    );
    await catchUp(db, source);
    expect(leaks()).toBeNull();
  });

  test.each([
    ['by its name', 'card2', 'lower(card)'],
    ['by its values', 'tmp', 'card'],
  ])('of a copy that it sees before the swap, known %s', async (_, copy, value) => {
    const { db, source } = await withoutAnn();
    await source.run(`alter table users add ${copy} text, add city text, add card_valid boolean`);
    await catchUp(db, source);
    await source.run(`update users set ${copy} = ${value}, city = 'Linz', card_valid = true`);
    expect(await catchUp(db, source)).toMatchObject({
      state: 'incomplete',
      reason: expect.stringContaining(
        `users.${copy} is left out. It looks like a copy of the excluded column "card"`,
      ),
    });
    await source.run(`alter table users drop card; alter table users rename ${copy} to card`);
    expect(await catchUp(db, source)).toMatchObject({ state: 'up to date', leftOut: [] });
    expect(await rowsOf(db, 'users')).toMatchObject([{ id: 2, city: 'Linz', card_valid: true }]);
    expect(JSON.stringify(memoryContents(db))).not.toMatch(/card-\d/i);
  });

  test('unless rename names the copy, and makes the copy of a personal column personal', async () => {
    const { db, source } = await withoutAnn();
    await source.run(
      'alter table users add card_type text, add login text',
      "update users set card_type = 'debit', login = email",
    );
    expect((await catchUp(db, source)).leftOut).toMatchObject([{ table: 'public.users.card_type' }]);
    const { state } = await catchUp(db, source, { rename: { 'users.card_type': 'card_type' } });
    expect([state, await rowsOf(db, 'users')]).toMatchObject(['up to date', [{ card_type: 'debit' }]]);
    const personal = (await tableOf(db, 'users')).columns.filter((column) => column.personal);
    expect(personal.map(({ name }) => name)).toEqual(['email', 'login']);
  });

  test('and shows no new column as the visible one whose place it has taken', async () => {
    const [db, source] = [await openMemory(), await openSource(users)];
    await catchUp(db, source, { visible: ['users.note', 'users.email'] });
    await grant(db, { role: 'analyst', table: 'users' });
    await source.run(
      "alter table users drop note, add ssn text; update users set ssn = 'SECRET' where id = 1",
      'alter table users rename ssn to tax_id',
    );
    await catchUp(db, source);
    await source.run(
      "alter table users drop email, add email text; update users set email = 'SECRET' where id = 1",
    );
    await catchUp(db, source);

    const [table, reader] = [await tableOf(db, 'users'), { roles: ['analyst'] }];
    expect(
      JSON.stringify([await readAs(db, reader, table), await versions(db, table, { id: 1 }, { reader })]),
    ).not.toContain('SECRET');
    expect((await rowsOf(db, 'users'))[0]).toMatchObject({ tax_id: 'SECRET', email: 'SECRET' });
  });
});
