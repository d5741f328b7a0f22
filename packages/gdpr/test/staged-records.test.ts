import { defineTable } from '@red/core';
import { applyRetention, erase, exportSubject } from '@red/gdpr';
import { historise, read } from '@red/historisation';
import { expect, test } from 'vitest';
import { onEveryAdapter } from '../../../test/support/adapters.js';
import {
  customer,
  day,
  delta,
  expectForgotten,
  marked,
  order,
  personal,
  phone,
  sale,
  subject,
  theirs,
  to,
  withCustomers,
} from './shop.js';

const other = sale('C2', 'Elm Street');

onEveryAdapter('a staged record that stored no row', (openEmpty) => {
  const open = () => withCustomers(openEmpty);
  const staged = async (db, key) =>
    (await exportSubject(db, customer, key)).tables.order.staged.map(({ record }) => record).join();

  test.each([0, 300])('is exported and erased if it was superseded, %i records later', async (gap) => {
    const db = await open();
    // With stage: 'all', each part of the delivery is written before the next is read.
    const filler = Array.from({ length: gap }, () => ({ ...sale(null, 'x'.repeat(4000), 'F'), seq: 1 }));
    const records = [{ ...theirs, seq: 1 }, ...filler, { ...other, seq: 2 }];
    await historise(db, order, records, { ...delta(1), sequenceColumn: 'seq', stage: 'all' });
    expect(await staged(db, subject)).toMatch(/^[^}]*MARK street[^}]*}$/);
    expect(await staged(db, { id: 'C2' })).toMatch(/^[^}]*Elm Street[^}]*}$/);

    expect((await erase(db, customer, subject)).tables.order.staged).toBe(1);
    expect(await read(db, order)).toContainEqual(other);
    await expectForgotten(db);
  });

  test('is erased if it is a delete marker, with the key that only it brought', async () => {
    const db = await open();
    await historise(db, order, [other], day(1));
    const transform = ({ row }) => ({ ...row, op: 'D' });
    await historise(db, order, [{ row: theirs }], { ...marked(2), transform });
    await historise(db, phone, [{ no: 'MARK-555', owner: subject.id, op: 'D' }], marked(2));
    await erase(db, customer, subject);
    expect(await read(db, order, { on: '2026-03-01' })).toEqual([other]);
    await expectForgotten(db);
  });

  test('is erased, and kept out, if only an untracked reference changed', async () => {
    const db = await open();
    const untracked = { tracked: false } as const;
    const table = defineTable({
      name: 'order',
      key: ['id'],
      columns: {
        id: 'text',
        customer_id: { ...to('customer'), ...untracked },
        address: { ...personal, ...untracked },
        total: 'integer',
      },
    });
    await historise(db, table, [other], day(1));
    await historise(db, table, [theirs], { ...day(2), stage: 'all' });
    await erase(db, customer, subject);
    await expectForgotten(db);
    await historise(db, table, [other], day(3));
    await historise(db, table, [theirs], { ...day(4), stage: 'all' });
    expect(await read(db, table)).toEqual([other]);
    await expectForgotten(db);
  });

  test.each(['an untracked column', 'an ignored field'])(
    'is kept out with %s once its unchanged row turns out to be an erased person’s',
    async (place) => {
      const db = await withCustomers(open);
      const untracked = place === 'an untracked column';
      const columns = {
        id: 'text',
        sale: to('order'),
        ...(untracked && { phone: { ...personal, tracked: false } }),
      };
      const table = defineTable({ name: 'ship', key: ['id'], columns, stagingDays: 0 });
      const options = (number) => ({ ...day(number), stage: 'all', unknownColumns: 'ignore' });
      const shipped = (phone) => [{ id: 'P', sale: 'O1', phone }];
      await historise(db, order, [sale('C2', null, 'O2')], day(1));
      await erase(db, customer, subject);
      await historise(db, table, shipped(untracked ? null : 'MARK-555'), options(1));
      await applyRetention(db);
      await historise(db, order, [sale('C2', null, 'O2'), theirs], day(2));
      await historise(db, table, shipped('MARK-555'), options(3));
      await expectForgotten(db);
    },
  );
});
