import { inMemory } from '@red/core';
import { applyTable, read, reverse } from '@red/historisation';
import { expect, test } from 'vitest';
import { onEveryAdapter } from '../../../test/support/adapters.js';
import { codeOf, csvText, failure, file, item, itemWith, load, manyRows } from './support/deliveries.js';

const heldWith = (hold) => ({ table: itemWith({}, { hold }) });
const reasonsOf = async (loading) => (await failure(loading)).details.reasons;

/** Loads the days 1 to 5, each of which ends `daily` keys, so that 400 are left. */
async function usualWeek(db, daily, options = {}) {
  for (const number of [1, 2, 3, 4, 5]) await load(db, number, manyRows(400 + (5 - number) * daily), options);
}

onEveryAdapter('the thresholds of a hold', (open) => {
  test('are stored, so that a loader whose definition lacks them goes by them', async () => {
    const db = await open();
    await load(db, 1, manyRows(150), heldWith({ maxEnded: 0.4 }));
    await load(db, 2, manyRows(100));
    expect(await reasonsOf(load(db, 3, manyRows(59)))).toEqual(['it would end 41 of 100 keys']);
    expect((await applyTable(db, item)).hold).toBeUndefined();
    expect(await codeOf(load(db, 3, manyRows(70)))).toBe('DELIVERY_HELD');
  });

  test('are learnt, so that a file which is cut at a line end at 81% is held', async () => {
    const db = await open();
    await usualWeek(db, 2);
    expect(await reasonsOf(load(db, 6, file(csvText(manyRows(324)))))).toEqual([
      'it would end 76 of 400 keys, while none of the last 5 full deliveries ended more than 2',
    ]);
    expect(await read(db, item)).toHaveLength(400);
  });
});

test.each([true, false])(
  'an unusual delivery is over all three limits (fingerprints: %s)',
  async (fingerprints) => {
    for (const [daily, allowed] of [
      [0, 20],
      [6, 30],
    ]) {
      const db = inMemory();
      await usualWeek(db, daily, { fingerprints });
      expect(await codeOf(load(db, 6, manyRows(399 - allowed), { fingerprints }))).toBe('DELIVERY_HELD');
      await load(db, 6, manyRows(400 - allowed), { fingerprints });
    }
    const db = inMemory();
    for (const number of [1, 2, 3, 4, 5]) await load(db, number, manyRows(60), { fingerprints });
    expect(await codeOf(load(db, 6, manyRows(50), { fingerprints }))).toBe('DELIVERY_HELD');
    await load(db, 6, manyRows(51), { fingerprints });
  },
);

test('a forced delivery teaches until it is reversed, or 30 others have followed', async () => {
  const db = inMemory();
  await usualWeek(db, 0);
  const forced = await load(db, 6, manyRows(360), { force: true });
  const isHeld = async () => (await load(db, 7, manyRows(330), { dryRun: true })).held.length > 0;
  expect(await isHeld()).toBe(false);
  await reverse(db, forced.id);
  expect(await isHeld()).toBe(true);
  await load(db, 6, manyRows(360), { force: true });
  for (let count = 0; count < 29; count++) await load(db, 6, manyRows(360));
  expect(await isHeld()).toBe(false);
  await load(db, 6, manyRows(360));
  expect(await isHeld()).toBe(true);
});

test('nothing is learnt from four loads, deltas, another domain, or a backfill that goes back in time', async () => {
  const table = itemWith({}, { domains: { eu: {}, us: {} } });
  const db = inMemory();
  await usualWeek(db, 0, { table, domain: 'eu' });
  const options = { table, domain: 'us' };
  for (const number of [9, 8, 7, 6, 5, 10, 11, 12]) await load(db, number, manyRows(400), options);
  await load(db, 12, manyRows(3), { ...options, mode: 'delta' });
  await load(db, 13, manyRows(340), options);
  expect(await codeOf(load(db, 13, manyRows(340), { table, domain: 'eu' }))).toBe('DELIVERY_HELD');
});

test('a late delivery is measured against the keys of its own date', async () => {
  const db = inMemory();
  for (const number of [1, 3, 4, 5, 6]) await load(db, number, manyRows(number === 1 ? 200 : 400));
  expect(await codeOf(load(db, 2, manyRows(170)))).toBe('DELIVERY_HELD');
  await load(db, 2, manyRows(200));
});

test('maxEnded takes the place of learning, unless learn is set', async () => {
  for (const [hold, reasons] of [
    [{ learn: false }, 0],
    [{ maxEnded: 0.3 }, 0],
    [{ maxEnded: 0.3, learn: true }, 1],
  ]) {
    const db = inMemory();
    await usualWeek(db, 0, heldWith(hold));
    expect((await load(db, 6, manyRows(340), { dryRun: true })).held).toHaveLength(reasons);
  }
});

test('the settings apply at any size', async () => {
  const db = inMemory();
  const bad = { id: 'x', value: '\0' };
  await load(db, 1, manyRows(4), heldWith({ maxEnded: 0, maxRejected: 0 }));
  expect(await reasonsOf(load(db, 2, manyRows(3)))).toEqual(['it would end 1 of 4 keys']);
  expect(await reasonsOf(load(db, 2, [...manyRows(4), bad]))).toEqual(['1 of its 5 records are rejected']);
  await load(db, 2, [bad], heldWith({ maxEnded: 1, maxRejected: 1 }));
  expect(await reasonsOf(load(db, 3, []))).toEqual(['it is empty']);
  expect((await load(db, 3, [], heldWith({ allowEmpty: true }))).status).toBe('done');
  expect(() => heldWith({ maxEnded: 40 })).toThrow(/such as 0.4 for 40%/);
});

test('a large turnover of keys does not hide a later file that is cut short', async () => {
  const db = inMemory();
  const from = (first) => manyRows(first + 400).slice(first);
  for (const number of [1, 2, 3, 4, 5]) await load(db, number, from(number < 3 ? 0 : 40));
  expect(await reasonsOf(load(db, 6, from(40).slice(0, 324)))).toEqual([
    'it would end 76 of 400 keys, and add 0, while none of the last 5 full deliveries shrank the table',
  ]);
  await load(db, 6, from(116));
});
