import { defineTable } from '@red/core';
import { defineErasure, erase, liftRestriction, restrict } from '@red/gdpr';
import { applyTable, fuse, historise, read, reverse } from '@red/historisation';
import { grant, readAs } from '@red/security-views';
import { expect, test } from 'vitest';
import { onEveryAdapter, onServer, uniquePrefix } from '../../../test/support/adapters.js';
import {
  analyse,
  anonymous,
  customer,
  customers,
  day,
  delta,
  expectForgotten,
  order,
  personal,
  sale,
  ship,
  shipment,
  subject,
  theirs,
  to,
  withCustomers,
} from './shop.js';

const other = sale('C2', 'Elm Street', 'O2');
const columns = { id: 'text', customer_id: 'text', address: personal, total: 'integer' } as const;
const unlinkedOrder = defineTable({ name: 'order', key: ['id'], columns });
const scan = defineTable({
  name: 'scan',
  key: ['id'],
  columns: { id: 'text', ship: to('ship'), by: personal },
});

async function readerOf(db, tables) {
  const role = uniquePrefix();
  for (const table of tables) {
    await applyTable(db, table);
    await grant(db, { role, table });
  }
  return async () => {
    const ids = [];
    for (const table of tables) ids.push(...(await readAs(db, role, table)).map(({ id }) => id));
    return ids;
  };
}

onEveryAdapter('stored rows that turn out to be an erased subject’s', (open) => {
  test('are erased by the load that shows it, at any depth, with their rejects', async () => {
    const db = await withCustomers(open);
    await erase(db, customer, subject);
    await historise(db, scan, [{ id: 'S', ship: 'P', by: 'MARK' }], day(1));
    await historise(db, ship, [shipment, { ...shipment, id: null }], delta(1));
    await historise(db, order, [sale(null, 'MARK lane')], day(1));
    await analyse(db);
    await historise(db, order, [theirs], day(2));
    expect(await read(db, scan)).toEqual([{ id: 'S', ship: 'P', by: null }]);
    await expectForgotten(db);
  });

  test('are erased by the reference that shows it, with rejects, superseded records and the tables below', async () => {
    const db = await withCustomers(open);
    const records = [theirs, other, { ...theirs, id: 'O2', seq: 1 }, { ...theirs, id: 'O3', total: 'x' }];
    await historise(
      db,
      unlinkedOrder,
      records.map((row) => ({ seq: 2, ...row })),
      { ...delta(1), sequenceColumn: 'seq' },
    );
    await historise(db, ship, [shipment], day(1));
    await analyse(db);
    await erase(db, customer, subject);
    await applyTable(db, order);
    expect(await read(db, order)).toEqual([anonymous, other]);
    await expectForgotten(db);
  });

  test('lose a column that is declared personal later, and follow the rule of their own table', async () => {
    const db = await withCustomers(open);
    const plain = { ...columns, customer_id: to('customer'), address: 'text' } as const;
    const staff = (boss) =>
      defineTable({ name: 'staff', key: ['id'], columns: { id: 'text', boss, name: personal } });
    await historise(db, defineTable({ name: 'order', key: ['id'], columns: plain }), [theirs], day(1));
    await historise(db, staff('text'), [{ id: 'E', boss: subject.id, name: 'Eve' }], day(1));
    await defineErasure(db, staff('text'), { action: 'detach' });
    await erase(db, customer, subject);
    await applyTable(db, order);
    await applyTable(db, staff(to('customer')));
    expect(await read(db, staff(to('customer')))).toEqual([{ id: 'E', boss: null, name: 'Eve' }]);
    await expectForgotten(db);
  });

  test('cannot come from a fusion', async () => {
    const db = await withCustomers(open);
    await erase(db, customer, subject);
    await expect(
      fuse(db, customer, { keys: [{ id: 'C2' }], into: subject, reason: 'same' }),
    ).rejects.toMatchObject({ code: 'INVALID_FUSION' });
  });
});

onEveryAdapter('rows that come to be a restricted subject’s', (open) => {
  test('are hidden by the load, reference or fusion that shows it', async () => {
    const db = await withCustomers(open);
    const seen = await readerOf(db, [customer, unlinkedOrder, ship]);
    await restrict(db, customer, [subject, { id: 'C9' }]);
    await historise(db, customer, [{ ...customers(1)[1], id: 'C9' }], delta(1));
    await historise(db, unlinkedOrder, [theirs, other], day(1));
    await historise(db, ship, [shipment, { ...shipment, id: 'Q', sale: 'O3' }], day(1));
    await applyTable(db, order);
    expect(await seen()).toEqual(['C2', 'O2', 'Q']);
    await historise(db, order, [{ ...theirs, id: 'O3' }], delta(2));
    expect(await seen()).toEqual(['C2', 'O2']);

    const fusion = await fuse(db, customer, { keys: [{ id: 'C2' }], into: subject, reason: 'same' });
    expect(await seen()).toEqual([]);
    await reverse(db, fusion.id);
    await liftRestriction(db, customer, subject);
    expect(await seen()).toEqual(['C2', 'MARK-id', 'O1', 'O2', 'O3', 'P', 'Q']);
  });

  test('are shown again once anonymised, unless a hold keeps them as they were', async () => {
    const db = await withCustomers(open);
    const seen = await readerOf(db, [order, ship]);
    await historise(db, order, [theirs], day(1));
    await historise(db, ship, [shipment], day(1));
    await restrict(db, customer, subject);
    await erase(db, customer, subject, { tables: { ship: { holdUntil: '2999-01-01' } } });
    expect(await seen()).toEqual(['O1']);
  });
});

onServer('loads that run side by side', (open) => {
  test('hide and erase a chain of which each brings one link', async () => {
    const db = await withCustomers(open);
    const seen = await readerOf(db, [order, ship, scan]);
    await restrict(db, customer, { id: 'C2' });
    await erase(db, customer, subject);
    await historise(db, ship, [shipment, { id: 'Q', sale: 'O2', phone: null }], day(1));
    await Promise.all([
      historise(db, order, [theirs, other], day(1)),
      historise(
        db,
        scan,
        [
          { id: 'S', ship: 'P', by: 'MARK' },
          { id: 'T', ship: 'Q', by: null },
        ],
        day(1),
      ),
    ]);
    expect(await seen()).toEqual(['O1', 'P', 'S']);
    await expectForgotten(db);
  });
});
