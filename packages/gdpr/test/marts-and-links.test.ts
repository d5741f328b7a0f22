import { trackTable } from '@red/audit';
import { defineTable, sql } from '@red/core';
import { raw } from '@red/core/internal';
import {
  applyRetention,
  erase,
  exportSubject,
  linkTable,
  releaseHolds,
  setRetention,
  unlinkTable,
} from '@red/gdpr';
import { historise } from '@red/historisation';
import { applyMarts, defineMart, refreshMarts } from '@red/security-views';
import { expect, test } from 'vitest';
import { onSqlAdapters } from '../../../test/support/adapters.js';
import {
  application,
  customer,
  customers,
  day,
  delta,
  expectForgotten,
  loadDay,
  order,
  personal,
  phone,
  sale,
  ship,
  shipment,
  subject,
  theirs,
  to,
} from './shop.js';

async function materialise(db, name, text, table) {
  const definition = {
    name,
    sql: text,
    columns: { value: { personal: true } },
    subject: { table, bsk: 'bsk' },
    materialised: true,
  };
  await applyMarts(db, [defineMart(definition)]);
  await refreshMarts(db);
  return async () =>
    (await db.query(sql`select value from ${db.name('apb', name)} order by bsk`)).map(({ value }) => value);
}

onSqlAdapters('erasure in marts', (open) => {
  test("takes the subject's values from other people's rows, and keeps those rows", async () => {
    const db = await open();
    const staff = defineTable({
      name: 'staff',
      key: ['id'],
      columns: { id: 'text', name: personal, boss: to('staff') },
    });
    await historise(db, staff, [
      { id: 'B', name: 'MARK', boss: null },
      { id: 'E', name: 'Eve', boss: 'B' },
    ]);
    const text = ({ psb }) =>
      `select s.bsk, concat(s.name, b.name) as value from ${psb}.staff s left join ${psb}.staff b on b.id = s.boss`;
    const values = await materialise(db, 'bosses', text, staff);
    await erase(db, staff, { id: 'B' });
    expect(await values()).toEqual(['Eve']);
    await expectForgotten(db);
  });

  test("follows the load that shows a row to be the subject's", async () => {
    const db = await open();
    await historise(db, customer, customers(1), day(1));
    await erase(db, customer, subject);
    await historise(db, ship, [shipment], day(1));
    const values = await materialise(
      db,
      'phones',
      ({ psb }) => `select bsk, phone as value from ${psb}.ship`,
      ship,
    );
    expect(await values()).toEqual(['MARK-555']);
    await historise(db, order, [theirs], day(1));
    expect(await values()).toEqual([null]);
    await expectForgotten(db);
  });
});

onSqlAdapters('a linked table', (open) => {
  async function withTickets(rows) {
    const db = await open();
    await historise(db, customer, customers(1), day(1));
    const app = await application(db, 'create table app.ticket (id int primary key, owner text, body text)');
    const name = app.name('ticket');
    await trackTable(db, name);
    await app.run(`insert into app.ticket values ${rows}`);
    const link = (rule = {}) =>
      linkTable(db, name, { subject: customer, columns: ['owner'], personal: ['body'], ...rule });
    const bodies = async (from = name) =>
      (await db.query(raw(`select body from ${from} order by id, body`))).map(({ body }) => body);
    return { db, app, name, link, bodies };
  }

  test('is erased when it is linked, with the marts over it, unless its hold keeps it', async () => {
    const { db, name, link, bodies } = await withTickets(
      `(1, 'MARK-id', 'MARK'), (2, 'C2', 'two'), (3, 'C3', 'three')`,
    );
    const values = await materialise(
      db,
      'tickets',
      `select id::bigint + 100 as bsk, body as value from ${name}`,
      customer,
    );
    const first = await erase(db, customer, { id: 'C3' });
    await link({ holdUntil: '2999-01-01' });
    expect(await bodies()).toEqual(['MARK', 'two', 'three']);
    await releaseHolds(db, first.id);
    expect(await values()).toEqual(['MARK', 'two', null]);

    await unlinkTable(db, name, customer);
    await erase(db, customer, subject);
    await link();
    expect(await values()).toEqual([null, 'two', null]);
    await expectForgotten(db);
  });

  test.each(['anonymise', 'delete'])(
    "has states without an owner, which are the last owner's: %s",
    async (action) => {
      const { db, app, name, link, bodies } = await withTickets(
        `(1, null, 'MARK-0'), (2, null, 'MARK-0'), (3, null, 'MARK-0')`,
      );
      await app.run(`
      update app.ticket set owner = 'MARK-id';
      update app.ticket set owner = null, body = 'MARK-1';
      update app.ticket set owner = 'C2', body = 'two' where id = 2;
      update app.ticket set owner = null where id = 2;
      delete from app.ticket where id = 3;
      insert into app.ticket values (3, null, 'new')`);
      await link({ action });
      const exported = (await exportSubject(db, customer, subject)).tracked[name];
      expect(exported.rows).toEqual([expect.objectContaining({ id: 1, body: 'MARK-1' })]);
      expect(
        exported.history
          .map(({ row }) => row.body)
          .sort()
          .join(''),
      ).toBe('MARK-0'.repeat(6) + 'MARK-1'.repeat(2));

      await erase(db, customer, subject);
      expect(await bodies()).toEqual([null, 'two', 'new']);
      expect(await bodies(`${db.schema('history')}.ticket`)).toContain('two');
      await expectForgotten(db);
    },
  );
});

onSqlAdapters('a table that is linked to a child', (open) => {
  test("is exported and erased with the child's parent, also when it is linked afterwards", async () => {
    const db = await open();
    await loadDay(db, 1);
    await historise(db, order, [sale('C2', null, 'O3')], delta(1));
    await historise(db, order, [sale(subject.id, null, 'O3')], delta(2));
    await historise(
      db,
      phone,
      [
        { no: 'MARK-1', owner: subject.id },
        { no: '2', owner: 'C2' },
      ],
      day(1),
    );
    const app = await application(
      db,
      `create table app.parcel (id int primary key, sale text, buyer text, body text);
       create table app.call (id int primary key, no text, body text);
       insert into app.parcel values (1, 'O1', null, 'MARK'), (2, 'O2', 'C2', 'two'), (3, 'O3', null, 'either'),
                                     (4, 'O1', 'MARK-id', 'MARK');
       insert into app.call values (1, 'MARK-1', 'MARK'), (2, '2', 'two')`,
    );
    const [parcel, call] = [app.name('parcel'), app.name('call')];
    for (const name of [parcel, call]) await trackTable(db, name);
    await linkTable(db, parcel, { subject: order, columns: ['sale'], personal: ['body'] });
    const { tracked } = await exportSubject(db, customer, subject);
    expect(tracked[parcel].rows.map(({ id }) => id)).toEqual([1, 4]);

    await linkTable(db, parcel, { subject: customer, columns: ['buyer'] });
    await erase(db, customer, subject);
    const rows = async (name) =>
      (await db.query(raw(`table ${name} order by id`))).map(({ sale, no, body }) => [sale ?? no, body]);
    expect(await rows(parcel)).toEqual([
      ['O1', null],
      ['O2', 'two'],
      ['O3', null],
      ['O1', null],
    ]);
    await linkTable(db, call, { subject: phone, columns: ['no'], personal: ['body'] });
    expect(await rows(call)).toEqual([
      [expect.stringMatching(/^erased:/), null],
      ['2', 'two'],
    ]);
    await expectForgotten(db);

    await app.run(`insert into app.call values (3, 'MARK-1', 'MARK')`);
    await erase(db, customer, subject);
    await expectForgotten(db);
  });

  test("is kept by the child's legal hold, from retention too, until that ends", async () => {
    const db = await open();
    await loadDay(db, 1);
    const app = await application(db, 'create table app.parcel (id int primary key, sale text, body text)');
    const parcel = app.name('parcel');
    await trackTable(db, parcel);
    await app.run(`insert into app.parcel values (1, 'O1', 'MARK'), (2, 'O2', 'two')`);
    await linkTable(db, parcel, { subject: order, columns: ['sale'], action: 'delete' });
    const { id } = await erase(db, customer, subject, { tables: { order: { holdUntil: '2999-01-01' } } });
    await setRetention(db, { table: parcel, liveDays: 0 });
    await applyRetention(db);
    expect(await db.query(raw(`select body from ${parcel}`))).toEqual([{ body: 'MARK' }]);
    await releaseHolds(db, id);
    await expectForgotten(db);
  });
});
