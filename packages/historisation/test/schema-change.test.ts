import { defineTable } from '@red/core';
import {
  applyTable,
  dropColumn,
  dropTable,
  provenance,
  read,
  reverse,
  storedTables,
  verify,
  versions,
} from '@red/historisation';
import { expect, test } from 'vitest';
import { onEveryAdapter, onSqlAdapters } from '../../../test/support/adapters.js';
import {
  codeOf,
  counts,
  day,
  failure,
  file,
  item,
  itemWith,
  load,
  timelineOf,
  valuesOf,
} from './support/deliveries.js';
import { columnsOf, query } from './support/queries.js';

const renamed = (settings) =>
  defineTable({
    name: 'item',
    key: ['code'],
    columns: {
      code: { type: 'text', renamedFrom: 'id' },
      label: { type: 'text', renamedFrom: 'value', ...settings },
    },
  });
const tiered = itemWith({ tier: 'text' });

onEveryAdapter('a changed definition', (open) => {
  test('with a new column gives a version only to keys that have a value in it', async () => {
    const db = await open();
    const first = await load(db, 1, { 1: 'a', 2: 'x' });
    expect(await read(db, tiered, { limit: 1 })).toEqual([{ id: '1', value: 'a', tier: null }]);
    const second = await load(db, 2, file('id,value,tier\n1,a,\n2,x,gold'), { table: tiered });
    expect([await timelineOf(db, '1'), await timelineOf(db, '2')]).toEqual(['a[1,)', 'x[1,2) x[2,)']);
    const definitionOf = async ({ id }) => (await provenance(db, tiered, id)).definition;
    expect(await definitionOf(first)).toMatchObject({ version: 1, columns: { length: 2 } });
    expect(await definitionOf(second)).toMatchObject({ version: 2, columns: { length: 3 } });
  });

  test.each([
    ['integer', 'numeric', '10', '10.0', '10'],
    ['integer', 'bigint', '10', '10', '10'],
    ['integer', 'double', '2147483647', '2147483647.0', 2147483647],
    ['numeric', 'text', '1.10', '1.10', '1.10'],
    ['date', 'text', '2020-01-31', '2020-01-31', '2020-01-31'],
    ['date', 'timestamp', '2020-01-31', '2020-01-31 00:00', '2020-01-30T23:00:00.000Z'],
  ])('widens %s to %s without a new version', async (from, to, before, after, value) => {
    const db = await open();
    const typed = (type) => ({ table: itemWith({ value: type }, { timeZone: 'Europe/Berlin' }) });
    await load(db, 1, { 1: before }, typed(from));
    expect((await load(db, 2, { 1: after }, typed(to))).counts).toEqual(counts({ read: 1, unchanged: 1 }));
    expect(await valuesOf(db, { ...typed(to), on: day(1) })).toEqual({ 1: value });
  });

  test('renames columns, the key too, and the older definition can still read', async () => {
    const db = await open();
    await load(db, 1, { 1: 'a' });
    expect((await load(db, 2, [{ code: '1', label: 'a' }], { table: renamed() })).counts.unchanged).toBe(1);
    expect((await load(db, 3, { 1: 'a' }, { table: renamed() })).counts.unchanged).toBe(1);
    expect(await read(db, renamed(), { on: day(1) })).toEqual([{ code: '1', label: 'a' }]);
    expect(await timelineOf(db, '1')).toBe('a[1,)');
  });

  test('retires a column without a new version or a lost value', async () => {
    const db = await open();
    await load(db, 1, file('id,value,tier\n1,a,silver\n2,a,gold'), { table: tiered });
    await load(db, 2, file('id,value,tier\n1,a,gold\n2,a,gold'), { table: tiered });
    const table = itemWith({ tier: { type: 'text', retired: true } });
    const run = await load(db, 3, { 1: 'a', 2: 'b' }, { table });
    expect(run.counts).toEqual(counts({ read: 2, unchanged: 1, changed: 1 }));
    const tiers = async (id) => (await versions(db, table, { id })).map(({ row }) => row.tier);
    expect([await tiers('1'), await tiers('2')]).toEqual([
      ['silver', 'gold'],
      ['gold', null],
    ]);
    await reverse(db, run.id);
    expect([await tiers('1'), await tiers('2')]).toEqual([['silver', 'gold'], ['gold']]);
    expect((await verify(db)).problems).toEqual([]);
  });

  test('is refused where it changes the key or the time, narrows a type or leaves out a column', async () => {
    const db = await open();
    await load(db, 1, [{ id: '1', value: 'a', tier: 'gold' }], { table: tiered });
    const tier = 'text';
    for (const table of [
      item,
      itemWith({ tier }, { key: ['value'] }),
      itemWith({ tier }, { businessTime: 'timestamp' }),
      itemWith({ tier }, { events: true }),
      itemWith({ tier: 'integer' }),
    ]) {
      expect(await codeOf(applyTable(db, table))).toBe('INCOMPATIBLE_CHANGE');
    }
    expect(await storedTables(db)).toMatchObject([{ version: 1 }]);
    expect(await read(db, tiered)).toEqual([{ id: '1', value: 'a', tier: 'gold' }]);
  });

  test('cannot be undone by a process that holds the older one, except on purpose', async () => {
    const db = await open();
    await load(db, 1, { 1: 'a' });
    await applyTable(db, itemWith({ value: { type: 'text', sensitive: true } }));
    expect(await codeOf(load(db, 2, { 1: 'b' }))).toBe('DEFINITION_OUTDATED');
    expect((await storedTables(db))[0].columns[1].sensitive).toBe(true);
    await load(db, 2, { 1: 'b' }, { table: itemWith({}, { revision: 2 }) });
    expect((await storedTables(db))[0]).toMatchObject({ revision: 2, columns: [{}, { sensitive: true }] });
    await applyTable(db, itemWith({ value: { type: 'text', sensitive: false } }, { revision: 2 }));
    expect((await storedTables(db))[0].columns[1].sensitive).toBe(false);
  });

  test('that added a column is undone by the advised revision, which retires the column', async () => {
    const db = await open();
    const wider = itemWith({ tier: 'text' });
    await load(db, 1, { 1: 'a' });
    await load(db, 2, [{ id: '1', value: 'a', tier: 'gold' }], { table: wider });
    await expect(load(db, 3, { 1: 'a' })).rejects.toThrow('set revision: 2');
    const table = itemWith({}, { revision: 2 });
    for (const day of [3, 4]) expect((await load(db, day, { 1: 'a' }, { table })).counts.unchanged).toBe(1);
    expect(await read(db, wider)).toEqual([{ id: '1', value: 'a', tier: 'gold' }]);
    expect(await storedTables(db)).toMatchObject([{ version: 3, columns: [{}, {}, { retired: true }] }]);
  });

  test('that renamed a column is undone by the advised revision, and its protection stays', async () => {
    const db = await open();
    await load(db, 1, { 1: 'a' });
    const columns = { id: 'text', label: { type: 'text', renamedFrom: 'value', personal: true } };
    await applyTable(db, defineTable({ name: item.name, key: ['id'], columns }));
    await expect(load(db, 2, { 1: 'a' })).rejects.toThrow('set revision: 2');
    const table = itemWith({}, { revision: 2 });
    for (const day of [2, 3]) expect((await load(db, day, { 1: 'a' }, { table })).counts.unchanged).toBe(1);
    expect((await storedTables(db))[0].columns).toMatchObject([{}, { name: 'value', personal: true }]);
  });

  test('that widened a type is undone by the advised revision, as long as the values fit', async () => {
    const db = await open();
    const narrow = itemWith({ value: 'integer' });
    await load(db, 1, { 1: '1' }, { table: narrow });
    await applyTable(db, itemWith({ value: 'bigint' }));
    const { code, message } = await load(db, 2, { 1: '2' }, { table: narrow }).catch((error) => error);
    expect(code).toBe('DEFINITION_OUTDATED');
    expect(message).toContain('revision: 2');
    await load(db, 2, { 1: '2' }, { table: itemWith({ value: 'integer' }, { revision: 2 }) });
    expect(await valuesOf(db, { table: narrow })).toEqual({ 1: 2 });
  });

  test('with a new domain is not undone by a process that holds the older one', async () => {
    const db = await open();
    const older = itemWith({}, { domains: { north: {} } });
    const table = itemWith({}, { domains: { north: {}, south: {} } });
    await load(db, 1, { 1: 'n' }, { table: older });
    await load(db, 1, { 1: 's' }, { table, domain: 'south' });
    await load(db, 2, { 1: 'n' }, { table: older });
    expect(await valuesOf(db, { table, domain: 'south' })).toEqual({ 1: 's' });
    expect(await storedTables(db)).toMatchObject([{ version: 2 }]);
  });

  test('renames and drops a column also in the domains that it does not list', async () => {
    const db = await open();
    const table = itemWith({}, { domains: { north: { columns: { value: 'Wert' } } } });
    await load(db, 1, file('id,Wert\n1,a'), { table });
    expect((await applyTable(db, renamed())).domains).toEqual([
      { name: 'north', columns: [{ name: 'label', from: ['Wert'] }] },
    ]);
    await dropColumn(db, 'item', 'label');
    expect(await storedTables(db)).toMatchObject([{ domains: [{ name: 'north', columns: [] }] }]);
  });

  test('widens a key without new surrogate keys, and earlier runs can still be purged', async () => {
    const db = await open();
    const first = await load(db, 1, { 100: 'a', 0: 'a' }, { table: itemWith({ id: 'integer' }) });
    const table = itemWith({ id: 'numeric', tier: { type: 'text', optional: true } });
    const run = await load(db, 2, { '100.0': 'a', '0.00': 'a' }, { table });
    expect(run.counts).toEqual(counts({ read: 2, unchanged: 2 }));
    await reverse(db, first.id, { purge: true });
    expect(await timelineOf(db, 100, { table })).toBe('a[2,)');
    expect((await verify(db)).problems).toEqual([]);
  });

  test('lets a late delivery bring the values of a column that is retired', async () => {
    const db = await open();
    const table = itemWith({ tier: { type: 'text', retired: true } });
    await load(db, 3, file('id,value,tier\n1,b,gold'), { table: tiered });
    await load(db, 1, file('id,value,tier\n1,a,silver'), { table });
    expect((await versions(db, table, { id: '1' })).map(({ row }) => row.tier)).toEqual(['silver', 'gold']);
  });

  test('loses no value of a retired column when a run from before is purged', async () => {
    const db = await open();
    const first = await load(db, 1, file('id,value,tier\n1,a,gold'), { table: tiered });
    await load(db, 2, file('id,value,tier\n1,a,gold'), { table: tiered });
    await load(db, 3, file('id,value,tier\n1,a,silver'), { table: tiered });
    const table = itemWith({ tier: { type: 'text', retired: true } });
    await applyTable(db, table);
    await reverse(db, first.id, { purge: true });
    expect((await versions(db, table, { id: '1' })).map(({ row, from }) => [row.tier, from])).toEqual([
      ['gold', day(2)],
      ['silver', day(3)],
    ]);
  });

  test('loses no value of a retired column to a late load or a reversal', async () => {
    const db = await open();
    await load(db, 1, file('id,value,tier\n1,a,gold'), { table: tiered });
    await load(db, 2, file('id,value,tier\n1,b,gold'), { table: tiered });
    await load(db, 3, file('id,value,tier\n1,a,silver'), { table: tiered });
    const last = await load(db, 4, file('id,value,tier\n1,a,bronze'), { table: tiered });
    const table = itemWith({ tier: { type: 'text', retired: true } });
    await load(db, 2, { 1: 'a' }, { table });
    await reverse(db, last.id);
    expect((await versions(db, table, { id: '1' })).map(({ row, from }) => [row.tier, from])).toEqual([
      ['gold', day(1)],
      [null, day(2)],
      ['silver', day(3)],
    ]);
    expect((await verify(db)).problems).toEqual([]);
  });

  test('with domains leaves the history from before them readable', async () => {
    const db = await open();
    await load(db, 1, { 1: 'a' });
    const table = itemWith({}, { domains: { south: {} } });
    await load(db, 1, { 2: 's' }, { table, domain: 'south' });
    expect(await valuesOf(db, { table, domain: 'default' })).toEqual({ 1: 'a' });
  });

  test('may be anything while no load has succeeded', async () => {
    const db = await open();
    expect(await codeOf(load(db, 1, { a: 'a' }, { table: itemWith({ id: 'integer', value: 'date' }) }))).toBe(
      'DELIVERY_HELD',
    );
    await load(db, 1, { a: 1 }, { table: itemWith({ value: 'integer' }) });
    expect(await valuesOf(db)).toEqual({ a: '1' });
  });
});

onEveryAdapter('destroying on purpose', (open, adapter) => {
  test('dropColumn merges versions that differed only there, and the old definition cannot bring it back', async () => {
    const db = await open();
    await load(db, 1, file('id,tier,value\n1,silver,a'), { table: tiered });
    await load(db, 2, file('id,tier,value\n1,gold,a'), { table: tiered });
    for (const column of ['id', 'typo'])
      expect(await codeOf(dropColumn(db, 'item', column))).toBe('INCOMPATIBLE_CHANGE');
    await dropColumn(db, 'item', 'tier');
    expect(await timelineOf(db, '1')).toBe('a[1,)');
    expect(await codeOf(applyTable(db, tiered))).toBe('DEFINITION_OUTDATED');
    expect((await load(db, 3, { 1: 'a' })).counts.unchanged).toBe(1);
    expect((await verify(db)).problems).toEqual([]);
  });

  test('dropTable lets its files be loaded again, and keeps its surrogate keys', async () => {
    const db = await open();
    const source = (text) => file(text, { fileName: 'items.csv' });
    await load(db, 1, source('id,value\n1,a\n2,b'));
    const [{ bsk }] = await versions(db, item, { id: '2' });
    await dropTable(db, 'item');
    expect(await storedTables(db)).toEqual([]);
    if (adapter !== 'memory') expect(await columnsOf(db, 'psa', 'item')).toEqual([]);
    expect(await codeOf(dropTable(db, 'item'))).toBe('TABLE_NOT_FOUND');
    await load(db, 1, source('id,value\n2,c'));
    expect(await versions(db, item, { id: '2' }, { knownAt: 'ever' })).toMatchObject([
      { bsk, row: { value: 'c' } },
    ]);
  });
});

onSqlAdapters("an analyst's view and grants", (open) => {
  const granted = `select has_table_privilege('public', 'psb.item', 'select')`;
  async function withReport() {
    const db = await open();
    await load(db, 1, { 1: 'a' });
    await query(db, 'create view psb.report as select id, value from psb.item');
    await query(db, 'grant select on psb.item to public');
    return db;
  }

  test('survive a new column, and a rename that keeps the exposed name', async () => {
    const db = await withReport();
    await applyTable(db, tiered);
    const columns = {
      id: 'text',
      tier: 'text',
      label: { type: 'text', renamedFrom: 'value', exposeAs: 'value' },
    };
    await applyTable(db, defineTable({ name: 'item', key: ['id'], columns }));
    expect(await query(db, 'table psb.report')).toEqual(['1 a']);
    expect(await query(db, granted)).toEqual(['t']);
  });

  test('are named where they block a change, and the grants outlast it', async () => {
    const db = await withReport();
    for (const change of [
      () => applyTable(db, renamed()),
      () => dropColumn(db, 'item', 'value'),
      () => dropTable(db, 'item'),
    ]) {
      expect(await failure(change())).toMatchObject({
        code: 'CHANGE_BLOCKED',
        message: expect.stringContaining('psb.report'),
      });
    }
    expect(await query(db, 'table psb.report')).toEqual(['1 a']);
    await query(db, 'drop view psb.report');
    await applyTable(db, renamed());
    expect(await query(db, granted)).toEqual(['t']);
  });

  test('are named where they read the history table and its type is widened', async () => {
    const db = await open();
    await load(db, 1, { 1: 1 }, { table: itemWith({ value: 'integer' }) });
    await query(db, 'create view psb.report as select value from psa.item');
    expect(await failure(applyTable(db, item))).toMatchObject({
      code: 'CHANGE_BLOCKED',
      message: expect.stringContaining('psb.report'),
    });
  });

  test('keep their shape through a computed column while the stored type widens', async () => {
    const db = await open();
    await load(db, 1, { 1: 10 }, { table: itemWith({ value: 'integer' }) });
    await query(db, 'create view psb.report as select value from psb.item');
    const table = itemWith(
      { value: { type: 'numeric', exposeAs: 'exact' } },
      { computed: { value: { type: 'integer', sql: 'floor(value)' } } },
    );
    await load(db, 2, { 1: '11.5' }, { table });
    expect(await query(db, 'table psb.report')).toEqual(['11']);
  });

  test('keep a barrier that was put on our view when a column is added', async () => {
    const db = await withReport();
    await query(db, 'alter view psb.item set (security_barrier)');
    await applyTable(db, tiered);
    expect(await query(db, `select reloptions from pg_class where oid = 'psb.item'::regclass`)).toEqual([
      '{security_barrier=true}',
    ]);
  });
});

onEveryAdapter('dropping', (open) => {
  test('takes the table as well as its name', async () => {
    const db = await open();
    const table = defineTable({ name: 'note', key: ['id'], columns: { id: 'text', fax: 'text' } });
    await applyTable(db, table);
    await dropColumn(db, table, 'fax');
    expect((await storedTables(db))[0].columns.map(({ name }) => name)).toEqual(['id']);
    await expect(dropTable(db, undefined)).rejects.toMatchObject({ code: 'INVALID_DEFINITION' });
    await dropTable(db, table);
    expect(await storedTables(db)).toEqual([]);
  });
});
