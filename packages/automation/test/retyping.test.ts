import { apply, defineWarehouse, plan } from '@red/automation';
import { csv } from '@red/connectors';
import { defineTable, sql } from '@red/core';
import { historise, retypeColumns } from '@red/historisation';
import { defineMart, readAs, refreshMarts } from '@red/security-views';
import { expect, test } from 'vitest';
import { onEveryAdapter, onServer } from '../../../test/support/adapters.js';

const open = { sensitive: false };
const saleWith = (types = {}) =>
  defineTable({
    name: 'sale',
    key: ['id'],
    columns: { id: 'text', shop: 'text', paid: 'text', amount: 'text', ...types },
    rowsBy: ['shop', 'paid'],
  });
const typed = { id: 'integer', shop: 'integer', paid: 'boolean', amount: 'numeric' };
const grantsOn = (table) => [
  { role: 'clerk', table, rows: { shop: ['7'], paid: ['true'] } },
  { role: 'member', table, rows: { shop: { attribute: 'shop' } } },
];
const sales = (shop) =>
  csv(Buffer.from(`id;shop;paid;amount\n1;7;true;1,5\n2;${shop};true;2\n3;7;false;3\n`));

onServer('a retyping by apply', (openDb) => {
  test('is planned first, and keeps marts, grants and staged records', async () => {
    const db = await openDb();
    const amounts = defineMart({
      name: 'amounts',
      sql: ({ psb }) => `select id, shop, amount from ${psb}.sale`,
      columns: { id: open, shop: open, amount: open },
      key: ['id'],
      rowsBy: ['shop'],
      materialised: true,
    });
    const warehouseOf = (table) =>
      defineWarehouse({
        tables: [table],
        marts: [amounts],
        grants: [...grantsOn(table), { role: 'clerk', mart: amounts, rows: { shop: ['7'] } }],
      });
    await apply(db, warehouseOf(saleWith()));
    await historise(db, saleWith(), sales(8));
    await refreshMarts(db);
    const staged = () => db.query(sql`select record from ${db.name('tsa', 'sale')} order by line`);
    const before = await staged();

    const table = saleWith(typed);
    expect(JSON.stringify(await plan(db, warehouseOf(table)))).toContain('retype \\"amount\\" to numeric');
    await apply(db, warehouseOf(table));
    expect(await readAs(db, 'clerk', table)).toEqual([{ id: 1, shop: 7, paid: true, amount: '1.5' }]);
    expect(await readAs(db, { roles: ['member'], attributes: { shop: 8 } }, table)).toMatchObject([
      { id: 2 },
    ]);
    expect(await readAs(db, 'clerk', amounts)).toMatchObject([{ amount: '1.5' }, { amount: '3' }]);
    expect(await staged()).toEqual(before);
  });
});

onEveryAdapter('a retyping', (openDb) => {
  test('is refused where a grant would show further rows', async () => {
    const db = await openDb();
    const table = saleWith();
    await apply(db, defineWarehouse({ tables: [table], grants: grantsOn(table) }));
    await historise(db, table, sales('+7'));
    await expect(retypeColumns(db, table, { shop: 'integer' })).rejects.toMatchObject({
      code: 'CHANGE_BLOCKED',
    });
    await retypeColumns(db, table, { paid: 'boolean' });
    expect(await readAs(db, 'clerk', saleWith({ paid: 'boolean' }))).toMatchObject([{ id: '1', paid: true }]);
  });
});
