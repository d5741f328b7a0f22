import { sql } from '@red/core';
import { applyTable, historise, read, storedTables } from '@red/historisation';
import { grant, readAs } from '@red/security-views';
import { expect, test } from 'vitest';
import { citusUrl, onEveryAdapter, onSqlAdapters } from '../../../test/support/adapters.js';
import { customerWith, hidden, loadCustomers, north } from './support/customers.js';

const [single, spread] = [false, true].map((distributed) => customerWith({}, { distributed }));

onEveryAdapter('a distributed table', (open, adapter) => {
  if (adapter === 'server' && !citusUrl) {
    test('is refused without Citus, and the stored one stays as it was', async () => {
      const db = await open();
      await loadCustomers(db, single);
      await expect(loadCustomers(db, spread)).rejects.toMatchObject({
        code: 'EXTENSION_MISSING',
        message: expect.stringContaining('needs Citus'),
      });
      expect(await storedTables(db)).toMatchObject([{ version: 1, distributed: false }]);
    });
    return;
  }

  test('keeps its history and grants, and stays distributed under a definition that lacks the setting', async () => {
    const db = await open();
    await loadCustomers(db, single);
    await grant(db, { role: 'north', table: single, rows: { region: ['North'] } });
    await applyTable(db, spread);
    await historise(db, single, [{ ...north, code: '13' }], { mode: 'delta', businessDate: '2026-03-02' });
    expect(await storedTables(db)).toMatchObject([{ version: 2, distributed: true }]);
    expect((await read(db, spread, { on: '2026-03-01' })).map(({ code }) => code)).toEqual([
      '12',
      'abc',
      '3',
    ]);
    expect(await readAs(db, 'north', spread)).toEqual([hidden({ ...north, code: '13' })]);
  });
});

onSqlAdapters('the secured views of a distributed table', (open, adapter) => {
  test.skipIf(adapter === 'server' && !citusUrl)('show what those of any table do', async () => {
    const db = await open();
    const [{ role }] = await db.query(sql`select current_user as role`);
    await loadCustomers(db, single);
    await historise(db, single, [{ ...north, code: null }], { mode: 'delta', businessDate: '2026-03-02' });
    await grant(db, { role, table: single, rows: { region: ['North'] }, mask: { phone: 'hash' } });
    const views = ['customer', 'customer_ta', 'customer_dr'].map((name) => db.name('psv', name));
    const seen = () => Promise.all(views.map((view) => db.query(sql`select * from ${view} v order by v`)));
    const before = await seen();
    expect(before.map((rows) => rows.length)).toEqual([1, 2, 3]);
    await applyTable(db, spread);
    expect(await seen()).toEqual(before);
  });
});
