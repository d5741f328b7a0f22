import { csv } from '@red/connectors';
import { defineTable } from '@red/core';
import { applyRetention, erase, exportSubject, setRetention } from '@red/gdpr';
import { changes, correct, historise, read, rejects, reverse } from '@red/historisation';
import { expect, test } from 'vitest';
import { onEveryAdapter, scratchFile } from '../../../test/support/adapters.js';
import {
  anonymous,
  customer,
  customers,
  day,
  delta,
  expectForgotten,
  marked,
  order,
  personal,
  phone,
  sale,
  ship,
  shipment,
  subject,
  theirs,
  to,
  withCustomers,
} from './shop.js';

let files = 0;
const file = async (text) => csv(await scratchFile(`ownership-${files++}.csv`, text));

onEveryAdapter('whose a row is', (openEmpty) => {
  const open = () => withCustomers(openEmpty);
  const exported = async (db, key, table) =>
    (await exportSubject(db, customer, key)).tables[table].versions.map(({ row }) => row);

  test("a row without a parent, under a key of the subject's, is exported, erased and kept out", async () => {
    const db = await open();
    const orphan = sale(null, 'MARK lane');
    const tooShort = 'id,address,total,customer_id\nO1,MARK lane\n';
    await historise(db, order, [theirs], day(1));
    await historise(db, order, [orphan], day(2));
    await historise(db, order, await file(tooShort), delta(3));
    await historise(db, ship, [shipment], day(1));
    expect(await exported(db, subject, 'order')).toContainEqual(orphan);

    await erase(db, customer, subject);
    await historise(db, order, [orphan], day(4));
    expect((await historise(db, order, await file(tooShort), delta(5))).counts.suppressed).toBe(1);
    expect(await read(db, order)).toEqual([anonymous]);
    expect(await read(db, ship)).toEqual([{ ...shipment, phone: null }]);
    await expectForgotten(db);
  });

  test("a personal key that passes to another owner is that one's", async () => {
    const db = await open();
    await historise(db, phone, [{ no: '555', owner: subject.id }], day(1));
    await erase(db, customer, subject);
    await historise(db, phone, [{ no: '555', owner: 'C2' }], day(2));
    expect(await read(db, phone)).toEqual([{ no: '555', owner: 'C2' }]);
    await expectForgotten(db);
    await historise(db, phone, [{ no: '555', op: 'D' }], marked(3));
    expect(await read(db, phone)).toEqual([]);
  });

  test("other people's rejects stay, without the subject's key", async () => {
    const db = await open();
    const staff = defineTable({
      name: 'staff',
      key: ['id'],
      columns: { id: 'text', boss: to('staff'), age: 'integer' },
    });
    const bad = { id: 'E', boss: 'MARK-boss', age: 'x' };
    await historise(db, staff, [{ id: 'MARK-boss', boss: null, age: 1 }, bad], delta(1));
    await erase(db, staff, { id: 'MARK-boss' });
    expect((await historise(db, staff, [bad], delta(2))).counts).toMatchObject({
      rejected: 1,
      suppressed: 0,
    });
    const left = { ...bad, boss: null };
    expect((await rejects(db, staff)).map(({ fields }) => fields)).toEqual([left, left]);
    await erase(db, customer, subject);
    await expectForgotten(db);
  });

  test('a record with the wrong number of fields that starts with its key is not taken for that of another field', async () => {
    const db = await open();
    const person = defineTable({
      name: 'person',
      key: ['id'],
      columns: { id: 'integer', age: 'integer', name: personal },
    });
    const text = 'id,age,name\n42,30,a\n7,42,Smith, Bob\n';
    await historise(db, person, await file(text), delta(1));
    await erase(db, person, { id: 42 });
    await historise(db, person, await file(`${text}8,1,b\n`), delta(2));
    expect((await rejects(db, person)).map(({ record }) => record)).toEqual([
      '7,42,Smith, Bob',
      '7,42,Smith, Bob',
    ]);
  });

  test('keys that are new since the erasure can be deleted, and their children are anonymised', async () => {
    const db = await open();
    await erase(db, customer, subject);
    await historise(
      db,
      phone,
      [
        { no: '1', owner: 'C2' },
        { no: 'MARK-555', owner: subject.id },
      ],
      day(1),
    );
    await historise(db, phone, [{ no: 'MARK-555', op: 'D' }], marked(2));
    await historise(db, order, [theirs], day(1));
    await historise(db, ship, [shipment], day(1));
    expect(await read(db, phone)).toEqual([{ no: '1', owner: 'C2' }]);
    expect(await read(db, ship)).toEqual([{ ...shipment, phone: null }]);
    await expectForgotten(db);
  });

  test('a reversed run gives a grandchild no other owner', async () => {
    const db = await open();
    await historise(db, order, [theirs], day(1));
    await historise(db, ship, [shipment], day(1));
    await reverse(db, (await historise(db, order, [sale('C2', 'x')], day(2))).id);
    expect(await exported(db, { id: 'C2' }, 'ship')).toEqual([]);
    expect(await exported(db, subject, 'ship')).toEqual([shipment]);
    await erase(db, customer, subject);
    expect(await read(db, ship)).toEqual([{ ...shipment, phone: null }]);
    await expectForgotten(db);
  });

  test('changes start at the horizon, and show no deletion of what has expired', async () => {
    const db = await open();
    await historise(db, customer, customers(2), day(2));
    await setRetention(db, { table: customer, historyDays: 1 });
    await applyRetention(db);
    const refusal = await read(db, customer, { on: '2026-03-01' }).catch((error) => error);
    const start = refusal.details.business;
    const found = [];
    for await (const { key, change, from } of changes(db, customer))
      if (key.id === 'C2') found.push([change, from]);
    expect(found).toEqual([
      ['added', start],
      ['changed', start],
    ]);
  });

  test('the reason of a correction goes, also for a key without rows and after the erasure', async () => {
    const db = await open();
    const during = { from: '2026-03-01', to: '2026-03-02', reason: 'MARK phoned' };
    await erase(db, customer, subject);
    await correct(db, customer, { remove: { id: 'C9' }, ...during });
    await erase(db, customer, { id: 'C9' });
    await expect(correct(db, customer, { row: customers(1)[0], ...during })).rejects.toMatchObject({
      code: 'CORRECTION_INEFFECTIVE',
    });
    await expectForgotten(db);
  });

  test('keys whose rows have expired or were purged are still found', async () => {
    const db = await open();
    const other = sale('C2', 'Elm Street', 'O2');
    await historise(db, order, [theirs, other], day(1));
    await historise(db, order, [other], { ...day(2), force: true });
    await historise(db, ship, [shipment], day(1));
    await reverse(db, (await historise(db, phone, [{ no: 'MARK-555', owner: subject.id }], day(1))).id, {
      purge: true,
    });
    await setRetention(db, { table: order, historyDays: 0 });
    await expect.poll(() => applyRetention(db).then(() => exported(db, subject, 'order'))).toEqual([]);
    await erase(db, customer, subject);
    expect(await read(db, ship)).toEqual([{ ...shipment, phone: null }]);
    await expectForgotten(db);
  });

  test("a delta that is suppressed still ends the former owner's row", async () => {
    const db = await open();
    await historise(db, order, [sale('C2', 'Elm Street')], day(1));
    await erase(db, customer, subject, { tables: { order: { action: 'delete' } } });
    const { counts } = await historise(db, order, [theirs, sale(subject.id, 'MARK lane', 'O3')], delta(2));
    expect(counts).toMatchObject({ deleted: 1, suppressed: 1 });
    expect(await read(db, order)).toEqual([]);
    expect(await read(db, order, { on: '2026-03-01' })).toEqual([sale('C2', 'Elm Street')]);
    await expectForgotten(db);
  });
});
