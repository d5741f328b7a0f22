import { readAt, rowHistory, trackTable, undoBatch, withBatch } from '@red/audit';
import { raw } from '@red/core/internal';
import { expect, test } from 'vitest';
import { onServer, onSqlAdapters } from '../../../test/support/adapters.js';
import { deferred } from '../../../test/support/deferred.js';
import { application, refusal } from './application.js';

const historyOnly = { fields: false };

onSqlAdapters('history', (open) => {
  test('an update that changes nothing leaves no trace, whatever the types of the columns', async () => {
    const app = await application(
      await open(),
      `create table app.orders (
         id int generated always as identity primary key, doc json, spot point, amount numeric,
         twice numeric generated always as (amount * 2) stored);
       insert into app.orders (doc, spot, amount) values ('{}', '(1,2)', 1.0), ('[]', '(3,4)', 2)`,
    );
    await trackTable(app.db, app.orders);
    await app.run(
      'update app.orders set doc = doc, spot = spot; update app.orders set amount = 2 where id = 2',
    );
    expect(await app.query('select from history.orders')).toEqual([]);
    expect(await app.column('select update_at from app.orders')).toEqual([null, null]);

    await app.run('update app.orders set amount = 1.00 where id = 1');
    expect(await app.query('select amount, twice from history.orders')).toEqual([
      { amount: '1.0', twice: '2.0' },
    ]);
  });

  test.each(['declared', 'added'])(
    "values of %s columns stay exact under the writer's settings",
    async (when) => {
      const additions = `
      alter table app.orders add day date, add at timestamptz, add ratio float8, add span interval, add big bigint,
        add doc json, add list int[], add bytes bytea, add pair app.pair, add code char(3)`;
      const app = await application(
        await open(),
        'create type app.pair as (day date, ratio float8); create table app.orders (id int primary key)',
      );
      if (when === 'declared') await app.run(additions);
      await trackTable(app.db, app.orders, historyOnly);
      if (when === 'added') await app.run(additions);
      await app.run(`
      insert into app.orders values (1, '2026-02-03', '2026-10-25 00:30:00.123456Z', 0.1::float8 + 0.2, '-1 day -2 hours',
        9007199254740993, '{"b": 1,  "a": 2}', '[0:1]={7,8}', decode('00ff', 'hex'), ('2026-02-03', 1::float8 / 3), 'a')`);
      const dump = () => app.column('select o::text from app.orders as o');
      const [before, instant] = [await dump(), await app.now()];

      const batch = await withBatch(app.db, {}, (tx) =>
        tx.script(
          raw(`
          set local datestyle = 'SQL, DMY'; set local timezone = 'Asia/Kolkata'; set local extra_float_digits = -5;
          set local intervalstyle = sql_standard; set local bytea_output = escape;
          delete from ${app.orders}`),
        ),
      );
      expect(await readAt(app.db, app.orders, instant)).toMatchObject([
        {
          day: '2026-02-03',
          at: '2026-10-25T00:30:00.123456Z',
          ratio: 0.1 + 0.2,
          big: '9007199254740993',
          doc: { a: 2, b: 1 },
        },
      ]);
      await undoBatch(app.db, batch.id);
      expect(await dump()).toEqual(before);
    },
  );

  test("a row's changes are one for each transaction, with their author", async () => {
    const app = await application(await open());
    await trackTable(app.db, app.orders, historyOnly);
    await app.run("insert into app.orders values (1, 'draft'); update app.orders set item = 'a'");
    const batch = await withBatch(app.db, { user: 'editor' }, (tx) =>
      tx.script(raw(app.named("update app.orders set item = 'b'; update app.orders set item = 'c'"))),
    );
    await app.run('update app.orders set id = 2');

    const [role] = await app.column('select session_user');
    expect(await rowHistory(app.db, app.orders, { id: 1 })).toMatchObject([
      { operation: 'insert', role, user: role, batch: undefined, before: undefined, after: { item: 'a' } },
      {
        operation: 'update',
        role,
        user: 'editor',
        batch: batch.id,
        before: { item: 'a' },
        after: { item: 'c' },
      },
      { operation: 'delete', before: { item: 'c' }, after: undefined },
    ]);
    expect(await rowHistory(app.db, app.orders, { id: 2 })).toMatchObject([
      { operation: 'insert', after: { item: 'c' } },
    ]);
    expect(
      await app.column('select item from history.orders where item is not null order by history_step'),
    ).toEqual(['draft', 'a', 'b', 'c']);
  });

  test("a change that the application's own trigger makes to the row counts after the one that set it off", async () => {
    const app = await application(await open());
    await app.run(`
      create function app.shout() returns trigger language plpgsql as $$
      begin update app.orders set item = upper(item) where id = new.id and item <> upper(item); return null; end $$;
      create trigger a_shout after insert or update on app.orders for each row execute function app.shout()`);
    await trackTable(app.db, app.orders, historyOnly);
    const empty = await app.now();
    await app.run("insert into app.orders values (1, 'a'), (2, 'x')");
    const first = await app.now();
    await app.run("update app.orders set item = 'b' where id = 1; update app.orders set item = 'c'");
    expect(await app.at(empty)).toEqual([]);
    expect(await app.at(first)).toEqual(['1:A', '2:X']);
  });

  test('two foreign keys that change one row in one statement keep its first state', async () => {
    const app = await application(
      await open(),
      `create table app.people (id int primary key);
       create table app.orders (id int primary key, buyer int references app.people on delete set null,
                                payer int references app.people on delete set null);
       insert into app.people values (7); insert into app.orders values (1, 7, 7)`,
    );
    await trackTable(app.db, app.orders, historyOnly);
    const before = await app.now();
    await app.run('delete from app.people');
    expect(await app.at(before)).toEqual(['1:7:7']);
  });

  test('writes straight to a partition are kept, also for one attached later', async () => {
    const app = await application(
      await open(),
      `create table app.orders (id int primary key, item text) partition by range (id);
       create table app.low partition of app.orders for values from (0) to (10)`,
    );
    await trackTable(app.db, app.orders, historyOnly);
    await app.run(
      'create table app.high (item text, id int not null); alter table app.orders attach partition app.high default',
    );
    const points = [];
    for (const statement of [
      "insert into app.low values (1, 'a'), (2, 'b'); insert into app.high values ('c', 11)",
      "update app.high set item = 'd'",
      'update app.orders set id = 12 where id = 2',
      'truncate app.low',
      "insert into app.low values (3, 'e')",
      'truncate app.orders',
      "insert into app.high values ('f', 13)",
    ]) {
      await app.run(statement);
      points.push([
        await app.now(),
        await app.column("select id || ':' || item from app.orders order by id"),
      ]);
    }
    await trackTable(app.db, app.orders);
    await app.run('truncate app.high');
    await app.run(
      "alter table app.orders detach partition app.low; insert into app.low values (4, 'g'); truncate app.low",
    );
    for (const [instant, rows] of points) expect(await app.at(instant)).toEqual(rows);
    expect(
      await app.column("select id from history.orders where history_operation = 'truncate' order by id"),
    ).toEqual(['1', '3', '11', '12', '13']);
  });

  test('a large update pairs each old row with its new one', async () => {
    const app = await application(await open());
    await app.run('insert into app.orders select i, md5(i::text) from generate_series(1, 6000) as i');
    await trackTable(app.db, app.orders, historyOnly);
    await app.run(`
      set local work_mem = '64kB';
      update app.orders set id = case when id % 3 = 0 then -id else id end, item = case when id % 3 = 1 then 'x' else item end`);
    expect(
      await app.column(`
        select concat_ws(' ', history_operation, abs(id) % 3, count(*), bool_and(item = md5(id::text)))
        from history.orders group by history_operation, abs(id) % 3 order by 1`),
    ).toEqual(['delete 0 2000 t', 'insert 0 2000', 'update 1 2000 t']);
  });

  test('TRUNCATE is refused where its snapshot could miss rows', async () => {
    const app = await application(await open());
    await trackTable(app.db, app.orders);
    await expect(
      app.run('set transaction isolation level repeatable read; truncate app.orders'),
    ).rejects.toMatchObject(refusal('DATABASE_ERROR', { sqlState: 'RA004' }));
  });
});

onServer('overlapping transactions', (open) => {
  test('each counts whole from its last write, in the order in which they held the row', async () => {
    const app = await application(await open());
    await app.run("insert into app.orders values (1, 'a'), (2, 'a')");
    await trackTable(app.db, app.orders, historyOnly);
    const [written, resume] = [deferred(), deferred()];
    const slow = app.db.transaction(async (tx) => {
      await tx.script(raw(`update ${app.orders} set item = 'slow' where id = 1`));
      written.resolve();
      await resume.promise;
      await tx.script(raw(`update ${app.orders} set item = 'slow' where id = 2`));
    });
    await written.promise;
    const started = await app.now();
    await app.run("update app.orders set item = 'quick' where id = 2");
    const between = await app.now();
    expect(await app.at(between)).toEqual(['1:a', '2:quick']);
    resume.resolve();
    await slow;

    expect(await app.at(started)).toEqual(['1:a', '2:a']);
    expect(await app.at(between)).toEqual(['1:a', '2:quick']);
    const [quick, last] = await rowHistory(app.db, app.orders, { id: 2 });
    expect([quick.after.item, last.after.item]).toEqual(['quick', 'slow']);
    expect(await app.at(last.at)).toEqual(['1:slow', '2:slow']);
  });

  test('racing writers leave one unbroken chain of states', async () => {
    const app = await application(
      await open(),
      'create table app.orders (id int primary key, total int); insert into app.orders values (1, 0)',
    );
    await trackTable(app.db, app.orders);
    await Promise.all(Array.from({ length: 40 }, () => app.run('update app.orders set total = total + 1')));
    const changes = await rowHistory(app.db, app.orders, { id: 1 });
    expect(changes.map(({ before }) => before.total)).toEqual([...Array(40).keys()]);
    for (const { at, after } of changes.slice(0, 10))
      expect(await readAt(app.db, app.orders, at)).toEqual([after]);
  });

  test('a transaction whose snapshot is older than an ALTER TABLE keeps the new column', async () => {
    const app = await application(await open());
    await trackTable(app.db, app.orders, historyOnly);
    await app.db.transaction(async (tx) => {
      await tx.script(raw('set transaction isolation level repeatable read; select 1'));
      await app.run('alter table app.orders add note text');
      await tx.script(
        raw(app.named("insert into app.orders values (1, 'a', 'kept'); delete from app.orders")),
      );
    });
    await trackTable(app.db, app.orders);
    expect(await app.column('select note from history.orders where note is not null')).toEqual(['kept']);
  });
});
