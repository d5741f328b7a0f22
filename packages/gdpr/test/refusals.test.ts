import { inMemory } from '@red/core';
import { applyLedger, defineErasure, erase, exportLedger, releaseHolds, restrict } from '@red/gdpr';
import { applyTable, read } from '@red/historisation';
import { findRuns, runLog } from '@red/registry';
import { expect, test } from 'vitest';
import { onEveryAdapter } from '../../../test/support/adapters.js';
import { customer, order, subject, withCustomers } from './shop.js';

test.each([
  ['an empty key', (db) => erase(db, customer, { id: ' ' }), 'INVALID_VALUE'],
  [
    "to detach the subject's own row",
    (db) => erase(db, customer, subject, { tables: { customer: { action: 'detach' } } }),
    'INVALID_OPTIONS',
  ],
  [
    'a replacement for a key',
    (db) => defineErasure(db, customer, { replace: { id: 'x' } }),
    'INVALID_OPTIONS',
  ],
  [
    'a replacement for a reference',
    (db) => applyTable(db, order).then(() => defineErasure(db, order, { replace: { customer_id: 'x' } })),
    'INVALID_OPTIONS',
  ],
  [
    'a rule for a table that is not stored',
    (db) => defineErasure(db, order, { action: 'delete' }),
    'TABLE_NOT_FOUND',
  ],
  [
    'a restriction in a table that is not stored',
    (db) => restrict(db, order, { id: 'O1' }),
    'TABLE_NOT_FOUND',
  ],
  ['the release of an unknown erasure', (db) => releaseHolds(db, crypto.randomUUID()), 'ERASURE_NOT_FOUND'],
])('%s is refused, and erases nothing', async (_, call, code) => {
  const db = await withCustomers(inMemory);
  await expect(call(db)).rejects.toMatchObject({ code });
  expect(await read(db, customer)).toHaveLength(2);
});

onEveryAdapter('a ledger', (open) => {
  test('is refused by a warehouse that has erased under another secret', async () => {
    const other = await withCustomers(inMemory);
    await erase(other, customer, subject);
    const db = await withCustomers(open);
    await erase(db, customer, { id: 'C2' });
    await expect(applyLedger(db, await exportLedger(other))).rejects.toMatchObject({
      code: 'LEDGER_MISMATCH',
    });
    expect(await read(db, customer)).toMatchObject([subject]);
  });
});

test('a rule with replacements anonymises, and the log records a rule that replaces less', async () => {
  const db = await withCustomers(inMemory);
  await defineErasure(db, customer, { replace: { note: 'gone', born: null } });
  await defineErasure(db, customer, { replace: { note: 'gone' } });
  const [{ id: run }] = await findRuns(db, { kind: 'protection change' });
  expect(await runLog(db, { run })).toContainEqual(
    expect.objectContaining({ message: '"customer" has lost the erasure of column "born".' }),
  );
  await erase(db, customer, subject);
  expect((await read(db, customer))[1]).toMatchObject({ email: null, note: 'gone' });
});
