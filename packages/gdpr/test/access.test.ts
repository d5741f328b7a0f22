import { defineTable } from '@red/core';
import { erase, exportSubject, inventory, liftRestriction, restrict, setRetention } from '@red/gdpr';
import { fuse, historise } from '@red/historisation';
import { grant, readAs } from '@red/security-views';
import { expect, test } from 'vitest';
import { onEveryAdapter, uniquePrefix } from '../../../test/support/adapters.js';
import { customer, customers, day, loadDay, order, orders, subject } from './shop.js';

onEveryAdapter('access', (open) => {
  test('exports a person with history, references and fused keys, and nothing of anybody else', async () => {
    const db = await open();
    await loadDay(db, 1);
    await loadDay(db, 2);
    await historise(db, customer, [{ ...customers(2)[0], id: 'MARK-web' }], { ...day(2), mode: 'delta' });
    await fuse(db, customer, { keys: [{ id: 'MARK-web' }], into: subject, reason: 'same' });
    const changed = [
      { ...orders(3)[1], id: 'O1' },
      { ...orders(3)[0], id: 'O9', total: 'x' },
    ];
    await historise(db, order, changed, { ...day(3), mode: 'delta' });

    const found = await exportSubject(db, customer, subject);
    expect(found.keys).toEqual([subject, { id: 'MARK-web' }]);
    expect(found.tables.customer.versions).toHaveLength(4);
    expect(found.tables.customer.staged).toHaveLength(3);
    expect(found.tables.order.rejects).toMatchObject([{ fields: { id: 'O9' } }]);
    expect(JSON.stringify(found)).toContain('MARK-street 1');
    expect(JSON.stringify(found)).not.toMatch(/C2|Elm/);
    expect(await exportSubject(db, customer, subject, { format: 'csv' })).toMatch(
      /^visit,version,\d+,2026-03-01,.*,device,MARK-phone 1\r$/m,
    );

    await erase(db, customer, subject);
    expect(JSON.stringify((await exportSubject(db, customer, subject)).tables)).not.toContain('MARK');
  });

  test('keeps text that looks like a formula as text in the CSV', async () => {
    const db = await open();
    const table = defineTable({
      name: 'person',
      key: ['id'],
      columns: { id: 'text', name: 'text', owed: 'numeric' },
    });
    await historise(db, table, [{ id: '1', name: '=1+1', owed: '-2.5' }]);
    const text = await exportSubject(db, table, { id: '1' }, { format: 'csv' });
    expect(text).toContain(",name,'=1+1\r\n");
    expect(text).toContain(',owed,-2.5\r\n');
  });

  test('hides a restricted subject and its rows from readers until that is lifted', async () => {
    const db = await open();
    await loadDay(db, 1);
    const role = uniquePrefix();
    for (const table of [customer, order]) await grant(db, { role, table });
    const seen = async () =>
      [...(await readAs(db, role, customer)), ...(await readAs(db, role, order))].map(({ id }) => id);

    expect(await restrict(db, customer, subject)).toBe(1);
    await loadDay(db, 2);
    expect(await seen()).toEqual(['C2', 'O2']);
    await liftRestriction(db, customer, subject);
    expect(await seen()).toEqual(['C2', 'MARK-id', 'O1', 'O2']);
  });

  test('lists each personal column with its places and its days', async () => {
    const db = await open();
    await loadDay(db, 1);
    await setRetention(db, { table: order, historyDays: 90 });
    expect(await inventory(db)).toMatchObject([
      { table: 'customer', column: 'email', historyDays: undefined, stagingDays: 10 },
      {
        table: 'order',
        column: 'address',
        historyDays: 90,
        refersTo: ['customer'],
        storedIn: expect.arrayContaining([expect.stringMatching(/psa\.order_err$/)]),
      },
      { table: 'visit', column: 'device' },
    ]);
  });
});
