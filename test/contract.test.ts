import { csv } from '@red/connectors';
import { defineTable } from '@red/core';
import { correct, historise, read, reverse } from '@red/historisation';
import { expect, test } from 'vitest';
import { onEveryAdapter, scratchFile } from './support/adapters.js';

const customer = defineTable({
  name: 'customer',
  key: ['id'],
  columns: {
    id: 'text',
    region: 'text',
    balance: { type: 'numeric', sensitive: true },
    email: { type: 'text', from: ['E-Mail', 'mail'], personal: true },
  },
  rowsBy: ['region'],
});

onEveryAdapter('the contract', (open) => {
  test('loads a file and a delete marker, reads the past, corrects and reverses', async () => {
    const db = await open();
    const path = scratchFile('customers.csv', 'id,region,balance,E-Mail\nC7,North,1.10,c7@example.org\n');
    const row = { id: 'C7', region: 'North', balance: '1.10', email: 'c7@example.org' };

    const run = await historise(db, customer, csv(path), { businessDate: '2026-03-01' });
    expect(run).toMatchObject({
      id: expect.any(Number),
      group: expect.any(Number),
      knownAt: expect.any(String),
    });
    expect(run.counts).toEqual({
      read: 1,
      added: 1,
      changed: 0,
      unchanged: 0,
      deleted: 0,
      duplicate: 0,
      rejected: 0,
      suppressed: 0,
    });

    await historise(db, customer, [{ id: 'C7', op: 'D' }], {
      mode: 'delta',
      businessDate: '2026-03-02',
      deleted: { column: 'op', value: 'D' },
    });
    expect(await read(db, customer, { on: '2026-03-02' })).toEqual([]);

    await correct(db, customer, { row, from: '2026-02-03', to: '2026-02-10', reason: 'wrong balance' });
    await reverse(db, run.id);
    expect(await read(db, customer, { on: '2026-02-09' })).toEqual([row]);
    expect(await read(db, customer, { on: '2026-03-01' })).toEqual([]);
    expect(await read(db, customer, { on: '2026-03-01', knownAt: run.knownAt })).toEqual([row]);
  });
});
