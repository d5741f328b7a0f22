import { connect, defineTable } from '@red/core';
import { applyTable, historise, read, versions } from '@red/historisation';
import { grant, readAs } from '@red/security-views';
import { expect, onTestFinished, test } from 'vitest';
import { onEveryAdapter, onServer, serverUrl, uniquePrefix } from '../../../test/support/adapters.js';
import { startCountingRelay } from '../../../test/support/counting-relay.js';
import { onPool } from '../../../test/support/host-pool.js';
import { customer, customerWith, hidden, loadCustomers, north, south } from './support/customers.js';
import { openSite } from './support/site.js';

const one = (db, role, id, table = customer) => readAs(db, role, table, { where: { id } });
const inRegion = (role, region, terms = {}) => ({
  role,
  table: customer,
  rows: { region: [region] },
  ...terms,
});

onEveryAdapter('readAs of one key', (open) => {
  test('gives each of several readers at once their own answer', async () => {
    const db = await open();
    await loadCustomers(db);
    await grant(db, inRegion('north', 'North', { reveal: ['balance', 'phone'] }));
    await grant(db, inRegion('south', 'South'));
    const cases = [
      ['north', 'C1', [north]],
      ['south', 'C1', []],
      [null, 'C1', []],
      ['south', 'C2', [hidden(south)]],
      ['north', 'C2', []],
      [['south', 'north'], 'C1', [north]],
      ['south,north', 'C1', []],
      ['north', 'unknown', []],
    ];
    const calls = [...cases, ...cases, ...cases];
    for (let turn = 0; turn < 2; turn++) {
      const found = await Promise.all(calls.map(([role, id]) => one(db, role, id)));
      expect(found).toEqual(calls.map(([, , expected]) => expected));
    }
  });

  test('filters on what the reader sees, also in a masked key', async () => {
    const db = await open();
    const table = customerWith({ id: { type: 'text', personal: true } });
    await loadCustomers(db, table);
    await grant(db, { role: 'clear', table, reveal: ['id'] });
    await grant(db, { role: 'masked', table, mask: { id: 'hash' } });
    expect(await one(db, 'clear', 'C1', table)).toEqual([hidden(north)]);
    expect(await readAs(db, 'clear', table, { where: { id: 'C1', phone: north.phone } })).toEqual([]);
    expect(await one(db, 'masked', 'C1', table)).toEqual([]);
    const [masked] = await readAs(db, 'masked', table);
    expect(await one(db, 'masked', masked.id, table)).toEqual([masked]);
  });

  test('filters values of each type as a read of many keys does', async () => {
    const db = await open();
    const values = {
      text: 'a\tb\\N',
      integer: 5,
      numeric: '1.50',
      double: 1e21,
      boolean: true,
      date: '2020-01-02',
      timestamp: '2020-03-01T10:00:00.120000Z',
      json: { long: [1.5, 'é\n'], b: 1e21 },
    };
    const columns = Object.fromEntries(Object.keys(values).map((type) => [type, type]));
    // The statement has a relation of this name too.
    const table = defineTable({ name: 'wanted key', key: ['uid'], columns: { uid: 'integer', ...columns } });
    await historise(db, table, [
      { uid: 2, ...values },
      { uid: 1, ...values, integer: 6 },
    ]);
    await grant(db, { role: 'clerk', table });
    const filters = Object.entries({ ...values, numeric: '1.5' }).map(([name, eq]) => [name, { eq }]);
    const where = { ...Object.fromEntries(filters), uid: 2 };
    const expected = await read(db, table, { where: { integer: 5 } });
    expect(expected).toHaveLength(1);
    expect(await read(db, table, { where })).toEqual(expected);
    expect(await readAs(db, 'clerk', table, { where })).toEqual(expected);
    expect((await versions(db, table, { uid: 2 })).map(({ row }) => row)).toEqual(expected);
  });

  test("follows a parent's rows and definition", async () => {
    const db = await open();
    const sale = defineTable({
      name: 'sale',
      key: ['id'],
      columns: { id: 'text', buyer: { type: 'text', references: 'customer' } },
      rowsBy: ['buyer.region'],
    });
    await loadCustomers(db);
    await historise(db, sale, [{ id: 'S1', buyer: 'C1' }]);
    await grant(db, { role: 'north', table: sale, rows: { 'buyer.region': ['North'] } });
    expect(await one(db, 'north', 'S1', sale)).toEqual([{ id: 'S1', buyer: 'C1' }]);
    const table = customerWith({ id: { type: 'text', personal: true } });
    await applyTable(db, table);
    expect(await one(db, 'north', 'S1', sale)).toEqual([{ id: 'S1', buyer: null }]);
    await historise(db, table, [{ ...north, region: 'South' }], {
      businessDate: '2026-03-02',
      mode: 'delta',
    });
    expect(await one(db, 'north', 'S1', sale)).toEqual([]);
  });
});

onServer('readAs of one key and the server', () => {
  test('follows memberships, and a role that is dropped and made anew', async () => {
    const { db, role, dropRole, admin } = await openSite();
    const [reader, team] = [await role('reader'), await role('team')];
    await loadCustomers(db);
    await grant(db, inRegion(team.name, 'North'));
    const expectSeen = async ({ name }, rows) => {
      for (let turn = 0; turn < 7; turn++) expect(await one(db, name, 'C1')).toEqual(rows);
    };
    await expectSeen(reader, []);
    await admin.unsafe(`grant ${team.name} to ${reader.name}`);
    await expectSeen(reader, [hidden(north)]);
    await admin.unsafe(`revoke ${team.name} from ${reader.name}`);
    await expectSeen(reader, []);
    await expectSeen(team, [hidden(north)]);
    await dropRole(team);
    await expectSeen(await role('team'), []);
  });

  test("ignores the settings of a host's connection, and leaves them and its role", async () => {
    const prefix = uniquePrefix();
    const connection = {
      TimeZone: 'Asia/Kathmandu',
      DateStyle: 'SQL, DMY',
      search_path: `${prefix}, pg_catalog`,
    };
    const { db, pool } = await onPool({ max: 1, connection }, prefix);
    await pool.unsafe(`
      create schema ${prefix};
      create function ${prefix}.right(text, integer) returns text language sql as 'select $1'`);
    const table = customerWith({ since: 'date' });
    await loadCustomers(db, table, [{ ...north, since: '2020-01-02' }]);
    await grant(db, { role: 'clerk', table, mask: { phone: 'partial' } });
    const session = async () => [...(await pool`select current_user, name, setting from pg_settings`)];
    const before = await session();
    for (let turn = 0; turn < 7; turn++)
      expect(await one(db, 'clerk', 'C1', table)).toMatchObject([{ since: '2020-01-02', phone: '****1111' }]);
    expect(await session()).toEqual(before);
  });

  // A distributed table is read in a transaction, which waits for the workers' commits.
  test.skipIf(customer.distributed)('waits once for each call, as versions does', async () => {
    const relay = await startCountingRelay(serverUrl);
    const db = await connect(relay.url, { prefix: uniquePrefix() });
    onTestFinished(async () => {
      await db.close();
      await relay.stop();
    });
    await loadCustomers(db);
    await grant(db, inRegion('north', 'North'));
    const readAll = async (role) => {
      for (const id of ['C1', 'C2', 'unknown']) {
        await one(db, role, id);
        await versions(db, customer, { id }, { knownAt: 'ever' });
      }
    };
    await readAll('north');
    await grant(db, inRegion('south', 'South'));
    expect(await relay.roundTrips(() => readAll('south'))).toBe(6);
  });
});
