import { inMemory } from '@red/core';
import { applyRetention, defineErasure, erase, setRetention } from '@red/gdpr';
import { changes, correct, diff, dropColumn, historise, reverse, verify, versions } from '@red/historisation';
import { expect, onTestFinished, test, vi } from 'vitest';
import { onEveryAdapter } from '../../../test/support/adapters.js';
import { collect, itemWith, load, manyRows } from './support/deliveries.js';

const table = itemWith({ email: { type: 'text', personal: true } });
const dayOf = (number) => new Date(Date.UTC(2000, 0, 1 + number)).toISOString().slice(0, 10);
const rowOf = (number) => ({ id: '1', value: `v${number}`, email: `e${number}` });
const deliver = (db, number, day, mode) =>
  historise(db, table, [rowOf(number)], { businessDate: dayOf(day), mode });

const searches = [
  'filter',
  'find',
  'findLast',
  'some',
  'every',
  'map',
  'flatMap',
  'reduce',
  'sort',
  'toSorted',
];

/** How often array methods call their callbacks, which is how this code looks at versions, statements and runs. */
async function callsDuring(work) {
  let calls = 0;
  const originals = Object.fromEntries(searches.map((name) => [name, Array.prototype[name]]));
  const counting =
    (callback) =>
    (...given) => {
      calls++;
      return callback(...given);
    };
  for (const [name, original] of Object.entries(originals)) {
    Array.prototype[name] = function (callback, ...others) {
      return original.call(this, callback && counting(callback), ...others);
    };
  }
  try {
    await work();
  } finally {
    Object.assign(Array.prototype, originals);
  }
  return calls;
}

const feeds = {
  'full deliveries, day after day': (db, number) => deliver(db, number, number, 'full'),
  'deltas, day after day': (db, number) => deliver(db, number, number, 'delta'),
  'deltas of one day': (db, number) => deliver(db, number, 0, 'delta'),
  'deliveries that go back in time': (db, number) =>
    deliver(db, number, 1000 - number, number % 3 ? 'delta' : 'full'),
  'deliveries, corrections and reversals': async (db, number) => {
    const interval = { from: dayOf(number), to: dayOf(number + 1), reason: 'Recounted' };
    if (number % 4 === 3) return correct(db, table, { row: rowOf(number), ...interval });
    const run = await deliver(db, number, number, number % 8 < 4 ? 'full' : 'delta');
    return number % 4 === 1 ? reverse(db, run.id) : run;
  },
};

/** In an order in which each leaves enough history for the next. */
const operations = {
  verify: async (db) => expect((await verify(db)).problems).toEqual([]),
  changes: (db) => collect(changes(db, table)),
  versions: (db) => versions(db, table, { id: '1' }, { knownAt: 'ever' }),
  diff: (db) => diff(db, table, { from: { on: dayOf(0) } }),
  purge: (db, first) => reverse(db, first.id, { purge: true }),
  'a late delivery': (db) => deliver(db, -1, 1, 'full'),
  'the reversal of a long correction': async (db) => {
    const interval = { from: dayOf(0), to: dayOf(2000), reason: 'Wrong throughout' };
    await reverse(db, (await correct(db, table, { row: rowOf(-2), ...interval })).id);
  },
  erasure: async (db) => {
    await defineErasure(db, table, { action: 'anonymise' });
    await erase(db, table, { id: '1' });
  },
  dropColumn: (db) => dropColumn(db, table, 'value'),
  retention: async (db) => {
    await setRetention(db, { table: table.name, historyDays: 30 });
    await applyRetention(db);
  },
};

test.each(Object.keys(feeds))('work on one key grows in line with its runs: %s', async (feed) => {
  async function callsAfter(count) {
    const db = inMemory();
    const first = await feeds[feed](db, 0);
    for (let number = 1; number < count; number++) await feeds[feed](db, number);
    const calls = {};
    for (const [name, operation] of Object.entries(operations))
      calls[name] = await callsDuring(() => operation(db, first));
    return calls;
  }
  const [few, many] = [await callsAfter(24), await callsAfter(240)];
  expect(few.purge).toBeGreaterThan(24);
  expect(Object.keys(operations).filter((name) => many[name] > 12 * few[name])).toEqual([]);
});

test('a long purge lets the event loop run', async () => {
  const db = inMemory();
  const runs = [];
  for (let number = 0; number < 20; number++) runs.push(await deliver(db, number, number, 'delta'));
  // By this clock every step takes a second.
  let now = performance.now();
  const clock = vi.spyOn(performance, 'now').mockImplementation(() => (now += 1000));
  onTestFinished(() => clock.mockRestore());
  let turns = 0;
  let next = setImmediate(function count() {
    turns++;
    next = setImmediate(count);
  });
  await reverse(db, runs[0].id, { purge: true });
  clearImmediate(next);
  expect(turns).toBeGreaterThanOrEqual(19);
});

const small = (db, number) => load(db, number, { k1: `v${number}` }, { mode: 'delta' });

test('the feed of changes keeps the order of runs that touch more than a batch of keys', async () => {
  const db = inMemory();
  const large = (number) => load(db, number, manyRows(5001), { mode: 'delta' });
  const lastKey = () => load(db, 3, { k5000: 'b' }, { mode: 'delta' });
  const runs = [await small(db, 1), await large(2), await lastKey(), await large(4), await small(db, 5)];
  const expected = runs.flatMap(({ id, counts }) => Array(counts.added + counts.changed).fill(id));
  expect((await collect(changes(db, itemWith()))).map(({ run }) => run)).toEqual(expected);
});

onEveryAdapter('the feed of changes', (open) => {
  test('reads many small runs together', async () => {
    const db = await open();
    for (let number = 1; number <= 8; number++) await small(db, number);
    const transactions = vi.spyOn(db, 'transaction');
    expect(await collect(changes(db, itemWith()))).toHaveLength(8);
    expect(transactions).toHaveBeenCalledTimes(3);
  });

  test('shows a row as added by the run that first has it once an earlier run is purged', async () => {
    const db = await open();
    const purged = await load(db, 1, { 1: 'a' });
    const second = await load(db, 2, { 1: 'a' });
    await reverse(db, purged.id, { purge: true });
    expect(await collect(changes(db, itemWith(), { until: second.knownAt }))).toMatchObject([
      { change: 'added', run: second.id, from: '2020-03-02', after: { value: 'a' } },
    ]);
  });
});
