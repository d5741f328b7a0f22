import { defineTable, inMemory } from '@red/core';
import { heldDeliveries, heldDelivery, historise, read, reverse } from '@red/historisation';
import { getRun, runLog } from '@red/registry';
import { expect, test } from 'vitest';
import { onEveryAdapter } from '../../../test/support/adapters.js';
import {
  codeOf,
  csvText,
  day,
  failure,
  file,
  item,
  itemWith,
  load,
  manyRows,
  rowsOf,
  valuesOf,
} from './support/deliveries.js';

const heldRun = async (loading) => (await failure(loading)).details.run;
const named = (rows, fileName = 'a.csv') => file(csvText(rows), { fileName });
const keys = (from, to) =>
  manyRows(to)
    .slice(from)
    .map(({ id }) => ({ id }));
const waiting = async (db) => (await heldDeliveries(db)).map(({ run }) => run);

onEveryAdapter('a held delivery', (open) => {
  test('shows what it would do, and is released once, with its date and in the name of a user', async () => {
    const db = await open();
    await load(db, 1, manyRows(20));
    const rows = [...rowsOf({ k0: 'b', k1: '\0', new: 'a' }), ...manyRows(5).slice(2)];
    const run = await heldRun(load(db, 2, named(rows), { channel: 'mail' }));
    expect(await heldDelivery(db, run)).toMatchObject({
      ...{ table: 'item', businessDate: day(2), file: 'a.csv', reasons: ['it would end 15 of 20 keys'] },
      counts: { read: 6, added: 1, changed: 1, unchanged: 3, deleted: 15, rejected: 1 },
      ...{ ends: keys(5, 20), changes: [{ id: 'k0' }], rejects: [{ line: 3 }], replacedBy: undefined },
    });
    await load(db, 3, manyRows(20));
    expect(await waiting(db)).toEqual([run]);

    const release = (source) => historise(db, item, source, { release: run, user: 'ann' });
    expect(await codeOf(release(named(rows.slice(1))))).toBe('DELIVERY_CHANGED');
    const { id, businessDate } = await release(named(rows));
    expect([businessDate, (await read(db, item, { on: day(2) })).length]).toEqual([day(2), 6]);
    expect(await getRun(db, id)).toMatchObject({
      user: 'ann',
      channel: 'mail',
      parameters: { releases: run },
    });
    expect((await runLog(db, { run: id })).find(({ level }) => level === 'warning').message).toContain(
      `run ${run} was released`,
    );
    expect(await waiting(db)).toEqual([]);
    expect(await codeOf(release(named(rows)))).toBe('ALREADY_LOADED');
    await reverse(db, id);
    expect(await waiting(db)).toEqual([run]);
  });

  test('that replaces a file shows the keys which that file had', async () => {
    const db = await open();
    await load(db, 1, named(manyRows(20)));
    const run = await heldRun(load(db, 1, named(manyRows(5)), { ifLoaded: 'reverse' }));
    expect((await heldDelivery(db, run)).ends).toEqual(keys(5, 20));
    await historise(db, item, named(manyRows(5)), { release: run });
    expect(await read(db, item)).toHaveLength(5);
  });
});

test('a released delta keeps its options and its place within the date', async () => {
  const db = inMemory();
  await load(db, 1, { 1: 'a', 2: 'a', 3: 'a' });
  const rows = [
    { id: '1', value: 'held', op: 'U' },
    { id: '2', value: null, op: 'D' },
  ];
  const options = { mode: 'delta', deleted: { column: 'op', value: 'D' }, expectedRows: 9 };
  const run = await heldRun(load(db, 2, rows, options));
  expect(await heldDelivery(db, run)).toMatchObject({ ends: [{ id: '2' }], changes: [{ id: '1' }] });
  await load(db, 2, { 1: 'later' }, { mode: 'delta' });
  await historise(db, item, rows, { release: run });
  expect(await valuesOf(db)).toEqual({ 1: 'later', 3: 'a' });
});

test('a release refuses the same bytes if they are read in another way, or would now end more keys', async () => {
  const db = inMemory();
  const table = itemWith({ value: 'date' });
  const dated = (dateFormat) => file('id,value\n1,01/02/2020\n', { dateFormat });
  await load(db, 1, manyRows(20, null), { table });
  const run = await heldRun(load(db, 3, dated('DD/MM/YYYY'), { table }));
  const release = (source, more?) => failure(historise(db, table, source, { release: run, ...more }));
  expect((await release(dated('MM/DD/YYYY'))).message).toContain('is read in another way');
  expect((await release(dated('DD/MM/YYYY'), { transform: (row) => row })).code).toBe('DELIVERY_CHANGED');
  await load(db, 2, manyRows(30, null), { table });
  expect((await release(dated('DD/MM/YYYY'))).message).toContain('would now end 30 keys instead of 20');
});

test('a source that has changed is released only if that is allowed, and if it is not much worse', async () => {
  const db = inMemory();
  await load(db, 1, manyRows(40));
  const run = await heldRun(historise(db, item, manyRows(10), { today: day(2) }));
  const release = (source, allowChanges) =>
    historise(db, item, source, { release: run, allowChanges, today: day(3) });
  expect((await failure(release(manyRows(8), false))).message).toContain('allowChanges: true');
  expect(await codeOf(release(manyRows(6), true))).toBe('DELIVERY_CHANGED');
  expect((await release(manyRows(8), true)).businessDate).toBe(day(3));
});

test('the list has the last attempt at a delivery, until a full delivery of its date is loaded', async () => {
  const db = inMemory();
  const { id } = await load(db, 1, manyRows(20));
  await heldRun(load(db, 2, named([])));
  const runs = [await heldRun(load(db, 2, named(manyRows(1)))), await heldRun(load(db, 3, []))];
  expect(await waiting(db)).toEqual(runs.toReversed());
  await load(db, 2, { k0: 'b' }, { mode: 'delta' });
  const fix = await load(db, 3, named(manyRows(20), 'fixed.csv'));
  expect(await waiting(db)).toEqual([runs[0]]);
  expect((await heldDelivery(db, runs[1])).replacedBy).toBe(fix.id);
  for (const options of [
    { release: id },
    { release: 0 },
    { allowChanges: true },
    { release: runs[0], allowChanges: true },
  ])
    expect(await codeOf(historise(db, item, [], options))).toBe('INVALID_OPTIONS');
});

test('a release is held again by a check that the first hold did not reach', async () => {
  const db = inMemory();
  const table = itemWith({}, { checks: { enough: { count: true, min: 10, onFail: 'hold' } } });
  await load(db, 1, manyRows(20), { table });
  const release = (run) => historise(db, table, manyRows(5), { release: run });
  const again = await heldRun(release(await heldRun(load(db, 2, manyRows(5), { table }))));
  expect(await heldDeliveries(db)).toMatchObject([
    { run: again, checks: ['enough'], counts: { deleted: 15 } },
  ]);
  expect((await release(again)).businessDate).toBe(day(2));
});

test('a load with children is released for each table that holds it', async () => {
  const db = inMemory();
  const columns = { item: { type: 'text', references: 'item' }, tag: 'text' };
  const tag = defineTable({ name: 'tag', key: ['item', 'tag'], columns });
  const children = [{ table: tag, from: 'tags' }];
  const tagged = (count) => manyRows(count).map((row) => ({ ...row, tags: [{ tag: 'x' }] }));
  await load(db, 1, tagged(20), { children });
  const release = (run, source = tagged(5)) => historise(db, item, source, { release: run, children });
  const ofChild = await heldRun(release(await heldRun(load(db, 2, tagged(5), { children }))));
  expect(await heldDelivery(db, ofChild)).toMatchObject({ table: 'tag', counts: { deleted: 15 } });
  expect(await waiting(db)).toEqual([ofChild]);
  expect(await codeOf(release(ofChild, tagged(6)))).toBe('DELIVERY_CHANGED');
  await release(ofChild);
  expect([(await read(db, tag, { on: day(2) })).length, await waiting(db)]).toEqual([5, []]);
});
