import { randomBytes } from 'node:crypto';
import { connect, defineTable } from '@red/core';
import { applyTable, dropColumn, dropTable, historise } from '@red/historisation';
import { checkSecurity, explainAccess, grant, listGrants, readAs } from '@red/security-views';
import { expect, test } from 'vitest';
import { onEveryAdapter, onServer } from '../../../test/support/adapters.js';
import { customer, customerWith, ids, loadCustomers, north, south } from './support/customers.js';
import { openSite } from './support/site.js';

const inNorth = { role: 'north', table: customer, rows: { region: ['North'] }, reveal: ['balance'] };
const order = defineTable({
  name: 'order',
  key: ['id'],
  columns: { id: 'integer', customer_id: { type: 'text', references: 'customer' } },
  rowsBy: ['customer_id.region'],
});
const renamed = customerWith(
  {
    region: undefined,
    balance: undefined,
    area: { type: 'text', renamedFrom: 'region' },
    credit: { type: 'numeric', sensitive: true, renamedFrom: 'balance' },
  },
  { rowsBy: ['area'] },
);

onEveryAdapter('grants when a table changes', (open) => {
  test('follow a rename, and do not pass to a new column of the old name', async () => {
    const db = await open();
    await loadCustomers(db);
    await grant(db, inNorth);
    await applyTable(db, renamed);
    expect(await explainAccess(db, 'north')).toMatchObject([
      { rows: { area: ['North'] }, columns: { credit: 'clear' } },
    ]);

    const reused = customerWith(
      { area: 'text', credit: { type: 'numeric', sensitive: true } },
      { rowsBy: ['area', 'region'] },
    );
    await historise(db, reused, [
      { ...north, area: 'North', region: 'South', credit: '1' },
      { ...south, area: 'South', region: 'North', credit: '2' },
    ]);
    expect(await readAs(db, 'north', reused)).toMatchObject([{ id: 'C1', credit: '1', balance: null }]);
  });

  test('give nothing once their column has left rowsBy, or the parent', async () => {
    const db = await open();
    await loadCustomers(db);
    await historise(db, order, [{ id: 1, customer_id: 'C1' }]);
    await grant(db, inNorth);
    await grant(db, { role: 'north', table: order, rows: { 'customer_id.region': ['North'] } });
    await applyTable(db, customerWith({}, { rowsBy: [] }));
    expect([await readAs(db, 'north', customer), ids(await readAs(db, 'north', order))]).toEqual([[], [1]]);

    await dropColumn(db, 'customer', 'region');
    expect(await readAs(db, 'north', order)).toEqual([]);
    await historise(db, customerWith({}, { revision: 2 }), [north]);
    expect([await readAs(db, 'north', customer), await readAs(db, 'north', order)]).toEqual([[], []]);
    expect((await checkSecurity(db)).findings.map(({ code }) => code)).toEqual([
      'GRANT_LAPSED',
      'GRANT_LAPSED',
    ]);
  });

  test('do not show a column that has since been hidden', async () => {
    const db = await open();
    await loadCustomers(db);
    await grant(db, inNorth);
    await applyTable(
      db,
      customerWith({ balance: { type: 'numeric', hidden: true }, region: { type: 'text', hidden: true } }),
    );
    expect(await readAs(db, 'north', customer)).toMatchObject([{ id: 'C1', region: null, balance: null }]);
  });

  test('end with their table, whose children then hide its keys', async () => {
    const db = await open();
    await loadCustomers(db);
    await historise(db, order, [{ id: 1, customer_id: 'C1' }]);
    await grant(db, inNorth);
    await grant(db, { role: 'north', table: order });
    await dropTable(db, 'customer');
    expect(await readAs(db, 'north', order)).toEqual([{ id: 1, customer_id: null }]);
    await loadCustomers(db);
    expect(await readAs(db, 'north', customer)).toEqual([]);
    expect(await listGrants(db)).toMatchObject([{ table: 'order' }]);
  });

  test('leave room for keys longer than an index entry, also after a key is widened', async () => {
    const db = await open();
    const long = randomBytes(9000).toString('base64');
    const table = (name, key, type) => defineTable({ name, key, columns: { a: type, b: 'text' } });
    for (const [name, key] of [
      ['single', ['a']],
      ['composite', ['a', 'b']],
    ]) {
      await historise(db, table(name, key, 'integer'), [{ a: 1, b: long }]);
      await grant(db, { role: 'r', table: name });
      await historise(db, table(name, key, 'text'), [{ a: long, b: long }], { mode: 'delta' });
      expect(await readAs(db, 'r', table(name, key, 'text'), { where: { a: long } })).toEqual([
        { a: long, b: long },
      ]);
    }
  });
});

onServer('PSV under a loader that knows nothing of it', () => {
  test('follows new, reclassified, renamed, widened and dropped columns', async () => {
    const { db, owner, prefix, role } = await openSite();
    const reader = await role('north');
    await loadCustomers(db);
    await historise(db, order, [
      { id: 1, customer_id: 'C1' },
      { id: 2, customer_id: 'C2' },
    ]);
    await grant(db, { ...inNorth, role: reader.name });
    await grant(db, { role: reader.name, table: order, rows: { 'customer_id.region': ['North'] } });
    await reader.query('create temp view mine as select id from customer');
    const loader = await connect(owner.client, { prefix });
    const seen = (view = 'customer') =>
      reader.query(`select to_jsonb(c) - 'bsk' - 'bdomain' as row from "${view}" c`);
    const row = { id: 'C1', region: 'North', code: '12', balance: 10.5, phone: null };

    await historise(loader, customer, [{ ...north, extra: 'x' }], { mode: 'delta', unknownColumns: 'add' });
    expect(await seen()).toEqual([{ row: { ...row, extra: null } }]);
    const extra = { type: 'text', personal: false, sensitive: false } as const;
    await applyTable(loader, customerWith({ id: { type: 'text', personal: true }, extra }));
    expect(await seen()).toEqual([{ row: { ...row, id: null, extra: 'x' } }]);
    expect(await seen('order')).toEqual([{ row: { id: 1, customer_id: null } }]);
    expect(await reader.query('select * from mine')).toEqual([{ id: null }]);

    await expect(dropColumn(loader, 'customer', 'extra')).rejects.toMatchObject({ code: 'CHANGE_BLOCKED' });
    await reader.query('drop view mine');
    await dropColumn(loader, 'customer', 'extra');
    await applyTable(loader, renamed);
    await applyTable(
      loader,
      customerWith(
        {
          id: { type: 'text', personal: false },
          region: undefined,
          balance: undefined,
          area: 'text',
          credit: { type: 'text', sensitive: true },
        },
        { rowsBy: ['area'] },
      ),
    );
    expect(await seen()).toEqual([
      { row: { id: 'C1', area: 'North', code: '12', credit: '10.50', phone: null } },
    ]);
    expect(await seen('order')).toEqual([{ row: { id: 1, customer_id: 'C1' } }]);
    expect((await checkSecurity(db)).findings).toEqual([]);

    await dropTable(loader, 'customer');
    await expect(seen()).rejects.toMatchObject({ code: '42P01' });
    expect(await seen('order')).toEqual([]);
  });
});
