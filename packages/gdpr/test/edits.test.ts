import { erase, exportSubject, liftErasure, restrict } from '@red/gdpr';
import { historise, provenance, put, read, remove, reverse, update, versions } from '@red/historisation';
import { getRun } from '@red/registry';
import { grant, readAs } from '@red/security-views';
import { expect, test } from 'vitest';
import { onEveryAdapter } from '../../../test/support/adapters.js';
import { failure } from '../../historisation/test/support/deliveries.js';
import {
  customer,
  customers,
  day,
  delta,
  expectForgotten,
  expectStored,
  order,
  sale,
  ship,
  shipment,
  subject,
  theirs,
  visit,
  withCustomers,
} from './shop.js';

const from = (n) => ({ from: day(n).businessDate });
const o1 = { id: 'O1' };

onEveryAdapter('edits and partial deltas', (openEmpty) => {
  const open = () => withCustomers(openEmpty);

  test.each(['anonymise', 'delete'])('are exported and erased with their person: %s', async (action) => {
    const db = await open();
    await put(db, order, theirs, { ...from(1), user: subject.id });
    await update(db, order, o1, { set: { address: 'MARK lane' }, ...from(2), reason: 'MARK moved' });
    await historise(db, order, [{ ...o1, address: 'MARK road' }], { ...delta(1), partial: true });
    const undone = await update(db, customer, subject, { set: { email: 'MARK@new' }, ...from(2) });
    await reverse(db, undone.id);
    const { tables } = await exportSubject(db, customer, subject);
    expect(tables.order.statements.map(({ row }) => row)).toEqual([
      theirs,
      { ...o1, address: 'MARK lane' },
      { ...o1, address: 'MARK road' },
    ]);

    await expectStored(db, 'psa.order_st');
    await erase(db, customer, subject, { tables: { order: { action } } });
    await expectForgotten(db);
    expect(await read(db, order)).toEqual(action === 'delete' ? [] : [sale(null, null)]);
  });

  test('cannot bring an erased person back', async () => {
    const db = await open();
    await historise(db, order, [theirs], day(1));
    await put(db, order, sale('C2', 'Elm', 'O2'), from(1));
    await erase(db, customer, subject);
    const attempts = [
      () => put(db, customer, customers(2)[0]),
      () => update(db, customer, subject, { set: { email: 'MARK@new' } }),
      () => update(db, order, o1, { set: { address: 'MARK lane' } }),
      () => update(db, order, { id: 'O2' }, { set: { customer_id: subject.id } }),
      () => put(db, order, { ...theirs, id: 'O3' }),
      () => put(db, visit, { customer_id: subject.id, number: 1, device: null, pages: 1 }),
      () => put(db, ship, shipment),
    ];
    for (const attempt of attempts)
      expect(await failure(attempt())).toMatchObject({
        code: 'EDIT_INEFFECTIVE',
        details: { cause: 'erased' },
      });
    await historise(db, order, [{ ...o1, address: 'MARK road', total: 5 }], { ...delta(2), partial: true });

    const allowed = await update(db, order, o1, { set: { total: 7 }, ...from(3), reason: 'MARK asked' });
    const other = await update(
      db,
      order,
      { id: 'O2' },
      { set: { total: 8 }, user: subject.id, reason: `for ${subject.id}` },
    );
    await expectForgotten(db);
    expect((await versions(db, order, o1)).map(({ row }) => row.total)).toEqual([1, 5, 7]);
    expect((await provenance(db, order, allowed.id)).reason).toBeUndefined();
    expect((await getRun(db, other.id)).status).toBe('done');

    await remove(db, order, o1);
    await liftErasure(db, customer, subject);
    await put(db, customer, customers(2)[0]);
    expect(await read(db, customer, { where: subject })).toHaveLength(1);
  });

  test.each(['anonymise', 'delete'])(
    "that give a key to another person keep that one's rows: %s",
    async (action) => {
      const db = await open();
      await put(db, order, theirs, from(1));
      await update(db, order, o1, { set: { customer_id: 'C2', address: 'Elm' }, ...from(3) });
      const later = await update(db, order, o1, { set: { total: 9 }, ...from(4) });
      await erase(db, customer, subject, { tables: { order: { action } } });
      await expectForgotten(db);
      await reverse(db, later.id);
      await update(db, order, o1, { set: { address: 'Oak' }, ...from(5) });
      expect((await versions(db, order, o1)).map(({ row }) => row).slice(-2)).toEqual([
        sale('C2', 'Elm'),
        sale('C2', 'Oak'),
      ]);
    },
  );

  test("hide a row that they give to a restricted person, and that row's children", async () => {
    const db = await open();
    await put(db, order, sale('C2', 'Elm'), from(1));
    await put(db, ship, shipment, from(1));
    for (const table of [order, ship]) await grant(db, { role: 'clerk', table });
    await restrict(db, customer, subject);
    const seen = async () =>
      [...(await readAs(db, ['clerk'], order)), ...(await readAs(db, ['clerk'], ship))].map(({ id }) => id);
    await put(db, order, sale('C2', 'Elm', 'O2'));
    expect(await seen()).toEqual(['O1', 'O2', 'P']);
    await update(db, order, o1, { set: { customer_id: subject.id } });
    await put(db, ship, { ...shipment, id: 'Q' });
    expect(await seen()).toEqual(['O2']);
  });
});
