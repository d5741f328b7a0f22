import { defineTable, inMemory } from '@red/core';
import { applyRetention, erase, setRetention } from '@red/gdpr';
import { historise, read, rejects, verify } from '@red/historisation';
import { expect, test } from 'vitest';
import { onEveryAdapter } from '../../../test/support/adapters.js';
import { customer, delta, expectForgotten, personal, subject, theirs, to, withCustomers } from './shop.js';

const order = defineTable({
  name: 'order',
  key: ['id'],
  columns: {
    id: 'text',
    customer_id: to('customer'),
    address: personal,
    total: { type: 'integer', onInvalid: 'null' },
  },
  checks: { one_address: { unique: 'address' }, small: { sum: 'total', max: 100 } },
});
const records = [
  { ...theirs, total: 'MARK-total' },
  { id: 'O2', customer_id: 'C2', address: 'Elm Street', total: 'many' },
];

onEveryAdapter('a flagged record', (open) => {
  test('is erased with its person, and is not kept when it comes again', async () => {
    const db = await withCustomers(open);
    await historise(db, order, records, delta(1));
    await erase(db, customer, subject);
    await historise(db, order, records, delta(2));
    expect((await rejects(db, order)).map(({ fields }) => fields.id)).toEqual(['O2', 'O2']);
    await expectForgotten(db);
  });
});

test('retention removes a flagged record, and leaves its row', async () => {
  const db = inMemory();
  await historise(db, order, records, delta(1));
  await setRetention(db, { table: order, historyDays: 0 });
  await applyRetention(db);
  expect([await rejects(db, order), (await read(db, order)).length]).toEqual([[], 2]);
  expect((await verify(db)).problems).toEqual([]);
});

test('a total no longer counts the rows that an erasure has deleted', async () => {
  const db = await withCustomers(async () => inMemory());
  const asDelta = (day) => ({ ...delta(day), force: false });
  await historise(db, order, [{ ...theirs, total: 90 }], asDelta(1));
  await erase(db, customer, subject, { tables: { order: { action: 'delete' } } });
  expect((await historise(db, order, [{ ...records[1], total: 90 }], asDelta(2))).counts.added).toBe(1);
});
