import { inMemory, sql } from '@red/core';
import { dropColumn, reverse } from '@red/historisation';
import {
  applyMarts,
  defineMart,
  dropMart,
  grant,
  listGrants,
  martStatus,
  readAs,
  refreshMarts,
  securitySql,
} from '@red/security-views';
import { expect, test } from 'vitest';
import { onSqlAdapters } from '../../../test/support/adapters.js';
import { customer, customerWith, loadCustomers } from './support/customers.js';

const mart = (name, query, settings = {}) => defineMart({ name, sql: query, ...settings });

test('the name of a mart leaves room for that of its query', () => {
  for (const name of ['sales_sql', 'm'.repeat(60)])
    expect(() => mart(name, 'select 1 as a')).toThrow(
      expect.objectContaining({ code: 'INVALID_DEFINITION' }),
    );
});

test('a warehouse in memory has no marts to list or to read', async () => {
  const db = inMemory();
  expect([await martStatus(db), await readAs(db, 'r', mart('m', 'select 1 as a'))]).toEqual([[], []]);
});

onSqlAdapters('a mart', (open) => {
  test('is refused where it is wrong, or reads personal data through a computed column or another mart', async () => {
    const db = await open();
    const computed = {
      area: { type: 'text', sql: 'left(phone, 6)' },
      initial: { type: 'text', sql: 'left(id, 1)', personal: true },
    };
    await loadCustomers(db, customerWith({}, { computed }));
    const from = `${db.schema('psb')}.customer`;
    const subject = { table: customer, bsk: 'bsk' };
    await applyMarts(db, [
      mart('phones', `select bsk, phone from ${from}`, { columns: { phone: { personal: true } }, subject }),
    ]);

    for (const [marts, problem] of [
      [[mart('m', 'select')], 'gives no column'],
      [[mart('m', "select '1'::jsonb as a", { key: ['a'] })], '"a" is json, by which no row is found'],
      [
        [mart('m', 'select 1::bigint as bsk', { subject: { ...subject, table: 'nobody' } })],
        'table "nobody"',
      ],
      [[mart('m', `select area from ${from}`)], 'personal column "phone"'],
      [[mart('m', `select initial from ${from}`)], 'personal column "initial"'],
      [[mart('m', ({ apb }) => `select phone from ${apb}.phones`)], 'personal column "phone"'],
      [[mart('m', 'table nowhere'), mart('n', 'table nowhere')], 'and of "n"'],
    ])
      await expect(applyMarts(db, marts)).rejects.toMatchObject({
        code: 'INVALID_DEFINITION',
        message: expect.stringContaining(problem),
      });
    expect(await martStatus(db)).toMatchObject([{ name: 'phones' }]);
    await expect(dropMart(db, 'm')).rejects.toMatchObject({ code: 'MART_NOT_FOUND' });
    expect(await readAs(db, 'r', mart('m', 'select 1 as a'))).toEqual([]);
  });

  test('loses a column only with its own definition, and keeps its rows when an earlier refresh is purged', async () => {
    const db = await open();
    await loadCustomers(db);
    const stored = { materialised: true, subject: false };
    const all = mart('copy', ({ psb }) => `select * from ${psb}.customer`, stored);
    await applyMarts(db, [all]);
    const [first] = await refreshMarts(db);
    await expect(dropColumn(db, customer, 'code')).rejects.toMatchObject({
      code: 'CHANGE_BLOCKED',
      message: expect.stringContaining('would lose its column "code"'),
    });

    const slim = mart('copy', ({ psb }) => `select id from ${psb}.customer`, stored);
    await applyMarts(db, [slim]);
    await dropColumn(db, customer, 'code');
    await refreshMarts(db);
    await reverse(db, first.id, { purge: true });
    expect(await db.query(sql`table ${db.name('apb', 'copy')} order by 1`)).toEqual([
      { id: 'C1' },
      { id: 'C2' },
      { id: 'C3' },
    ]);

    await grant(db, { role: 'r', table: customer });
    const { warnings: _, ...given } = await grant(db, { role: 'r', table: slim });
    expect(await listGrants(db, { mart: slim })).toEqual([given]);
    expect(await securitySql(db)).toContain(`"${db.schema('apv')}"."copy"`);
  });
});
