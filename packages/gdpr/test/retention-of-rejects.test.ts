import { defineTable, inMemory } from '@red/core';
import { applyRetention, erase, releaseHolds, setRetention } from '@red/gdpr';
import { historise, rejects, versions } from '@red/historisation';
import { expect, test } from 'vitest';
import { onEveryAdapter } from '../../../test/support/adapters.js';
import { customer, delta, expectForgotten, order, subject, theirs, withCustomers } from './shop.js';

const ago = (days) => new Date(Date.now() - days * 86_400_000).toISOString();
const itemWith = (settings) =>
  defineTable({ name: 'item', key: ['id'], columns: { id: 'text', size: 'integer' }, ...settings });
const rejectedIds = async (db, table) => (await rejects(db, table)).map(({ fields }) => fields.id);

onEveryAdapter('retention', (open) => {
  test('spares the rejects that name a subject under a legal hold, until that ends', async () => {
    const db = await withCustomers(open);
    const records = [
      { ...theirs, total: 'x' },
      { id: 'O2', customer_id: null, address: null, total: 'x' },
    ];
    await historise(db, order, records, delta(1));
    const { id } = await erase(db, customer, subject, { tables: { order: { holdUntil: '2999-01-01' } } });
    await setRetention(db, { table: order, historyDays: 0 });
    await applyRetention(db);
    expect(await rejectedIds(db, order)).toEqual(['O1']);
    await releaseHolds(db, id);
    await expectForgotten(db);
  });

  test('counts from this moment, and not from midnight, in a table of timestamps', async () => {
    const db = await open();
    const table = itemWith({ businessTime: 'timestamp' });
    for (const [size, days] of [3, 1.01, 0.99].entries())
      await historise(db, table, [{ id: '1', size }], { businessDate: ago(days) });
    await setRetention(db, { table, historyDays: 1 });
    await applyRetention(db);
    expect((await versions(db, table, { id: '1' })).map(({ row }) => row.size)).toEqual([1, 2]);
  });
});

test('retention removes the reject of a row whose own validity has expired, and keeps one whose end it cannot read', async () => {
  const db = inMemory();
  const table = itemWith({ validity: { from: 'from', to: 'to', end: 'exclusive' } });
  const ends = { expired: '2020-02-01', open: null, unreadable: 'soon' };
  const records = Object.entries(ends).map(([id, to]) => ({ id, size: 'x', from: '2020-01-01', to }));
  await historise(db, table, records, { force: true });
  await setRetention(db, { table, historyDays: 30 });
  await applyRetention(db);
  expect(await rejectedIds(db, table)).toEqual(['open', 'unreadable']);
});

test('a dry run of retention counts the staging and the rejects without a key that are due, and keeps them', async () => {
  const db = inMemory();
  const table = itemWith({ stagingDays: 0 });
  await historise(
    db,
    table,
    [
      { id: '', size: 1 },
      { id: '2', size: 2 },
    ],
    delta(1),
  );
  await setRetention(db, { table, historyDays: 0 });
  const dryRun = async () => (await applyRetention(db, { dryRun: true })).tables.item;
  await expect.poll(dryRun).toMatchObject({ staged: 2, rejects: 1 });
  expect(await rejectedIds(db, table)).toEqual(['']);
  expect((await applyRetention(db)).tables.item).toMatchObject({ staged: 2, rejects: 1 });
  expect(await rejectedIds(db, table)).toEqual([]);
});
