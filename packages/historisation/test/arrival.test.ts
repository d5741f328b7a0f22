import { writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { csv, json, xlsx } from '@red/connectors';
import { correct, historise, historiseAll, replayRejects, reverse, verify } from '@red/historisation';
import { expect, test } from 'vitest';
import { onEveryAdapter, scratchFolder } from '../../../test/support/adapters.js';
import { deferred } from '../../../test/support/deferred.js';
import { writeXlsx } from '../../connectors/test/write-xlsx.js';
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
  valuesOf,
} from './support/deliveries.js';

const table = itemWith({ value: 'integer' });
const delta = { table, mode: 'delta' };
const named = (fileName, ...lines) => file(`id,value\n${lines.join('\n')}\n`, { fileName });
const fixTo = (value) => (fields) => ({ ...fields, value });

onEveryAdapter('within a date', (open) => {
  test('a replay ranks where its original did, also when it is replayed in turn', async () => {
    const db = await open();
    await load(db, 1, { 1: 5, 2: 5, 3: 5 }, delta);
    const morning = await load(db, 1, { 1: '12x', 2: '13x', 3: 'x', 4: 1, 5: 1, 6: 1 }, delta);
    const afternoon = await load(db, 1, { 1: 99 }, delta);
    await correct(db, table, { row: { id: '3', value: 77 }, from: day(1), reason: 'counted' });
    const fix = (fields) => (fields.id === '2' ? fixTo(13)(fields) : fields);
    const replay = await replayRejects(db, table, { run: morning.id, fix });
    await replayRejects(db, table, { run: replay.id, fix: fixTo(12) });
    expect(await valuesOf(db, { table })).toMatchObject({ 1: 99, 2: 13, 3: 77 });
    await reverse(db, afternoon.id, { purge: true });
    expect(await valuesOf(db, { table })).toMatchObject({ 1: 12, 2: 13, 3: 77 });
    expect((await verify(db)).problems).toEqual([]);
  });

  test('files that failed or were held keep their order, whichever is retried first', async () => {
    const db = await open();
    await load(db, 1, named('0.csv', '1,0', '2,0', '3,0'), delta);
    expect(await codeOf(load(db, 1, named('a.csv', '1,"'), delta))).toBe('INVALID_CSV');
    expect(await codeOf(load(db, 1, named('b.csv', '1,x'), delta))).toBe('DELIVERY_HELD');
    await load(db, 1, named('c.csv', '3,3'), delta);
    await load(db, 1, named('b.csv', '2,2', '3,2'), delta);
    await load(db, 1, named('a.csv', '1,1', '2,1', '3,1'), delta);
    expect(await valuesOf(db, { table })).toEqual({ 1: 1, 2: 2, 3: 3 });
  });

  test('a full file that is sent again neither overwrites nor ends what came after it, and is not held for that', async () => {
    const db = await open();
    const full = (value) => file(csvText(manyRows(2, value)), { fileName: 'full.csv' });
    await load(db, 1, full('old'));
    const later = await load(db, 1, manyRows(20, 'later').slice(1), { mode: 'delta' });
    const again = await load(db, 1, full('new'), { ifLoaded: 'reverse' });
    expect(again.counts.deleted).toBe(0);
    expect(await valuesOf(db)).toMatchObject({ k0: 'new', k1: 'later', k19: 'later' });
    await reverse(db, later.id);
    expect(await valuesOf(db)).toEqual({ k0: 'new', k1: 'new' });
  });

  test('a retry ranks below what came after it, also if a slow load from before it commits last', async () => {
    const [db, started, release] = [await open(), deferred(), deferred()];
    async function* slow() {
      started.resolve();
      await release.promise;
      yield { id: 2, value: 0 };
    }
    const earlier = load(db, 1, slow(), delta);
    await started.promise;
    await failure(load(db, 1, named('a.csv', '1,x'), delta));
    await load(db, 1, { 1: 99 }, delta);
    release.resolve();
    await earlier;
    await load(db, 1, named('a.csv', '1,12'), delta);
    expect(await valuesOf(db, { table })).toEqual({ 1: 99, 2: 0 });
  });

  test('a file has not arrived while it is missing', async () => {
    const [db, path] = [await open(), join(scratchFolder(), 'a.csv')];
    expect(await codeOf(load(db, 1, csv(path), delta))).toBe('SOURCE_FAILED');
    await load(db, 1, { 1: 1 }, delta);
    writeFileSync(path, 'id,value\n1,2\n');
    await load(db, 1, csv(path), delta);
    expect(await valuesOf(db, { table })).toEqual({ 1: 2 });
  });

  test('a delta without a date is not retried on a later day over what came since, but with its first date', async () => {
    const db = await open();
    const source = () => file('id,value,note\n1,1,n\n2,1,n\n', { fileName: 'a.csv' });
    const tried = (today, options) =>
      historise(db, table, source(), { mode: 'delta', today: day(today), ...options });
    const lenient = { unknownColumns: 'ignore', force: true };
    expect(await codeOf(tried(1))).toBe('UNKNOWN_COLUMN');
    await load(db, 1, { 1: 99 }, delta);
    await failure(tried(2, lenient));
    const { code, details } = await failure(tried(3, lenient));
    expect([code, details.businessDate]).toEqual(['INVALID_OPTIONS', day(1)]);
    await tried(3, { ...lenient, businessDate: details.businessDate });
    expect(await codeOf(tried(4, { ...lenient, ifLoaded: 'reverse' }))).toBe('INVALID_OPTIONS');
    expect(await valuesOf(db, { table })).toEqual({ 1: 99, 2: 1 });

    const other = (today, options) =>
      historise(db, table, named('b.csv', '3,3'), { mode: 'delta', today: day(today), ...options });
    expect(await codeOf(other(5, { expectedRows: 2 }))).toBe('DELIVERY_HELD');
    expect((await other(6)).businessDate).toBe(day(6));
  });

  test('a sequence number outranks the order of arrival', async () => {
    const db = await open();
    const options = { ...delta, sequenceColumn: 'n' };
    const first = await load(
      db,
      1,
      [
        { id: 1, value: 'x', n: 9 },
        { id: 2, value: 1, n: 1 },
      ],
      options,
    );
    await load(db, 1, [{ id: 1, value: 2, n: 8 }], options);
    await replayRejects(db, table, { run: first.id, fix: fixTo(1) });
    expect(await valuesOf(db, { table })).toEqual({ 1: 1, 2: 1 });
  });

  test('a delivery without a file keeps the place of the run that retryOf names, however often it fails', async () => {
    const db = await open();
    const first = (await failure(load(db, 1, { 1: 'x' }, delta))).details.run;
    await load(db, 1, { 1: 99 }, delta);
    const second = (await failure(load(db, 1, { 1: 'y' }, { ...delta, retryOf: first }))).details.run;
    await load(db, 1, { 1: 12, 2: 12 }, { ...delta, retryOf: second });
    expect(await valuesOf(db, { table })).toEqual({ 1: 99, 2: 12 });
    const other = itemWith({}, { name: 'other' });
    expect(await codeOf(load(db, 1, { 1: 'a' }, { table: other, retryOf: first }))).toBe('INVALID_OPTIONS');
  });

  test('a delta without a date may say again what its name said before, once it has said something else', async () => {
    const db = await open();
    const status = (value, today) =>
      historise(db, item, named('status.csv', `1,${value}`), { mode: 'delta', ifLoaded: 'skip', today });
    const runs = [];
    for (const [index, value] of ['open', 'closed', 'open', 'open'].entries())
      runs.push((await status(value, day(index + 1))).status);
    expect(runs).toEqual(['done', 'done', 'done', 'skipped']);
    expect(await valuesOf(db)).toEqual({ 1: 'open' });
  });
});

onEveryAdapter('a file with several parts', (open) => {
  const rows = (id) => [
    ['id', 'value'],
    [id, 'a'],
  ];
  const book = writeXlsx({ North: rows('n'), South: rows('s') });
  const document = Buffer.from('{"North":[{"id":"n","value":"a"}],"South":[{"id":"s","value":"a"}]}');

  test.each([
    ['sheet', (sheet) => xlsx(book, { fileName: 'regions.xlsx', sheet })],
    ['path', (path) => json(document, { fileName: 'regions.json', path })],
  ])('enters once for each %s', async (_, part) => {
    const db = await open();
    const read = (name, ifLoaded) =>
      historise(db, item, part(name), { mode: 'delta', businessDate: day(1), ifLoaded });
    const statuses = [];
    for (const name of ['North', 'South', 'South']) statuses.push((await read(name, 'skip')).status);
    expect(statuses).toEqual(['done', 'done', 'skipped']);
    await read('South', 'reverse');
    expect(await valuesOf(db)).toEqual({ n: 'a', s: 'a' });
    const both = ['North', 'South'].map((name) => ({
      table: item,
      source: part(name),
      mode: 'delta',
      businessDate: day(2),
    }));
    expect(await historiseAll(db, both)).toMatchObject([{ status: 'done' }, { status: 'done' }]);
  });

  test('keeps its place when a sheet is named only in the retry', async () => {
    const db = await open();
    const read = (sheet) => load(db, 1, xlsx(book, { fileName: 'regions.xlsx', sheet }), { mode: 'delta' });
    expect(await codeOf(read(undefined))).toBe('INVALID_SHEET');
    await load(db, 1, { n: 'newer' }, { mode: 'delta' });
    await read('North');
    expect(await valuesOf(db)).toEqual({ n: 'newer' });
  });
});
