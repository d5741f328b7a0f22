import { csv } from '@red/connectors';
import { defineTable } from '@red/core';
import { erase, exportSubject, liftErasure } from '@red/gdpr';
import { applyTable, historise, read, rejects, reverse } from '@red/historisation';
import fc from 'fast-check';
import { expect, test } from 'vitest';
import { onEveryAdapter, scratchFile } from '../../../test/support/adapters.js';
import { effort, seed } from '../../historisation/test/model/stage.js';
import {
  customer,
  day,
  delta,
  expectForgotten,
  order,
  personal,
  phone,
  sale,
  ship,
  subject,
  theirs,
  to,
  withCustomers,
} from './shop.js';

const other = sale('C2', 'Elm Street');
const parcel = (id, phone) => ({ id, sale: 'O1', phone });
const column = async (db, table, name, options = {}) =>
  (await read(db, table, options)).map((row) => row[name]);

onEveryAdapter('a key that passes from one person to another', (openEmpty, adapter) => {
  const open = () => withCustomers(openEmpty);

  test("has rows, rejects and grandchildren of each owner's time, in export and erasure", async () => {
    const db = await open();
    const states = [theirs, sale(null, 'MARK lane'), other, sale(null, 'Elm Lane')];
    for (const [index, row] of states.entries()) {
      const mark = index < 2 ? 'MARK' : 'Elm';
      await historise(db, order, [row], day(index + 1));
      await historise(db, order, [{ ...sale(null, mark), total: 'x' }], delta(index + 1));
      await historise(
        db,
        ship,
        [parcel(`P${index}`, mark), { id: null, sale: 'O1', phone: mark }],
        delta(index + 1),
      );
    }
    for (const [key, own, foreign] of [
      [subject, /MARK/, /Elm/],
      [{ id: 'C2' }, /Elm/, /MARK/],
    ] as const) {
      const { tables } = await exportSubject(db, customer, key);
      expect(JSON.stringify(tables)).not.toMatch(foreign);
      expect(JSON.stringify(tables.order.versions)).toMatch(/ lane/i);
      expect(tables.ship.versions.map(({ row }) => row.phone)).toEqual([
        expect.stringMatching(own),
        expect.stringMatching(own),
      ]);
      expect([tables.order.rejects.length, tables.ship.rejects.length]).toEqual([2, 2]);
    }

    await erase(db, customer, subject);
    await expectForgotten(db);
    expect(await column(db, ship, 'phone')).toEqual([null, null, 'Elm', 'Elm']);
    expect(await column(db, order, 'address')).toEqual(['Elm Lane']);
    expect([(await rejects(db, order)).length, (await rejects(db, ship)).length]).toEqual([2, 2]);
    expect((await exportSubject(db, customer, { id: 'C2' })).tables.order.staged).toHaveLength(2);
  });

  test("loads the new owner's children in full, under a personal key and on an axis of timestamps", async () => {
    const db = await open();
    const call = defineTable({
      name: 'call',
      key: ['id'],
      businessTime: 'timestamp',
      columns: { id: 'text', no: to('phone'), callee: personal },
    });
    const ring = (id, callee, at) =>
      historise(db, call, [{ id, no: '555', callee }], {
        mode: 'delta',
        businessDate: `2026-03-0${at}:00:00Z`,
      });
    await historise(db, phone, [{ no: '555', owner: subject.id }], day(1));
    await erase(db, customer, subject);
    await historise(db, phone, [{ no: '555', owner: 'C2' }], day(3));
    await ring('A', 'MARK', '2T23');
    await ring('B', 'Bob', '3T01');
    await historise(db, phone, [{ no: '555', owner: subject.id }], day(5));
    await ring('C', 'MARK', '5T01');
    const gone = { no: expect.stringMatching(/^erased:/), callee: null };
    expect(await read(db, call)).toMatchObject([gone, { no: '555', callee: 'Bob' }, gone]);
    await expectForgotten(db);

    await erase(db, customer, { id: 'C2' });
    expect(await read(db, call)).toMatchObject([gone, gone, gone]);
    await expectForgotten(db);
  });

  test('falls back to the subject when the run that passed it on is reversed, but not when its file is replaced', async () => {
    const db = await open();
    await historise(db, order, [theirs], day(1));
    const file = scratchFile('orders.csv', 'id,customer_id,address,total\nO1,C2,Elm Street,1\n');
    const pass = () => historise(db, order, csv(file), { ...day(2), ifLoaded: 'reverse' });
    await pass();
    await historise(db, ship, [parcel('P', 'Elm')], day(3));
    await erase(db, customer, subject);
    const again = await pass();
    expect(await column(db, ship, 'phone')).toEqual(['Elm']);
    await reverse(db, again.id);
    expect(await column(db, ship, 'phone')).toEqual([null]);
  });

  test('falls back to the subject when a delivery for the same day takes the new owner back', async () => {
    const db = await open();
    await historise(db, order, [theirs], day(1));
    await erase(db, customer, subject);
    await historise(db, order, [other], day(2));
    await historise(db, ship, [parcel('P', 'MARK')], day(3));
    await historise(db, order, [sale(null, 'MARK lane')], day(2));
    expect(await column(db, ship, 'phone')).toEqual([null]);
    await expectForgotten(db);
  });

  test("stays one subject's when the erasure of a second party to it is lifted", async () => {
    const db = await open();
    const deal = defineTable({
      name: 'order',
      key: ['id'],
      columns: { id: 'text', buyer: to('customer'), seller: to('customer') },
    });
    await historise(db, deal, [{ id: 'O1', buyer: 'C3', seller: subject.id }], day(1));
    await erase(db, customer, { id: 'C3' });
    await historise(db, ship, [parcel('P', 'Three')], delta(1));
    await erase(db, customer, subject);
    await liftErasure(db, customer, { id: 'C3' });
    await historise(db, ship, [parcel('Q', 'MARK')], delta(2));
    expect(await column(db, ship, 'phone')).toEqual([null, null]);
    await expectForgotten(db);
  });

  const owners = fc.array(fc.constantFrom(subject.id, 'C2', null), { minLength: 2, maxLength: 5 });
  test('loses just the rows of the subject’s days, wherever among the loads the erasure comes', {
    timeout: 120_000 * effort,
  }, async () => {
    const property = fc.asyncProperty(
      owners,
      fc.nat(11),
      fc.constantFrom('anonymise', 'delete'),
      async (named, place, action) => {
        const db = await open();
        await applyTable(db, order);
        const ownerOn = (index) => named.slice(0, index + 1).findLast(Boolean) ?? named.find(Boolean);
        const mark = (index) => `${ownerOn(index) === subject.id ? 'MARK' : 'Elm'} ${index}`;
        const steps = named.flatMap((owner, index) => [
          () => historise(db, order, [sale(owner, mark(index))], delta(index + 1)),
          () => historise(db, ship, [parcel(`P${index}`, mark(index))], delta(index + 1)),
        ]);
        for (const step of steps.toSpliced(place, 0, () =>
          erase(db, customer, subject, { tables: { order: { action } } }),
        ))
          await step();

        await expectForgotten(db);
        const kept = named.map((_, index) => (ownerOn(index) === subject.id ? null : mark(index)));
        expect(await column(db, ship, 'phone')).toEqual(kept);
        for (const [index, address] of kept.entries())
          if (address)
            expect(await column(db, order, 'address', { on: day(index + 1).businessDate })).toEqual([
              address,
            ]);
      },
    );
    await fc.assert(property, {
      seed,
      numRuns: effort * (adapter === 'memory' ? 60 : 2),
      endOnFailure: adapter !== 'memory',
    });
  });
});
