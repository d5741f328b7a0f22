import { execFileSync } from 'node:child_process';
import { join } from 'node:path';
import { currentInstant, readAt, trackTable } from '@red/audit';
import { csv, postgres } from '@red/connectors';
import { connect, defineTable, sql } from '@red/core';
import { erase, exportSubject, inventory, linkTable, rewriteTables } from '@red/gdpr';
import { correct, historise, read, replayRejects, reverse, versions } from '@red/historisation';
import { codeCategory, keyDomain } from '@red/registry';
import { applyMarts, defineMart, refreshMarts } from '@red/security-views';
import { expect, onTestFinished, test } from 'vitest';
import {
  citusUrl,
  onServer,
  onSqlAdapters,
  ownDatabase,
  scratchFile,
} from '../../../test/support/adapters.js';
import { deferred } from '../../../test/support/deferred.js';
import { postgresBinaries } from '../../../test/support/local-postgres.js';
import {
  analyse,
  application,
  customer,
  customers,
  day,
  expectForgotten,
  loadDay,
  order,
  placesWithMarker,
  subject,
} from './shop.js';

onServer('a whole database', (open) => {
  test.skipIf(!postgresBinaries())(
    'has no marker in its dump or statistics after an erasure, nor after further loads',
    async () => {
      const url = await ownDatabase();
      const db = await connect(url, { prefix: 'w' });
      onTestFinished(() => db.close());
      const dump = () =>
        execFileSync(join(postgresBinaries(), 'pg_dump'), [url], { encoding: 'utf8', maxBuffer: 2 ** 26 });

      await loadDay(db, 1);
      await reverse(db, (await loadDay(db, 2)).customer.id);
      const third = await loadDay(db, 3, { mode: 'delta' });
      await correct(db, customer, {
        row: customers(4)[0],
        from: '2026-02-01',
        to: '2026-02-05',
        reason: 'MARK rang',
      });
      const bad = [...customers(3).map((row) => ({ ...row, born: row.email }))];
      const rejected = await historise(db, customer, bad, { ...day(4), force: true });
      await (await keyDomain(db, { name: 'table:customer' })).alias('MARK-alias', { of: subject.id });

      await codeCategory(db, { name: 'topic', codes: [{ code: 'help' }] });
      const call = defineTable({
        name: 'call',
        key: ['id'],
        columns: {
          id: 'integer',
          customer_id: { type: 'text', references: 'customer' },
          topic: { type: 'text', codes: 'topic' },
        },
      });
      const loadCalls = (n) =>
        historise(db, call, [{ id: 1, customer_id: subject.id, topic: 'MARK-topic' }], {
          ...day(n),
          force: true,
        });
      await loadCalls(1);

      const app = await application(
        db,
        'create table app.ticket (id int primary key, customer_id text, body text, old text)',
      );
      await trackTable(db, app.name('ticket'));
      await app.run(`
      create index on app.ticket (lower(body), upper(body));
      insert into app.ticket values (1, 'MARK-id', 'MARK-a', 'MARK-old'), (2, 'C2', 'b', 'o');
      update app.ticket set body = body || '!';
      alter table app.ticket drop old, add phone text default 'none';
      update app.ticket set phone = 'MARK-phone' where id = 1;
      update app.ticket set body = body || '?'`);
      await analyse(db);
      expect(await placesWithMarker(db)).toContain('statistics of history.ticket.old');
      await linkTable(db, app.name('ticket'), {
        subject: customer,
        columns: ['customer_id'],
        personal: ['body', 'phone'],
      });

      const mart = defineMart({
        name: 'contacts',
        sql: ({ psb }) => `select bsk, email from ${psb}.customer`,
        columns: { email: { personal: true } },
        subject: { table: customer, bsk: 'bsk' },
        materialised: true,
      });
      await applyMarts(db, [mart]);
      await refreshMarts(db);
      await analyse(db);

      const planted = [
        'psa.customer',
        'psa.customer_st',
        'psa.customer_err',
        'psa.customer_ctl',
        'tsa.customer_st',
        'psa.order_ht',
      ];
      expect(await placesWithMarker(db)).toEqual(
        expect.arrayContaining([
          ...[...planted, 'adm.code_unmatched', 'apb.contacts', 'app.ticket', 'history.ticket'],
          ...[
            'psa.customer.note',
            citusUrl ? 'psa.order.customer_id' : 'psa.order_ht.customer_id',
            'apb.contacts.email',
          ].map((name) => `statistics of ${name}`),
          expect.stringContaining('adm.keys_table_customer'),
        ]),
      );
      expect(dump()).toContain('MARK');
      expect((await exportSubject(db, customer, subject)).tracked[app.name('ticket')]).toMatchObject({
        rows: [{ id: 1, phone: 'MARK-phone' }],
        history: [{ row: { old_dropped: 'MARK-old' } }, {}, {}],
      });
      expect((await inventory(db)).map(({ kind }) => kind)).toEqual(
        expect.arrayContaining(['historised', 'tracked', 'mart']),
      );
      const others = async () => [
        await versions(db, customer, { id: 'C2' }, { knownAt: 'ever' }),
        await versions(db, order, { id: 'O2' }, { knownAt: 'ever' }),
        await db.query(sql`select * from ${db.name('history', 'ticket')} where id = 2 order by history_step`),
      ];
      const before = await others();

      const receipt = await erase(db, customer, subject);
      await expectForgotten(db);
      expect(dump()).not.toContain('MARK');
      expect(await others()).toEqual(before);
      expect(await db.query(sql`select from ${db.name('psa', 'customer_fp')}`)).toEqual([]);

      const file = () => db.query(sql`select pg_relation_filenode('w_psa.customer')`);
      const earlier = await file();
      await rewriteTables(db, JSON.parse(JSON.stringify(receipt)));
      expect(await file()).not.toEqual(earlier);

      await loadDay(db, 5);
      await loadDay(db, 1);
      await loadCalls(2);
      await replayRejects(db, customer, { run: rejected.id, fix: () => customers(6)[0] });
      await reverse(db, third.order.id);
      await refreshMarts(db);
      await analyse(db);
      await expectForgotten(db);
      expect(dump()).not.toContain('MARK');
    },
  );

  test('lets a load that is under way end, and then erases what it brought', async () => {
    const db = await open();
    await loadDay(db, 1);
    let erasure: Promise<unknown> | undefined;
    const started = deferred();
    const file = scratchFile('c.csv', 'id,email,note,born\nMARK-id,MARK-2,,\nC2,two,,\n');
    const onProgress = () => {
      erasure ??= erase(db, customer, subject);
      started.resolve();
    };
    const load = historise(db, customer, csv(file), { ...day(2), onProgress });
    await started.promise;
    await Promise.all([load, erasure, loadDay(db, 3)]);
    expect(await read(db, customer, { on: day(2).businessDate })).toMatchObject([{ id: 'C2', email: 'two' }]);
    await expectForgotten(db);
  });
});

onSqlAdapters('erasure in Postgres', (open) => {
  test('suppresses in a source that is compared within the database', async () => {
    const db = await open();
    const app = await application(
      db,
      `create table app.o as select 'O1' as id, 'MARK-id' as customer_id, 'MARK' as address, 10 as total`,
    );
    await loadDay(db, 1);
    await erase(db, customer, subject);
    const run = await historise(db, order, postgres(db, { table: app.name('o') }), day(2));
    expect(run.counts).toMatchObject({ read: 1, unchanged: 1, deleted: 1 });
    await app.run('drop table app.o');
    await expectForgotten(db);
  });

  test('deletes linked rows with their history, also the last ones, and leaves the past of others readable', async () => {
    const db = await open();
    await historise(db, customer, [customers(1)[0]]);
    const app = await application(
      db,
      `
      create table app.account (id text primary key, name text not null);
      create table app.cart (id int primary key, owner text references app.account, note text)`,
    );
    for (const table of ['account', 'cart']) await trackTable(db, app.name(table));
    await app.run(`
      insert into app.account values ('MARK-id', 'MARK'), ('C2', 'Two');
      insert into app.cart values (1, 'MARK-id', 'MARK'), (2, 'C2', 'mine')`);
    const then = await currentInstant(db);
    await app.run(`update app.cart set owner = 'MARK-id', note = 'MARK-2'`);
    await analyse(db);

    const account = { subject: customer, columns: ['id'], personal: ['name'] };
    await expect(linkTable(db, app.name('account'), account)).rejects.toMatchObject({
      code: 'INVALID_OPTIONS',
    });
    await linkTable(db, app.name('account'), { ...account, action: 'delete' });
    await expect(erase(db, customer, subject)).rejects.toMatchObject({ code: 'ERASURE_BLOCKED' });
    expect(await read(db, customer)).toHaveLength(1);

    await linkTable(db, app.name('cart'), { subject: customer, columns: ['owner'], action: 'delete' });
    expect((await erase(db, customer, subject)).tracked[app.name('cart')].rows).toBe(2);
    await expectForgotten(db);
    expect(await readAt(db, app.name('cart'), then)).toMatchObject([{ id: 2, owner: 'C2', note: 'mine' }]);

    await app.run(`insert into app.cart values (3, 'C2', 'new')`);
    expect(await db.query(sql`select from ${db.name('history', 'cart')} where id = 3`)).toHaveLength(1);
  });

  test('refuses a cascade that would copy rows into the history of a table that is not linked', async () => {
    const db = await open();
    await historise(db, customer, customers(1));
    const app = await application(
      db,
      `
      create table app.account (id text primary key);
      create table app.cart (id int primary key, owner text references app.account on delete cascade);
      insert into app.account values ('MARK-id'); insert into app.cart values (1, 'MARK-id')`,
    );
    for (const table of ['account', 'cart']) await trackTable(db, app.name(table));
    await linkTable(db, app.name('account'), { subject: customer, columns: ['id'], action: 'delete' });
    await expect(erase(db, customer, subject)).rejects.toThrow(/cascades to .*cart/);
  });
});
