import { rowHistory, trackTable, untrackTable } from '@red/audit';
import { connect } from '@red/core';
import { expect, onTestFinished, test } from 'vitest';
import { asSuperuser, onSqlAdapters, serverUrl, uniquePrefix } from '../../../test/support/adapters.js';
import { application } from './application.js';

onSqlAdapters('a read of a table that can no longer be tracked', (open) => {
  test.each([
    ['create table app.child () inherits (app.orders)', 'NOT_TRACKABLE'],
    ['alter table app.orders drop constraint orders_pkey', 'NO_PRIMARY_KEY'],
  ])('after "%s" gives advice that works', async (change, code) => {
    const app = await application(await open());
    await trackTable(app.db, app.orders);
    await app.run(`insert into app.orders values (1, 'a'); alter table app.orders add note text; ${change}`);
    await expect(rowHistory(app.db, app.orders, { id: 1 })).rejects.toMatchObject({
      code,
      remedies: [{ kind: 'call', name: 'untrackTable' }],
    });
    await app.run(
      code === 'NO_PRIMARY_KEY' ? 'alter table app.orders add primary key (id)' : 'drop table app.child',
    );
    expect(await rowHistory(app.db, app.orders, { id: 1 })).toHaveLength(1);
  });

  test('works again once recording has stopped', async () => {
    const app = await application(await open());
    await trackTable(app.db, app.orders);
    await app.run(`insert into app.orders values (1, 'a'); alter table app.orders add note text;
      create table app.child () inherits (app.orders)`);
    await untrackTable(app.db, app.orders);
    expect((await rowHistory(app.db, app.orders, { id: 1 }))[0]).toMatchObject({ after: { item: 'a' } });
  });
});

asSuperuser.onServer('a read of an altered table that has another owner now', (open) => {
  test.each([0, 1])('works after statement %i of its advice', async (choice) => {
    const app = await application(await open(), '');
    const [reader, owner] = [await app.role(), await app.role()];
    const url = Object.assign(new URL(serverUrl), { username: reader, password: reader });
    await app.run(`
      alter role ${reader} login password '${reader}'; grant create on database ${url.pathname.slice(1)} to ${reader};
      create table app.orders (id int primary key); alter table app.orders owner to ${reader}`);
    const db = await connect(url.href, { prefix: uniquePrefix() });
    onTestFinished(() => db.close());
    await trackTable(db, app.orders);
    await app.run(`insert into app.orders values (1); alter table app.orders owner to ${owner}, add note text;
      grant select on app.orders to ${reader}`);

    const { code, message } = await rowHistory(db, app.orders, { id: 1 }).catch((error) => error);
    expect(code).toBe('NOT_TRACKABLE');
    await app.run([...message.matchAll(/"(.+?)"/g)][choice][1]);
    expect(await rowHistory(db, app.orders, { id: 1 })).toHaveLength(1);
  });
});
