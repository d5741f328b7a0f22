import { readAt, rowHistory, trackedTables, trackTable, untrackTable, withBatch } from '@red/audit';
import { inMemory } from '@red/core';
import { raw } from '@red/core/internal';
import { expect, test } from 'vitest';
import { onSqlAdapters } from '../../../test/support/adapters.js';
import { application, refusal } from './application.js';

test('a database in memory says that a real one is needed', async () => {
  await expect(trackTable(inMemory(), 'public.orders')).rejects.toMatchObject(refusal('NEEDS_DATABASE'));
  await expect(withBatch(inMemory(), {}, () => {})).rejects.toMatchObject(refusal('NEEDS_DATABASE'));
});

onSqlAdapters('tracking', (open) => {
  test('the audit fields say who created and who last changed a row', async () => {
    const app = await application(await open());
    await app.run("insert into app.orders values (1, 'old')");
    await trackTable(app.db, app.orders);
    const write = (user, text) => withBatch(app.db, { user }, (tx) => tx.script(raw(app.named(text))));
    const first = await write('loader', "insert into app.orders values (2, 'a'), (3, 'a')");
    const second = await write(
      'editor',
      "update app.orders set item = 'a' where id = 2; update app.orders set item = 'b' where id = 3",
    );
    await app.run("insert into app.orders values (4, 'a')");

    expect(
      await app.column(`
        select concat_ws(' ', id, create_batch_id, created_by, created_at is not null, update_batch_id, update_by,
                         update_at >= created_at)
        from app.orders order by id`),
    ).toEqual([
      '1 f',
      `2 ${first.id} loader t`,
      `3 ${first.id} loader t ${second.id} editor t`,
      `4 ${(await app.column('select session_user'))[0]} t`,
    ]);
  });

  test('fields and history each work alone, and a repeated call changes nothing', async () => {
    const app = await application(
      await open(),
      'create table app.orders (id int primary key); create table app.notes (line text)',
    );
    const orders = await trackTable(app.db, app.orders, { fields: false });
    const notes = await trackTable(app.db, `${app.schema}.notes`, { history: false });
    const triggers = () =>
      app.column("select oid from pg_trigger where tgrelid = 'app.orders'::regclass order by 1");
    const before = await triggers();
    await trackTable(app.db, app.orders);
    expect(await triggers()).toEqual(before);

    expect(orders).toEqual({
      table: app.orders,
      fields: false,
      history: true,
      historyTable: app.named('history.orders'),
    });
    expect(await trackedTables(app.db)).toEqual([notes, orders]);
    const { counts } = await withBatch(app.db, { user: 'u' }, (tx) =>
      tx.script(
        raw(
          app.named(
            "insert into app.orders values (1); insert into app.notes values ('a'), ('b'); update app.notes set line = 'b'",
          ),
        ),
      ),
    );
    expect(counts[notes.table]).toEqual({ inserted: 2, updated: 1, deleted: 0 });
    expect(await app.query('select * from app.orders')).toEqual([{ id: '1' }]);
    expect(await app.column('select created_by from app.notes')).toEqual(['u', 'u']);
    await expect(rowHistory(app.db, notes.table, {})).rejects.toMatchObject(refusal('NOT_TRACKED'));
  });

  test('untracking keeps the history, and the time in between is refused', async () => {
    const app = await application(await open());
    const early = await app.now();
    await trackTable(app.db, app.orders, { fields: false });
    await app.run("insert into app.orders values (1, 'a'), (2, 'a')");
    const tracked = await app.now();
    await untrackTable(app.db, app.orders);
    await app.run(
      "delete from app.orders where id = 1; update app.orders set item = 'b'; insert into app.orders values (3, 'b')",
    );
    const between = await app.now();
    expect(await app.at(tracked)).toEqual(['1:a', '2:a']);

    await trackTable(app.db, app.orders, { fields: false });
    const again = await app.now();
    await app.run('truncate app.orders');
    expect(await app.at(tracked)).toEqual(['1:a', '2:a']);
    expect(await app.at(again)).toEqual(['2:b', '3:b']);
    for (const instant of [early, between])
      await expect(app.at(instant)).rejects.toMatchObject(refusal('OUTSIDE_HISTORY'));
    const changes = await rowHistory(app.db, app.orders, { id: 2 });
    expect(changes.map(({ operation }) => operation)).toEqual(['insert', 'untrack', 'track', 'truncate']);
  });

  test.each([
    ['create table app.orders (id int)', 'NO_PRIMARY_KEY'],
    ['create table app.orders (id int primary key deferrable)', 'NO_PRIMARY_KEY'],
    ['create view app.orders as select 1 as id', 'NOT_TRACKABLE'],
    [
      'create table app.orders (id int primary key); create table app.child () inherits (app.orders)',
      'NOT_TRACKABLE',
    ],
    ['create table app.orders (id int primary key, created_at date)', 'AUDIT_FIELD_TAKEN'],
    ['create table app.other (id int primary key)', 'TABLE_NOT_FOUND'],
  ])('%s is refused with %s', async (definition, code) => {
    const app = await application(await open(), definition);
    await expect(trackTable(app.db, app.orders)).rejects.toMatchObject(refusal(code));
    await expect(trackTable(app.db, 'not a name')).rejects.toMatchObject(refusal('TABLE_NOT_FOUND'));
    expect(await trackedTables(app.db)).toEqual([]);
  });

  test('tables of one name, and names with quotes and dots, each get their own history', async () => {
    const db = await open();
    const [one, other] = [await application(db), await application(db)];
    const odd = { schema: one.schema, name: `a."b'$$%s\\` };
    const quoted = `app."a.""b'$$%s\\"`;
    await one.run(
      `create table ${quoted} ("i.d" text collate "C", step int, "%I ""x'" int, history_at int, r int, primary key (step, "i.d"))`,
    );
    const tracked = [];
    for (const table of [one.orders, other.orders, odd]) tracked.push(await trackTable(db, table));
    expect(tracked[1].historyTable).toBe(`${db.schema('history')}.${other.schema}_orders`);

    await other.run("insert into app.orders values (1, 'other')");
    await one.run(`insert into ${quoted} values ('k', 1, 2, 3, 4)`);
    const before = await one.now();
    await one.run(
      `update ${quoted} set history_at = 9; alter table ${quoted} add "'%" int; truncate ${quoted}`,
    );
    expect(await one.at(before)).toEqual([]);
    expect(await other.at(before)).toHaveLength(1);
    expect(await readAt(db, one.named(quoted), before)).toMatchObject([
      { 'i.d': 'k', step: 1, '%I "x\'': 2, history_at: 3, r: 4 },
    ]);
  });

  test('a past table can be read in pages', async () => {
    const app = await application(await open());
    await app.run('insert into app.orders select generate_series(1, 12)');
    await trackTable(app.db, app.orders);
    const before = await app.now();
    await app.run('delete from app.orders where id % 2 = 0');
    const page = await readAt(app.db, app.orders, before, { after: { id: 8 }, limit: 3 });
    expect(page.map(({ id }) => id)).toEqual([9, 10, 11]);
    await expect(readAt(app.db, app.orders, 'yesterday')).rejects.toMatchObject(refusal('INVALID_OPTIONS'));
    await expect(rowHistory(app.db, app.orders, { item: 'a' })).rejects.toMatchObject(
      refusal('INVALID_OPTIONS'),
    );
  });
});
