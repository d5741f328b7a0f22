import { apply, defineCalendar, defineWarehouse, plan, runJobs } from '@red/automation';
import { csv } from '@red/connectors';
import { defineTable, sql } from '@red/core';
import { dayInZone } from '@red/core/internal';
import { applyTable, historise, read, readJoined, storedTables } from '@red/historisation';
import { expect, test } from 'vitest';
import { item, itemWith, load, valuesOf } from '../packages/historisation/test/support/deliveries.js';
import { onEveryAdapter, onSqlAdapters } from './support/adapters.js';

const inView = (db, table) => db.query(sql`select value from ${db.name('psb', table)}`);

test.each(['PST', 'bst', 'AET', 'IST', 'SystemV/EST5EDT'])('%s is no name of a time zone', (timeZone) => {
  expect(() => itemWith({}, { timeZone })).toThrow(/zone name such as/);
  expect(() => defineCalendar({ timeZone })).toThrow(/name a time zone/);
  expect(() => csv(Buffer.from('id\n'), { timeZone })).toThrow(/zone name such as/);
});

onEveryAdapter('the zone of a table', (open, adapter) => {
  // Midnight came twice in Havana on that day. PST and BST are names that earlier definitions may have.
  test.each([
    ['CET', '2020-07-01', '2020-06-30T22:00:00.000Z'],
    ['PST', '2020-07-01', '2020-07-01T07:00:00.000Z'],
    ['BST', '2020-07-01', '2020-06-30T18:00:00.000Z'],
    ['America/Havana', '2020-11-01', '2020-11-01T04:00:00.000Z'],
  ])('%s means the same to Node and to Postgres', async (timeZone, date, midnight) => {
    const db = await open();
    const tableWith = (type) => ({ ...itemWith({ at: type }), timeZone });
    await historise(db, tableWith('date'), [{ id: '1', value: 'a', at: date }]);
    const widened = await applyTable(db, tableWith('timestamp'));
    expect(await read(db, widened)).toEqual([{ id: '1', value: 'a', at: midnight }]);
    const again = await historise(db, widened, [{ id: '1', value: 'a', at: date }]);
    expect(again.counts.unchanged).toBe(1);
    if (adapter !== 'memory') expect(await inView(db, 'item')).toEqual([{ value: 'a' }]);
  });
});

// These zones are 26 hours apart, so they never have the same date.
const [behind, ahead] = ['Etc/GMT+12', 'Pacific/Kiritimati'];

function warehouseIn(timeZone, table) {
  return defineWarehouse({
    tables: [table],
    sources: { feed: { table, source: () => [{ id: '1', value: 'job' }] } },
    calendar: timeZone && { timeZone },
  });
}

onEveryAdapter("a calendar in another zone than a table's", (open, adapter) => {
  test.each([
    [ahead, behind],
    [behind, ahead],
  ])('decides what today is for jobs, loads, reads and views: %s', async (calendarZone, timeZone) => {
    const db = await open();
    const table = itemWith({}, { timeZone });
    await load(db, 1, { 1: 'old' }, { table });
    const warehouse = warehouseIn(calendarZone, table);
    await runJobs(db, warehouse);
    expect(await valuesOf(db, { table })).toEqual({ 1: 'job' });

    const days = [dayInZone(Date.now(), calendarZone)];
    const { businessDate } = await historise(db, table, [{ id: '1', value: 'by hand' }], { mode: 'delta' });
    expect([...days, dayInZone(Date.now(), calendarZone)]).toContain(businessDate);
    expect(await read(db, table, { where: { id: '1' } })).toEqual([{ id: '1', value: 'by hand' }]);
    if (adapter !== 'memory') expect(await inView(db, 'item')).toEqual([{ value: 'by hand' }]);
    expect((await plan(db, warehouse)).changes).toEqual([]);
  });
});

onSqlAdapters('the today of a calendar', (open) => {
  test('holds for the parent in a join, and ends with the calendar', async () => {
    const db = await open();
    const table = itemWith({}, { timeZone: behind });
    const columns = { id: 'text', of: { type: 'text', references: item.name } };
    const child = defineTable({ name: 'part', key: ['id'], columns, businessTime: 'timestamp' });
    await runJobs(db, warehouseIn(ahead, table));
    await historise(db, child, [{ id: 'p', of: '1' }]);
    expect(await readJoined(db, child, { whole: { table } })).toMatchObject([{ whole: { value: 'job' } }]);

    await apply(db, warehouseIn(undefined, table));
    expect(await storedTables(db)).not.toContainEqual(expect.objectContaining({ calendarZone: ahead }));
    expect(await read(db, table)).toEqual([]);
  });
});
