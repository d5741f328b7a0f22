import { defineTable, transact } from '@red/core';
import { historise, reverse, storedTables, verify } from '@red/historisation';
import fc from 'fast-check';
import { expect, test } from 'vitest';
import { onEveryAdapter } from '../../../test/support/adapters.js';
import { tinySizes, withSizes } from '../../../test/support/sizes.js';
import { storageOf } from '../src/store/storage-of.js';
import { effort, seed } from './model/stage.js';

const parent = defineTable({ name: 'parent', key: ['id'], columns: { id: 'integer' } });
const changeLog = { dateColumn: 'time', sequenceColumn: 'place', deleted: { column: 'gone', value: 'true' } };
const keys = [1, 2, 3, 4, 5, 6];
const at = (step) => `2026-03-01T00:00:00.${String(step * 50).padStart(6, '0')}Z`;

const often = (usual, ...others) =>
  fc.oneof({ arbitrary: usual, weight: 15 }, { arbitrary: fc.constantFrom(...others), weight: 1 });
const event = fc.record({
  id: fc.constantFrom(...keys),
  // Mostly later than the event before it.
  gap: often(fc.constant(1), 0, -3),
  kind: often(fc.constantFrom('row', 'row', 'row', 'gone'), 'partial', 'undated', 'open end', 'unordered'),
  amount: often(fc.constantFrom('1', '1.0', '2', '3', '4', null), 'x'),
  seen: fc.constantFrom('a', 'b\t"'),
  parent: fc.constantFrom('1', '1', '2', null),
});

function recordsOf(loads) {
  let step = 20;
  return loads.map((events) =>
    events.map(({ id, gap, kind, amount, ...others }, place) => {
      step = Math.max(0, step + gap);
      const time = { undated: null, 'open end': '9999-12-31T00:00:00Z' }[kind];
      return {
        id: String(id),
        ...(kind === 'gone' ? { gone: 'true' } : { ...others, ...(kind !== 'partial' && { amount }) }),
        time: time === undefined ? at(step) : time,
        place: kind === 'unordered' ? null : String(place),
      };
    }),
  );
}

/** All that the loads and the reversal of one have stored, with each run as its position. */
async function storedBy(db, name, loads, reversed) {
  const table = defineTable({
    name,
    key: ['id'],
    businessTime: 'timestamp',
    columns: {
      id: { type: 'integer', personal: true },
      amount: { type: 'numeric', optional: true },
      seen: { type: 'text', tracked: false },
      parent: { type: 'integer', references: 'parent' },
    },
  });
  const rows = keys.map((id) => ({ id, amount: 1, seen: 'a', parent: 1 }));
  const runs = [await historise(db, table, rows.slice(0, 4), { businessDate: at(20) })];
  // Every key gets its number in the same order.
  await historise(
    db,
    table,
    rows.slice(4).map(({ id }) => ({ id, gone: 1 })),
    {
      mode: 'delta',
      deleted: { column: 'gone', value: 1 },
      businessDate: at(0),
    },
  );
  for (const records of loads)
    runs.push(
      await historise(db, table, Object.assign(records, { changeLog }), {
        force: true,
        businessDate: at(25),
      }),
    );
  const stored = (await storedTables(db)).find((each) => each.name === name);
  const snapshot = () =>
    transact(db, async (tx) => {
      const { history, staging, links, control } = storageOf(tx).table(stored);
      const span = (step) =>
        control.touchedKeys({
          overlapping: Array(2).fill(
            at(step)
              .replace('T', ' ')
              .replace(/\.?0*Z/, '+00'),
          ),
        });
      const parts = {
        versions: await history.select({ keys, knownAt: 'ever' }),
        statements: [...(await history.storedStatements('default', keys, '0001-01-01 00:00:00+00'))].flatMap(
          ([bsk, items]) => items.map((item) => ({ bsk, ...item })),
        ),
        staged: (await staging.find({})).filter(({ run }) => run !== runs[0].id),
        links: await links.of(keys),
        touched: await Promise.all([18, 22, 28, 34].map(async (step) => ({ step, keys: await span(step) }))),
      };
      const plain = (key, value) =>
        /^known|^fields$/.test(key) ? undefined : /run$/i.test(key) && value ? value - runs[0].id : value;
      const textOf = (item) => JSON.stringify(item, Object.keys(item).sort());
      return Object.values(parts).map((items) => JSON.parse(JSON.stringify(items, plain)).map(textOf).sort());
    });
  const loaded = await snapshot();
  await reverse(db, runs[1 + (reversed % loads.length)].id);
  return { counts: runs.map(({ counts }) => counts), loaded, reversed: await snapshot() };
}

onEveryAdapter('records with their own dates', (open, adapter) => {
  test('store the same by their cases as one by one', { timeout: 120_000 * effort }, async () => {
    const db = await open();
    await historise(db, parent, [{ id: 1 }, { id: 2 }]);
    let count = 0;
    const loads = fc.array(fc.array(event, { maxLength: 16, size: 'max' }), { minLength: 1, maxLength: 3 });
    const sizes = fc.oneof(fc.constant({ minKeysForCases: 0 }), tinySizes);
    await fc.assert(
      fc.asyncProperty(loads, sizes, fc.nat(), async (events, given, reversed) => {
        const store = () => storedBy(db, `t${++count}`, recordsOf(events), reversed);
        expect(await withSizes(given, store)).toEqual(await withSizes({ copiesBytes: false }, store));
      }),
      { seed, numRuns: effort * (adapter === 'memory' ? 100 : 4), endOnFailure: adapter !== 'memory' },
    );
    expect((await verify(db)).problems).toEqual([]);
  });
});
