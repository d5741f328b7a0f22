import {
  applyLedger,
  applyRetention,
  defineErasure,
  erase,
  exportLedger,
  exportSubject,
  releaseHolds,
  setRetention,
} from '@red/gdpr';
import { applyTable, historise, read, versions } from '@red/historisation';
import { expect, test } from 'vitest';
import { onEveryAdapter } from '../../../test/support/adapters.js';
import {
  customer,
  customers,
  day,
  expectForgotten,
  order,
  phone,
  ship,
  shipment,
  subject,
  theirs,
} from './shop.js';

const hold = { holdUntil: '2999-01-01' };

onEveryAdapter('a legal hold', (openEmpty) => {
  async function open() {
    const db = await openEmpty();
    await historise(db, customer, customers(1), day(1));
    await historise(db, order, [theirs], day(1));
    await historise(db, ship, [shipment], day(1));
    return db;
  }

  test('keeps rows below an anonymised table from retention, and in the export', async () => {
    const db = await open();
    await historise(db, ship, [{ ...shipment, phone: 'MARK-556' }], day(2));
    const { id } = await erase(db, customer, subject, { tables: { ship: hold } });
    await setRetention(db, { table: ship, historyDays: 0 });
    await applyRetention(db);
    expect(await versions(db, ship, { id: 'P' }, { knownAt: 'ever' })).toHaveLength(3);
    expect((await exportSubject(db, customer, subject)).tables.ship.versions).toHaveLength(3);
    await releaseHolds(db, id);
    await expectForgotten(db);
  });

  test('counts for a table that comes after the erasure', async () => {
    const db = await open();
    const { id } = await erase(db, customer, subject);
    await applyTable(db, phone);
    await defineErasure(db, phone, { action: 'delete', ...hold });
    await historise(db, phone, [{ no: 'MARK-555', owner: subject.id }], day(1));
    expect(await read(db, phone)).toEqual([{ no: 'MARK-555', owner: subject.id }]);
    await releaseHolds(db, id);
    expect(await read(db, phone)).toEqual([]);
    await expectForgotten(db);
  });

  test('that has ended stays ended, whether the backup or the ledger knows it', async () => {
    const first = await open();
    const { id } = await erase(first, customer, subject, { tables: { order: hold } });
    const holding = await exportLedger(first);
    await releaseHolds(first, id);
    await erase(first, customer, subject);
    const released = await exportLedger(first);

    const db = await open();
    await applyLedger(db, holding);
    expect(await read(db, order)).toEqual([theirs]);
    await applyLedger(db, released);
    await expectForgotten(db);
    await applyLedger(db, holding);
    await historise(db, order, [theirs], day(2));
    await expectForgotten(db);
  });
});
