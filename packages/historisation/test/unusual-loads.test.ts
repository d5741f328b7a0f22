import { postgres } from '@red/connectors';
import { defineTable, inMemory } from '@red/core';
import { applyRetention, setRetention } from '@red/gdpr';
import {
  applyTable,
  backfill,
  correct,
  historise,
  historiseAll,
  read,
  rejects,
  reverse,
  storedTables,
} from '@red/historisation';
import { describe, expect, test } from 'vitest';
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
  openEnd,
  rowsOf,
  timelineOf,
  valuesOf,
} from './support/deliveries.js';

/** An incremental source that always gives these records. `starts` has the cursor that each reading began at. */
function incremental(records, cursor = '1') {
  const starts = [];
  function since(start) {
    starts.push(start);
    return Object.assign([...records], { cursor: () => cursor });
  }
  return { cursorName: 'feed', since, starts };
}

onEveryAdapter('an incremental source', (open) => {
  test('whose cursor another run has moved while it was read does not overwrite the newer values', async () => {
    const db = await open();
    async function* slow() {
      yield { id: '1', value: 'older' };
      await historise(db, item, incremental(rowsOf({ 1: 'newer' }), '2'));
    }
    const overtaken = { cursorName: 'feed', since: () => Object.assign(slow(), { cursor: () => '1' }) };
    expect(await codeOf(historise(db, item, overtaken))).toBe('CURSOR_MOVED');
    expect(await valuesOf(db)).toEqual({ 1: 'newer' });
    const next = incremental([]);
    await historise(db, item, next);
    expect(next.starts).toEqual(['2']);
  });
});

describe('an incremental source', () => {
  test('is refused as a full delivery and as a retry, and only it can be compared whole', async () => {
    const db = inMemory();
    const events = itemWith({}, { events: true });
    for (const [table, source, options, problem] of [
      [item, incremental([]), { mode: 'full' }, 'compareAll: true'],
      [item, incremental([]), { retryOf: 1 }, 'no retryOf'],
      [item, [], { compareAll: true }, 'a source with a cursor'],
      [events, incremental([]), { compareAll: true }, 'a dateColumn'],
    ])
      expect(await failure(historise(db, table, source, options))).toMatchObject({
        code: 'INVALID_OPTIONS',
        message: expect.stringContaining(problem),
      });
    expect(await storedTables(db)).toEqual([]);
  });

  test('that cannot be opened fails the load without its own message', async () => {
    const cause = new Error('secret');
    const since = () => {
      throw cause;
    };
    expect(await failure(historise(inMemory(), item, { cursorName: 'feed', since }))).toMatchObject({
      code: 'SOURCE_FAILED',
      message: expect.not.stringContaining('secret'),
      cause,
    });
  });

  test('is read from its start again when its domain takes a column from another field', async () => {
    const db = inMemory();
    const source = incremental([{ id: '1', old: 'a', new: 'b' }]);
    const from = (value) => itemWith({}, { domains: { north: { columns: { value } } } });
    for (const field of ['old', 'old', 'new'])
      await historise(db, from(field), source, { unknownColumns: 'ignore' });
    expect(source.starts).toEqual([undefined, '1', undefined]);
    expect(await valuesOf(db, { table: from('new') })).toEqual({ 1: 'b' });
  });

  test('of rows with their own validity is compared whole over all of each interval', async () => {
    const db = inMemory();
    const table = itemWith({}, { validity: { from: 'from', to: 'to', end: 'exclusive' } });
    const row = (id, value, from, to) => ({ id, value, from: day(from), to: day(to) });
    const source = incremental([row('same', 'a', 1, 9), row('cut', 'a', 1, 9)]);
    await historise(db, table, source);
    await historise(db, table, [row('cut', 'b', 3, 5)], { mode: 'delta' });
    const run = await historise(db, table, source, { compareAll: true });
    expect(run.counts).toEqual(counts({ read: 2, unchanged: 1, changed: 1 }));
    expect(await timelineOf(db, 'cut', { table })).toBe('a[1,9)');
  });
});

onSqlAdapters("a source in the warehouse's own database", (open) => {
  test('is loaded whole into a table that is defined but has no load yet', async () => {
    const db = await open();
    await applyTable(db, item);
    const run = await historise(db, item, postgres(db, { query: "select '1' as id, 'a' as value" }));
    expect([run.counts.added, await valuesOf(db)]).toEqual([1, { 1: 'a' }]);
  });
});

onEveryAdapter('the rejects of a held load', (open) => {
  test("go when a later load's staging expires", async () => {
    const db = await open();
    const table = itemWith({ value: 'integer' }, { stagingDays: 0 });
    const { run } = (await failure(load(db, 1, { 1: 'x' }, { table, mode: 'delta' }))).details;
    const kept = () => rejects(db, table, { run, replayed: true });
    await load(db, 2, { 2: 2 }, { table, mode: 'delta' });
    expect(await kept()).toHaveLength(1);
    await expect.poll(() => load(db, 3, { 3: 3 }, { table, mode: 'delta' }).then(kept)).toEqual([]);
  });
});

onEveryAdapter('a date that is widened to a timestamp', (open) => {
  test('becomes the first moment of its day, also where summer time skips midnight', async () => {
    const db = await open();
    const typed = (value) => itemWith({ value }, { timeZone: 'America/Sao_Paulo' });
    await load(db, 1, { 1: '2017-10-15' }, { table: typed('date') });
    await applyTable(db, typed('timestamp'));
    expect(await valuesOf(db, { table: typed('timestamp') })).toEqual({ 1: '2017-10-15T03:00:00.000Z' });
  });
});

describe('a changed definition is refused', () => {
  test('where it renames a column to the name of another that is stored', async () => {
    const db = inMemory();
    await load(db, 1, [{ id: '1', value: 'a', note: 'n' }], { table: itemWith({ note: 'text' }) });
    const columns = { id: 'text', note: { type: 'text', renamedFrom: 'value' } };
    expect(await failure(applyTable(db, defineTable({ name: 'item', key: ['id'], columns })))).toMatchObject({
      code: 'INCOMPATIBLE_CHANGE',
      message: expect.stringContaining('"value" cannot be renamed to "note"'),
    });
  });

  test('by a load where a reference leads to another table under a new name', async () => {
    const db = inMemory();
    const referring = (name, table) =>
      itemWith({}, { references: { [name]: { table, columns: ['value'] } } });
    await load(db, 1, { 1: 'a' }, { table: referring('buyer', 'customer') });
    expect(await codeOf(load(db, 2, { 1: 'a' }, { table: referring('seller', 'supplier') }))).toBe(
      'PROTECTION_WEAKENED',
    );
  });
});

test.each([
  ['date', "'2026-03-01'"],
  ['timestamp', "'2026-03-01T09:30:00Z'"],
])('the open end is no business %s, and the error shows one', async (businessTime, example) => {
  const loading = historise(inMemory(), itemWith({}, { businessTime }), rowsOf({ 1: 'a' }), {
    businessDate: openEnd,
  });
  expect(await failure(loading)).toMatchObject({
    code: 'INVALID_OPTIONS',
    message: expect.stringMatching(`is the open end.*${example}`),
  });
});

test('several files that are sent again together each replace their earlier run', async () => {
  const db = inMemory();
  const send = (value) =>
    historiseAll(
      db,
      ['1', '2'].map((id) => ({
        table: item,
        source: file(`id,value\n${id},${value}\n${id}${value},${value}`, { fileName: `${id}.csv` }),
        businessDate: day(1),
        mode: 'delta',
        ifLoaded: 'reverse',
      })),
    );
  await send('a');
  await send('b');
  expect(await valuesOf(db)).toEqual({ 1: 'b', '1b': 'b', 2: 'b', '2b': 'b' });
});

test('a backfill leaves a purged file out, but not new files of content that another load also brought', async () => {
  const db = inMemory();
  const files = (...days) =>
    days.map((number) => ({
      source: file('id,value\n1,a', { fileName: `${number}.csv` }),
      businessDate: day(number),
    }));
  const [, second] = await backfill(db, item, files(1, 2));
  await reverse(db, second.id, { purge: true });
  expect((await backfill(db, item, files(1, 2, 3))).map(({ status }) => status)).toEqual([
    'skipped',
    'skipped',
    'done',
  ]);
});

describe('a correction that would have no effect', () => {
  test('names the latest of the corrections that hold over it', async () => {
    const db = inMemory();
    const state = (value, to) =>
      correct(db, item, { row: { id: '1', value }, from: day(1), to, reason: 'test' });
    await state('a', day(5));
    const latest = await state('b', day(3));
    expect((await failure(state('c', undefined))).details).toMatchObject({
      cause: 'outranked',
      run: latest.id,
    });
  });

  test('is refused where it lies before what retention keeps', async () => {
    const db = inMemory();
    await load(db, 1, { 1: 'a' });
    await setRetention(db, { table: item, historyDays: 1 });
    await applyRetention(db);
    const early = { row: { id: '1', value: 'c' }, from: day(2), to: day(3), reason: 'test' };
    expect(await codeOf(correct(db, item, early))).toBe('BEHIND_HORIZON');
    expect(await read(db, item)).toEqual([{ id: '1', value: 'a' }]);
  });
});
