import { copyWarehouse } from '@red/automation';
import { defineTable, sql, transact } from '@red/core';
import { applyTable, diff, historise, update, versions } from '@red/historisation';
import {
  actAs,
  defineTableGroup,
  explainAccess,
  grant,
  listGrants,
  readAs,
  securitySql,
  setRestriction,
  visibleRow,
} from '@red/security-views';
import { expect, test } from 'vitest';
import { citusUrl, onEveryAdapter, onServer } from '../../../test/support/adapters.js';
import { ids } from './support/customers.js';
import { byTenant, employee, employeeWith, loadEmployees, member } from './support/tenants.js';

/** The ids that a reader gets from `readAs`. Its pages and the view must show the same. */
async function seenIds(db, reader, table) {
  const seen = ids(await readAs(db, reader, table)).map(String);
  const inView = await transact(db, async (tx) => {
    await actAs(tx, reader);
    if (tx.kind === 'memory') return seen;
    return ids(await tx.query(sql`select id from ${db.name('psv', table.name)} order by id`));
  });
  expect(inView).toEqual(seen);
  const { rows, next, count } = await readAs(db, reader, table, { page: { size: 1 }, count: true });
  const rest = next ? (await readAs(db, reader, table, { page: { size: 9, after: next } })).rows : [];
  expect([count, ids([...rows, ...rest])]).toEqual([seen.length, seen]);
  return seen;
}

onEveryAdapter('a grant that names an attribute', (open) => {
  test('gives each reader the rows with their values, and adds up with other grants', async () => {
    const db = await open();
    await loadEmployees(db);
    const given = await grant(db, byTenant);
    const seen = (reader) => seenIds(db, reader, employee);
    expect(await seen(member('T1'))).toEqual(['E1', 'E2']);
    expect(await seen(member('T2'))).toEqual(['E3']);
    expect(await seen(member(['T2', 'T1', 'T9']))).toEqual(['E1', 'E2', 'E3']);
    expect(await seen(member([{}, null, 'T2']))).toEqual(['E3']);
    expect(await seen({ ...member('T1'), roles: ['guest'] })).toEqual([]);
    expect(await seen('member')).toEqual([]);
    for (const bad of [
      undefined,
      null,
      [],
      [['T1']],
      { in: 'T1' },
      "T1' or true --",
      '{T1}',
      'T1\0',
      '\ud800',
    ])
      expect(await seen(member(bad))).toEqual([]);
    expect(await seen({ roles: ['member'], attributes: Object.create({ tenant: 'T1' }) })).toEqual([]);

    await grant(db, {
      role: 'member',
      table: employee,
      rows: { id: { attribute: 'user' } },
      reveal: ['salary'],
    });
    const ann = { roles: ['member'], attributes: { tenant: 'T1', user: 'E1' } };
    expect((await readAs(db, ann, employee)).map(({ salary }) => salary)).toEqual(['10', null]);
    expect(await seen({ ...ann, attributes: { tenant: 'T2', user: 'E4' } })).toEqual(['E3', 'E4']);
    for (const [tenant, found] of [
      ['T1', ['E2']],
      ['T2', []],
      ['T1', ['E2']],
    ])
      expect(ids(await readAs(db, member(tenant), employee, { where: { id: 'E2' } }))).toEqual(found);

    expect((await grant(db, byTenant)).id).toBe(given.id);
    expect((await listGrants(db))[0].rows).toEqual({ tenant: { attribute: 'tenant' } });
    expect(await explainAccess(db, member('T1'))).toMatchObject([
      { rows: { tenant: { attribute: 'tenant' } }, attributeValues: { tenant: ['T1'] } },
      { rows: { id: { attribute: 'user' } }, attributeValues: { id: [] }, columns: { salary: 'clear' } },
    ]);

    const refused = { code: 'INVALID_OPTIONS' };
    for (const tenant of [{}, { attribute: '' }, { attribute: 'a', or: 'b' }, 'T1'])
      await expect(grant(db, { ...byTenant, rows: { tenant } })).rejects.toMatchObject(refused);
    for (const reader of [{ role: 'member' }, { roles: ['member'], attributes: new Map() }, 7])
      await expect(readAs(db, reader, employee)).rejects.toMatchObject(refused);
    await expect(readAs(db, member(Array(100_001).fill('T1')), employee)).rejects.toMatchObject({
      code: 'LIMIT_EXCEEDED',
    });
    await expect(actAs(db, ann)).rejects.toMatchObject(refused);
  });

  test('limits versions and diff to what the reader sees, also when a row moves between tenants', async () => {
    const db = await open();
    const { knownAt } = await loadEmployees(db);
    await grant(db, { ...byTenant, mask: { email: 'partial' } });
    const change = (id, set, from) => update(db, employee, { id }, { set, from });
    await change('E1', { salary: '11' }, '2026-03-02');
    const move = await change('E2', { tenant: 'T2', title: 'Chief' }, '2026-03-03');
    await change('E2', { title: 'Owner' }, '2026-03-04');
    const periods = async (reader, id, options) =>
      (await versions(db, employee, { id }, { reader, ...options })).map(
        ({ from, to, row }) => `${from} ${to} ${row.title}`,
      );
    const changes = async (reader, from) =>
      (await diff(db, employee, { from, reader })).map(({ change, key, run, before, after }) => [
        change,
        key.id,
        run,
        before?.title,
        after?.title,
      ]);

    expect(await periods(member('T1'), 'E2')).toEqual(['2026-03-01 2026-03-03 Clerk']);
    expect(await periods(member('T2'), 'E2')).toEqual([
      '2026-03-03 2026-03-04 Chief',
      '2026-03-04 9999-12-31 Owner',
    ]);
    expect(await periods(member('T2'), 'E2', { knownAt })).toEqual([]);
    expect(await periods(member('T1'), 'E2', { knownAt: 'ever' })).toHaveLength(2);
    expect((await versions(db, employee, { id: 'E3' }, { reader: member('T2') }))[0]).toMatchObject({
      row: { salary: null, email: '****.org' },
      statedLine: undefined,
    });
    for (const from of [{ on: '2026-03-01' }, { knownAt }]) {
      expect(await changes(member('T1'), from)).toEqual([['deleted', 'E2', move.id, 'Clerk', undefined]]);
      expect(await changes(member('T2'), from)).toEqual([['added', 'E2', move.id + 1, undefined, 'Owner']]);
      for (const nobody of [undefined, null, 'member', member('T3')])
        expect(await changes(nobody, from)).toEqual([]);
    }
    expect(await periods(undefined, 'E1')).toEqual([]);
    await expect(periods(member('T1'), 'E1', { fused: true })).rejects.toMatchObject({
      code: 'INVALID_OPTIONS',
    });

    await grant(db, { role: 'auditor', table: employee });
    expect(await changes('auditor', { knownAt })).toEqual([['changed', 'E2', move.id + 1, 'Clerk', 'Owner']]);
    await transact(db, (tx) => setRestriction(tx, [{ table: 'employee', bsk: 2 }], true));
    expect([await changes('auditor', { knownAt }), await periods('auditor', 'E2')]).toEqual([[], []]);
    await applyTable(db, employeeWith({ id: { type: 'text', personal: true } }));
    expect(await periods(member('T1'), 'E1')).toEqual([]);
  });

  test("compares by the column's type, also through a reference and in a group", async () => {
    const db = await open();
    const uuid = '7c9e6679-7425-40de-944b-e07fc1f90ae7';
    const cases = {
      integer: [7, [7, '7', 7n], ['seven', 7.5, 2 ** 31, Number.NaN]],
      bigint: ['9007199254740993', [9007199254740993n], [2 ** 53, '9'.repeat(20)]],
      numeric: ['1.50', [1.5, '1.500'], ['1,5', '1e999999']],
      boolean: [true, [true], ['perhaps', false]],
      date: ['2026-03-01', ['2026-03-01'], ['2026-02-30', 'today']],
      timestamp: ['2026-03-01T10:00:00Z', [new Date('2026-03-01T11:00:00+01:00')], ['now', new Date('x')]],
      uuid: [uuid, [uuid.toUpperCase()], ['7c9e6679', 7]],
    };
    const each = (make) => Object.fromEntries(Object.keys(cases).map((type) => [`a_${type}`, make(type)]));
    const columns = { id: 'text', ...each((type) => type) };
    const site = defineTable({ name: 'site', key: ['id'], columns, rowsBy: Object.keys(columns) });
    const desk = defineTable({
      name: 'desk',
      key: ['id'],
      columns: { id: 'text', site: { type: 'text', references: 'site' } },
      rowsBy: ['id', 'site.a_integer'],
    });
    await historise(db, site, [
      { id: 'S1', ...each((type) => cases[type][0]) },
      { id: 'S2', ...each(() => null) },
    ]);
    await historise(db, desk, [
      { id: 'D1', site: 'S1' },
      { id: 'D2', site: 'S2' },
      { id: 'D3', site: null },
    ]);
    const reader = (role, value) => ({ roles: [role], attributes: { value } });
    const attribute = { attribute: 'value' };

    for (const [type, [, matching, others]] of Object.entries(cases)) {
      await grant(db, { role: type, table: site, rows: { [`a_${type}`]: attribute } });
      for (const value of matching) expect(await seenIds(db, reader(type, value), site)).toEqual(['S1']);
      expect(await seenIds(db, reader(type, others), site)).toEqual([]);
    }
    await grant(db, { role: 'integer', table: desk, rows: { 'site.a_integer': attribute } });
    expect(await seenIds(db, reader('integer', [6, 7]), desk)).toEqual(['D1']);
    expect(await seenIds(db, reader('integer', 'D1'), desk)).toEqual([]);

    await defineTableGroup(db, { name: 'office', tables: [site] });
    await grant(db, { role: 'own', group: 'office', rows: { id: attribute } });
    await defineTableGroup(db, { name: 'office', tables: [site, desk] });
    expect(await seenIds(db, reader('own', ['S2', 'D3']), site)).toEqual(['S2']);
    expect(await seenIds(db, reader('own', ['S2', 'D3']), desk)).toEqual(['D3']);
  });
});

onServer('the views of a table with such a grant', (open) => {
  test('keep their computed columns, and follow a wider type and a copy', async () => {
    const [db, copy] = [await open(), await open()];
    const table = (type) =>
      defineTable({
        name: 'pay',
        key: ['id'],
        columns: { id: 'text', rights: type, 'values 0': 'text', pay: { type: 'integer', sensitive: true } },
        computed: {
          loud: { type: 'text', sql: 'upper("values 0") -- into; $1', sensitive: false },
          rich: { type: 'boolean', sql: 'pay > 5', sensitive: false },
        },
        rowsBy: ['rights'],
      });
    const rows = [7, 8].map((rights) => ({ id: `R${rights}`, rights, 'values 0': 'a', pay: 9 }));
    await historise(db, table('integer'), rows);
    await grant(db, { role: 'member', table: table('integer'), rows: { rights: { attribute: 'tenant' } } });
    const seen = (each) =>
      each.transaction(async (tx) => {
        await actAs(tx, member(7));
        return tx.query(sql`select id, pay, loud, rich from ${each.name('psv', 'pay')}`);
      });
    const expected = [{ id: 'R7', pay: null, loud: 'A', rich: 't' }];
    expect(await seen(db)).toEqual(expected);
    await applyTable(db, table('text'));
    expect(await seen(db)).toEqual(expected);
    // A cluster cannot be copied.
    if (citusUrl) return;
    await copyWarehouse(db, copy);
    expect(await seen(copy)).toEqual(expected);
    expect(await securitySql(copy)).toContain(`create or replace function "${copy.schema('psa')}"."rows_`);
  });
});

test('visibleRow takes the attributes of the reader', () => {
  const tenant = { id: 't', name: 'tenant', type: 'integer' };
  const shape = { relation: 'psv.t', columns: [{ ...tenant, protected: false }], filters: [tenant] };
  const held = [{ filters: { t: { attribute: 'tenant' } }, sights: {} }];
  const see = (attributes) =>
    visibleRow(shape, held, { values: ['7'], filterValues: ['7'] }, Buffer.of(), attributes);
  expect(see({ tenant: 7 })).toEqual(['7']);
  expect([see({ tenant: 8 }), see({}), see(undefined)]).toEqual([undefined, undefined, undefined]);
});
