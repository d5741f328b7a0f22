import { defineTable, transact } from '@red/core';
import { historise, versions } from '@red/historisation';
import {
  checkSecurity,
  defineTableGroup,
  eraseFromMarts,
  explainAccess,
  grant,
  listGrants,
  listTableGroups,
  martInventory,
  readAs,
  removeTableGroup,
  restrictedKeys,
  revoke,
  setRestriction,
} from '@red/security-views';
import { securityLimits } from '@red/security-views/internal';
import { expect, test } from 'vitest';
import { onEveryAdapter } from '../../../test/support/adapters.js';
import {
  customer,
  customerWith,
  hidden,
  ids,
  loadCustomers,
  north,
  nowhere,
  south,
} from './support/customers.js';

const order = defineTable({
  name: 'order',
  key: ['id'],
  columns: { id: 'integer', customer_id: { type: 'text', references: 'customer' } },
  rowsBy: ['customer_id.region'],
});
const inNorth = { role: 'north', table: customer, rows: { region: ['North'] } };

onEveryAdapter('grants', (open) => {
  test('a role sees nothing, then its rows without protected values, then nothing again', async () => {
    const db = await open();
    await loadCustomers(db);
    expect(await readAs(db, 'north', customer)).toEqual([]);
    await grant(db, inNorth);
    expect(await readAs(db, 'north', customer)).toEqual([hidden(north)]);
    for (const other of ['south', undefined, '', []]) expect(await readAs(db, other, customer)).toEqual([]);
    await revoke(db, { role: 'north', table: customer });
    expect(await readAs(db, 'north', customer)).toEqual([]);
  });

  test('add up without reaching into each other’s rows, and may come before the first load', async () => {
    const db = await open();
    await grant(db, { ...inNorth, reveal: ['balance'] });
    await grant(db, {
      role: 'north',
      table: customer,
      rows: { region: ['South'] },
      mask: { phone: 'partial' },
    });
    await grant(db, { role: 'all', table: 'customer' });
    await grant(db, { role: 'none', table: customer, rows: { region: [] } });
    await loadCustomers(db);
    const seen = [
      { ...north, phone: null },
      { ...south, balance: null, phone: '****2222' },
    ];
    expect(await readAs(db, 'north', customer)).toEqual(seen);
    expect(await readAs(db, ['north', 'all'], customer)).toEqual([...seen, hidden(nowhere)]);
    expect(await readAs(db, 'none', customer)).toEqual([]);
  });

  test('judge each version by its own values', async () => {
    const db = await open();
    const first = await loadCustomers(db);
    await historise(db, customer, [{ ...north, region: 'South' }], {
      mode: 'delta',
      businessDate: '2026-03-02',
    });
    await grant(db, inNorth);
    expect(await readAs(db, 'north', customer)).toEqual([]);
    expect(ids(await readAs(db, 'north', customer, { on: '2026-03-01' }))).toEqual(['C1']);
    expect(ids(await readAs(db, 'north', customer, { knownAt: first.knownAt }))).toEqual(['C1']);
  });

  test('orders follow their customer’s region, and lines their order', async () => {
    const db = await open();
    const line = defineTable({
      name: 'line',
      key: ['id'],
      columns: { id: 'text', order_id: { type: 'bigint', references: 'order' } },
      rowsBy: ['order_id.customer_id.region'],
    });
    await loadCustomers(db);
    await historise(
      db,
      order,
      ['C1', 'C2', 'C9', null].map((customer_id, id) => ({ id, customer_id })),
    );
    await historise(db, line, [
      { id: 'a', order_id: 0 },
      { id: 'b', order_id: 1 },
    ]);
    await grant(db, { role: 'north', table: order, rows: { 'customer_id.region': ['North'] } });
    await grant(db, { role: 'north', table: line, rows: { 'order_id.customer_id.region': ['North'] } });
    expect(await readAs(db, 'north', order)).toEqual([{ id: 0, customer_id: 'C1' }]);
    expect(ids(await readAs(db, 'north', line))).toEqual(['a']);

    await historise(db, customer, [{ ...north, region: 'South' }, { ...south, region: 'North' }, nowhere]);
    expect(ids(await readAs(db, 'north', order))).toEqual([1]);
    expect(ids(await readAs(db, 'north', line))).toEqual(['b']);
  });

  test('a parent with rows in two domains decides once, by the first', async () => {
    const db = await open();
    const fed = customerWith({}, { domains: { a: {}, b: {} } });
    await historise(db, fed, [north, { ...south, region: 'North' }], { domain: 'b' });
    await historise(db, fed, [north, south], { domain: 'a' });
    await historise(
      db,
      order,
      ['C1', 'C2'].map((customer_id, id) => ({ id, customer_id })),
    );
    await grant(db, { role: 'north', table: order, rows: { 'customer_id.region': ['North'] } });
    expect(ids(await readAs(db, 'north', order))).toEqual([0]);
    expect(await readAs(db, 'north', order, { withDomain: true })).toMatchObject([{ bdomain: 'default' }]);
  });

  test('a hidden key does not come out through order, filters or a child’s reference', async () => {
    const db = await open();
    const secret = customerWith({ id: { type: 'text', personal: true } });
    await loadCustomers(db, secret, [south, nowhere, north]);
    await historise(db, order, [{ id: 1, customer_id: 'C1' }]);
    await grant(db, { role: 'r', table: secret });
    await grant(db, { role: 'r', table: order });
    for (const orderBy of [undefined, 'id', { column: 'id', descending: true }, 'balance']) {
      expect((await readAs(db, 'r', secret, { orderBy })).map(({ code }) => code)).toEqual([
        'abc',
        '3',
        '12',
      ]);
    }
    for (const where of [{ id: 'C1' }, { id: { gt: 'A' } }, { balance: '20' }])
      expect(await readAs(db, 'r', secret, { where })).toEqual([]);
    expect(await readAs(db, 'r', secret, { where: { id: { ne: 'C1' } } })).toHaveLength(3);
    expect(await readAs(db, 'r', order)).toEqual([{ id: 1, customer_id: null }]);

    await grant(db, { role: 'r', table: secret, reveal: ['id'] });
    expect(await readAs(db, 'r', secret, { where: { id: 'C1' } })).toEqual([hidden(north)]);
  });

  test('keep their history, and are not doubled by being repeated', async () => {
    const db = await open();
    const first = await grant(db, { ...inNorth, author: 'ann', reason: 'ticket' });
    expect(await grant(db, inNorth)).toEqual(first);
    const second = await grant(db, { ...inNorth, reveal: ['phone'] });
    const ended = await revoke(db, { role: 'north', table: customer, id: first.id, reason: 'moved' });
    expect(ended).toEqual([{ ...first, revoked: { at: expect.any(String), reason: 'moved' } }]);
    expect(await listGrants(db)).toEqual([second]);
    expect(await listGrants(db, { role: 'north', table: customer, history: true })).toEqual([
      ...ended,
      second,
    ]);
    expect(first).toMatchObject({ table: 'customer', rows: { region: ['North'] }, author: 'ann' });
  });

  test('on a group reach the tables that join it and leave those that go', async () => {
    const db = await open();
    const shop = defineTable({
      name: 'shop',
      key: ['id'],
      columns: { id: 'text', region: 'text' },
      rowsBy: ['region'],
    });
    await loadCustomers(db);
    await historise(db, shop, [
      { id: 'S1', region: 'North' },
      { id: 'S2', region: 'South' },
    ]);
    await defineTableGroup(db, { name: 'sales', tables: [customer] });
    const { id } = await grant(db, {
      role: 'north',
      group: 'sales',
      rows: { region: ['North'] },
      reveal: ['balance'],
    });
    expect(await explainAccess(db, 'north')).toEqual([
      {
        kind: 'table',
        name: 'customer',
        grant: id,
        role: 'north',
        group: 'sales',
        lapsed: false,
        rows: { region: ['North'] },
        columns: { balance: 'clear', phone: 'hidden' },
      },
    ]);
    await expect(defineTableGroup(db, { name: 'sales', tables: [order] })).rejects.toMatchObject({
      code: 'UNKNOWN_COLUMN',
    });
    expect(await listTableGroups(db)).toEqual([{ name: 'sales', tables: ['customer'] }]);

    await defineTableGroup(db, { name: 'sales', tables: [shop] });
    expect([ids(await readAs(db, 'north', shop)), await readAs(db, 'north', customer)]).toEqual([['S1'], []]);
    await removeTableGroup(db, 'sales');
    expect([await readAs(db, 'north', shop), await listGrants(db)]).toEqual([[], []]);
  });

  test('that do not fit are refused and leave nothing', async () => {
    const db = await open();
    const refusals = [
      [{ rows: { code: ['12'] } }, 'UNKNOWN_COLUMN'],
      [{ reveal: ['salary'] }, 'UNKNOWN_COLUMN'],
      [{ rows: { region: undefined } }, 'INVALID_OPTIONS'],
      [{ rows: { region: [null] } }, 'INVALID_OPTIONS'],
      [{ rows: JSON.parse('{"__proto__":["x"]}') }, 'INVALID_OPTIONS'],
      [{ row: { region: ['North'] } }, 'INVALID_OPTIONS'],
      [{ group: 'sales' }, 'INVALID_OPTIONS'],
      [{ role: 'public' }, 'INVALID_OPTIONS'],
      [{ mask: { code: 'hash' } }, 'INVALID_GRANT'],
      [{ mask: { balance: 'year' } }, 'INVALID_GRANT'],
      [{ mask: { phone: 'hash' }, reveal: ['phone'] }, 'INVALID_GRANT'],
      [{ table: 'missing' }, 'TABLE_NOT_FOUND'],
      [{ table: undefined, mart: 'missing' }, 'MART_NOT_FOUND'],
      [{ table: undefined, group: 'missing' }, 'GROUP_NOT_FOUND'],
      [{ rows: { region: Array(securityLimits.listedValues + 1).fill('x') } }, 'LIMIT_EXCEEDED'],
    ];
    for (const [part, code] of refusals)
      await expect(grant(db, { role: 'r', table: customer, ...part })).rejects.toMatchObject({ code });
    expect(await listGrants(db, { history: true })).toEqual([]);
    expect((await checkSecurity(db)).findings).toEqual([]);
  });

  test('a restricted key is hidden from every reader until that is lifted', async () => {
    const db = await open();
    await loadCustomers(db);
    await listGrants(db);
    const [{ bsk }] = await versions(db, customer, { id: 'C2' });
    const keys = [{ table: 'customer', bsk }];
    await transact(db, async (tx) => {
      await setRestriction(tx, [...keys, ...keys], true);
      expect([await eraseFromMarts(tx, keys), await martInventory(tx)]).toEqual([[], []]);
    });
    await grant(db, { role: 'all', table: customer });
    expect(ids(await readAs(db, 'all', customer))).toEqual(['C1', 'C3']);

    const undone = transact(db, async (tx) => {
      await setRestriction(tx, keys, false);
      throw new Error('undone');
    });
    await expect(undone).rejects.toThrow('undone');
    expect(await transact(db, (tx) => restrictedKeys(tx, 'customer'))).toEqual([bsk]);
    const many = Array.from({ length: 25_000 }, (_, index) => ({ table: 'customer', bsk: 100 + index }));
    await transact(db, (tx) => setRestriction(tx, many, true));
    expect(ids(await readAs(db, 'all', customer))).toEqual(['C1', 'C3']);
    await transact(db, (tx) => setRestriction(tx, keys, false));
    expect(ids(await readAs(db, 'all', customer))).toEqual(['C1', 'C2', 'C3']);
  });
});
