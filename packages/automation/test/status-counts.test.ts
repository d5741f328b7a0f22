import { existsSync } from 'node:fs';
import { join } from 'node:path';
import { apply, defineCalendar, defineWarehouse, feedStatus, runJobs, status } from '@red/automation';
import { inMemory } from '@red/core';
import { historise, put } from '@red/historisation';
import fc from 'fast-check';
import { expect, onTestFinished, test, vi } from 'vitest';
import { onEveryAdapter, scratchFolder } from '../../../test/support/adapters.js';
import { customer, customers, item, landing, sale } from './support/shop.js';

const calendar = defineCalendar({});
const dayAfter = (days) => new Date(Date.UTC(2026, 2, 2 + days)).toISOString().slice(0, 10);
const stateOn = (day, days, more = {}) =>
  feedStatus(calendar, { dates: days.map(dayAfter), ...more }, Date.parse(dayAfter(day))).state;
const upTo = (length, step = 1) => Array.from({ length }, (_, at) => at * step);

onEveryAdapter('status', (open) => {
  test('counts the warnings of the last date, and the missing references', async () => {
    const db = await open();
    const sales = ['C1', 'C8', 'C9', null].map((buyer, at) => ({ id: `S${at}`, buyer, total: 1 }));
    const counts = async () => (await status(db)).tables.find(({ table }) => table === 'sale');
    await historise(db, customer, customers);
    await historise(db, sale, sales, { businessDate: dayAfter(0), expectedRows: 1, force: true });
    await historise(db, sale, [], { businessDate: dayAfter(0), mode: 'delta' });
    expect(await counts()).toMatchObject({ state: 'up to date', warnings: 1, missingReferences: 2 });
    await historise(db, customer, [{ id: 'C9', region: 'West' }], { mode: 'delta' });
    await historise(db, sale, sales, { businessDate: dayAfter(1) });
    expect(await counts()).toMatchObject({ warnings: 0, missingReferences: 1 });

    const delta = (rows, options) =>
      historise(db, sale, rows, { businessDate: dayAfter(2), mode: 'delta', ...options });
    await delta(sales, { expectedRows: 1 }).catch(() => {});
    await delta([...sales, { id: 'S9', buyer: null, total: 'few' }]);
    expect(await counts()).toMatchObject({ state: 'up to date', rejected: 1, heldDeliveries: 1 });

    await put(db, item, { id: 'tea', units: 1 });
    for (const warehouse of [undefined, defineWarehouse({ tables: [item], calendar: {} })])
      expect((await status(db, warehouse)).tables.find(({ table }) => table === 'item').state).toBe(
        'up to date',
      );
  });
});

test('files that wait are counted at once, and raise an alarm after a minute unless their job is scheduled', async () => {
  const inTwoMinutes = { at: new Date(Date.now() + 120_000) };
  for (const schedule of [undefined, '0 0 1 1 *']) {
    const [db, { warehouse, drop }] = [inMemory(), landing({ schedule })];
    drop('2026-03-01.csv', 'tea,1');
    await runJobs(db, warehouse);
    drop('2026-03-02.csv');
    drop('2026-03-03.csv', 'tea,2');
    const tables = [{ state: schedule ? 'up to date' : 'files waiting', unloadedFiles: 2 }];
    expect(await status(db, warehouse)).toMatchObject({ ok: true, tables });
    expect(await status(db, warehouse, inTwoMinutes)).toMatchObject({ ok: schedule !== undefined, tables });
    await runJobs(db, warehouse);
    expect((await status(db, warehouse)).tables).toMatchObject([{ state: 'held', unloadedFiles: 1 }]);
  }
});

test('status creates no landing folder', async () => {
  const [db, folder] = [inMemory(), join(scratchFolder(), 'elsewhere')];
  const { warehouse } = landing({ folder });
  await apply(db, warehouse);
  expect((await status(db, warehouse)).tables[0].unloadedFiles).toBe(0);
  expect(existsSync(folder)).toBe(false);
});

test('a feed that has gone quiet is late without a definition, unless none is expected', async () => {
  const db = inMemory();
  for (const day of upTo(5))
    await historise(db, item, [{ id: 'tea', units: day }], { businessDate: dayAfter(day) });
  expect((await status(db, undefined, { at: dayAfter(7) })).ok).toBe(true);
  expect(await status(db)).toMatchObject({
    ok: false,
    tables: [{ state: 'late', reason: expect.stringContaining('gone quiet') }],
  });
  const sources = { items: { table: item, source: () => [], expect: false } };
  expect((await status(db, defineWarehouse({ tables: [item], sources }))).ok).toBe(true);
});

test.each([
  ['daily', upTo(20), 2],
  ['daily, with one outage', [-40, ...upTo(20)], 2],
  ['on working days', upTo(26).filter((day) => day % 7 < 5), 5],
  ['weekly', upTo(6, 7), 11],
])('a feed that delivers %s may be silent for some days', (_, days, silence) => {
  expect([silence, silence + 1].map((wait) => stateOn(days.at(-1) + wait, days))).toEqual([
    'up to date',
    'late',
  ]);
});

test('a table with few dates is never quiet, and a feed that runs behind is judged by its last arrival', () => {
  expect(stateOn(900, upTo(3))).toBe('up to date');
  expect([30, 33].map((day) => stateOn(day, upTo(20), { lastArrival: dayAfter(30) }))).toEqual([
    'up to date',
    'late',
  ]);
});

test('a feed that keeps to its days of the week is never quiet once it has done so for two weeks', () => {
  fc.assert(
    fc.property(
      fc.subarray(upTo(7), { minLength: 1 }),
      fc.integer({ min: 15, max: 200 }),
      (weekdays, today) => {
        expect(
          stateOn(
            today,
            upTo(today).filter((day) => weekdays.includes(day % 7)),
          ),
        ).toBe('up to date');
      },
    ),
  );
});

const hour = 3_600_000;

test('a feed that is loaded around the clock is late after hours', async () => {
  onTestFinished(() => vi.useRealTimers());
  vi.useFakeTimers({ toFake: ['Date'], now: Date.parse(dayAfter(0)) });
  const db = inMemory();
  for (const units of upTo(60)) {
    vi.setSystemTime(Date.now() + 6 * hour);
    await historise(db, item, [{ id: 'tea', units }]);
  }
  const after = async (hours) =>
    (await status(db, undefined, { at: new Date(Date.now() + hours * hour) })).tables[0];
  expect((await after(9)).state).toBe('up to date');
  expect((await after(11)).reason).toContain('at least every 6 hours, and has none after 2026-03-17T00:00');
});

test('a feed that keeps to its hours of the week is never quiet', () => {
  const someOf = (length) => fc.subarray(upTo(length), { minLength: 1 });
  fc.assert(
    fc.property(someOf(7), someOf(24), fc.integer({ min: 15 * 24, max: 35 * 24 }), (weekdays, hours, now) => {
      const loads = upTo(now).filter(
        (at) => weekdays.includes(Math.floor(at / 24) % 7) && hours.includes(at % 24),
      );
      const instantOf = (at) => Date.parse(dayAfter(0)) + at * hour;
      const facts = {
        dates: loads.map((at) => dayAfter(Math.floor(at / 24))),
        arrivals: loads.map(instantOf),
      };
      expect(feedStatus(calendar, facts, instantOf(now)).state).toBe('up to date');
    }),
  );
});
