import { defineTable, inMemory, sql } from '@red/core';
import { dropTable, historise } from '@red/historisation';
import {
  defineTableGroup,
  explainAccess,
  grant,
  listGrants,
  listTableGroups,
  readAs,
  secureTable,
} from '@red/security-views';
import { expect, test } from 'vitest';
import { onEveryAdapter } from '../../../test/support/adapters.js';
import { customer, customerWith, ids, loadCustomers, north, south } from './support/customers.js';

const shop = defineTable({ name: 'shop', key: ['id'], columns: { id: 'text' } });

onEveryAdapter('a secured table', (open) => {
  test('has its views before any grant, and leaves its groups when it is dropped', async () => {
    const db = await open();
    await expect(secureTable(db, 'customer')).rejects.toMatchObject({ code: 'TABLE_NOT_FOUND' });
    await secureTable(db, customer);
    await loadCustomers(db);
    expect([await listGrants(db), await readAs(db, 'all', customer)]).toEqual([[], []]);
    if (db.kind !== 'memory') expect(await db.query(sql`table ${db.name('psv', 'customer')}`)).toEqual([]);

    await defineTableGroup(db, { name: 'sales', tables: [shop, customer] });
    await grant(db, { role: 'all', group: 'sales' });
    const reached = async () => (await explainAccess(db, 'all')).map(({ name }) => name);
    expect(await reached()).toEqual(['customer', 'shop']);
    await dropTable(db, customer);
    await loadCustomers(db);
    expect(await listTableGroups(db)).toEqual([{ name: 'sales', tables: ['shop'] }]);
    expect([await reached(), await readAs(db, 'all', customer)]).toEqual([['shop'], []]);
  });
});

test('a grant may list a Date, and no value that is not of the type of its column', async () => {
  const db = inMemory();
  const table = customerWith({ since: 'timestamp' }, { rowsBy: ['since'] });
  const since = '2026-01-02T10:00:00.000Z';
  await historise(db, table, [
    { ...north, since },
    { ...south, since: null },
  ]);
  for (const value of ['soon', ''])
    await expect(grant(db, { role: 'r', table, rows: { since: [value] } })).rejects.toMatchObject({
      code: 'INVALID_VALUE',
    });
  await grant(db, { role: 'r', table, rows: { since: [new Date(since)] } });
  expect(ids(await readAs(db, 'r', table))).toEqual(['C1']);
});

test('a grant is refused for a role whose name Postgres would cut, and for rows of a table without rowsBy', async () => {
  const db = inMemory();
  await expect(grant(db, { role: 'r'.repeat(64), table: shop })).rejects.toMatchObject({
    code: 'INVALID_OPTIONS',
  });
  await expect(grant(db, { role: 'r', table: shop, rows: { id: ['S1'] } })).rejects.toThrow(
    'filtered on nothing',
  );
});
