import { inMemory } from '@red/core';
import { historise, read, rejects, replayRejects, versions } from '@red/historisation';
import { codeCategory } from '@red/registry';
import { describe, expect, test } from 'vitest';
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
  timelineOf,
  valuesOf,
} from './support/deliveries.js';

// Records are parsed before any adapter sees them, so these tests run in memory alone.

const forced = { mode: 'delta', force: true };
const problems = async (db, table = item) =>
  (await rejects(db, table)).map(({ line, column, code }) => `${line} ${column} ${code}`);

describe('a record is rejected with its line and column', () => {
  test('where its date is empty, unreadable or the open end', async () => {
    const db = inMemory();
    await load(db, 9, file(`id,value,on\n1,a,\n2,a,soon\n3,a,${openEnd}\n4,a,${day(2)}`), {
      ...forced,
      dateColumn: 'on',
    });
    expect(await problems(db)).toEqual(['2 on VALUE_REQUIRED', '3 on INVALID_VALUE', '4 on INVALID_VALUE']);
    expect(await valuesOf(db)).toEqual({ 4: 'a' });
  });

  test('where its sequence number is empty, or neither a number nor a time', async () => {
    const db = inMemory();
    await load(db, 1, file('id,value,n\n1,a,\n2,a,next\n3,a,7'), { ...forced, sequenceColumn: 'n' });
    expect(await problems(db)).toEqual(['2 n VALUE_REQUIRED', '3 n INVALID_VALUE']);
    expect(await valuesOf(db)).toEqual({ 3: 'a' });
  });

  test('where the start or the end of its validity cannot be read', async () => {
    const db = inMemory();
    const table = itemWith({}, { validity: { from: 'from', to: 'to', end: 'inclusive' } });
    await load(db, 9, file(`id,value,from,to\n1,a,soon,\n2,a,${day(1)},never\n3,a,${day(1)},`), {
      ...forced,
      table,
    });
    expect(await problems(db, table)).toEqual(['2 from INVALID_VALUE', '3 to INVALID_VALUE']);
    expect(await valuesOf(db, { table })).toEqual({ 3: 'a' });
  });

  test('where a value is a function, an invalid Date or an object that contains itself', async () => {
    const db = inMemory();
    const table = itemWith({ at: 'timestamp', data: 'json' });
    const [sound, circular] = [{ value: 'a', at: null, data: null }, {}];
    circular.self = circular;
    const records = [{ value: () => 'a' }, { at: new Date(Number.NaN) }, { data: circular }, {}];
    await load(
      db,
      1,
      records.map((record, id) => ({ id, ...sound, ...record })),
      { ...forced, table },
    );
    expect(await problems(db, table)).toEqual([
      '1 value INVALID_VALUE',
      '2 at INVALID_VALUE',
      '3 data INVALID_VALUE',
    ]);
    expect(await read(db, table)).toEqual([{ id: '3', ...sound }]);
  });

  test('where it has the wrong number of fields and the transform fails on it', async () => {
    const db = inMemory();
    const transform = ({ id, value }) => ({ id, value: value.toUpperCase() });
    await load(db, 1, file('id,value\n1\n2,b'), { ...forced, transform });
    expect(await rejects(db, item)).toMatchObject([{ line: 2, code: 'FIELD_COUNT', record: '1' }]);
    expect(await valuesOf(db)).toEqual({ 2: 'B' });
  });
});

test('a Date in a rejected object is kept, and is replayed as the same instant', async () => {
  const db = inMemory();
  const table = itemWith({ value: 'integer', at: 'timestamp' });
  const at = '2020-03-01T10:00:00.123Z';
  const { id: run } = await load(db, 1, [{ id: '1', value: 'x', at: new Date(at) }], { ...forced, table });
  await replayRejects(db, table, { run, fix: (fields) => ({ ...fields, value: 1 }) });
  expect(await read(db, table)).toEqual([{ id: '1', value: 1, at }]);
});

test('an empty text in a coded column is NULL, and no unmatched value', async () => {
  const db = inMemory();
  const kinds = await codeCategory(db, { name: 'kind', codes: ['box'] });
  const table = itemWith({ value: { type: 'text', codes: 'kind' } });
  await load(db, 1, { 1: '', 2: 'box' }, { table });
  expect([await valuesOf(db, { table }), await kinds.unmatched()]).toEqual([{ 1: null, 2: 'box' }, []]);
});

test('an inclusive end that has a time of day includes that microsecond, and no later one', async () => {
  const db = inMemory();
  const table = itemWith(
    {},
    { businessTime: 'timestamp', validity: { from: 'from', to: 'to', end: 'inclusive' } },
  );
  await load(db, 9, file(`id,value,from,to\n1,a,${day(1)},${day(2)} 10:00`), { table });
  expect(await versions(db, table, { id: '1' })).toMatchObject([{ to: `${day(2)}T10:00:00.000001Z` }]);
});

describe('a delete marker', () => {
  test.each([
    [true, { 3: 'b', 4: 'b' }],
    [false, { 1: 'b', 2: 'b', 4: 'b' }],
  ])('of %s matches each way to write that boolean, and no empty field', async (value, left) => {
    const db = inMemory();
    await load(db, 1, { 1: 'a', 2: 'a', 3: 'a', 4: 'a' });
    const source = file('id,value,flag\n1,b,TRUE\n2,b,1\n3,b,false\n4,b,');
    await load(db, 2, source, { mode: 'delta', deleted: { column: 'flag', value } });
    expect(await valuesOf(db)).toEqual(left);
  });

  const marked = { mode: 'delta', deleted: { column: 'op', value: 'D' } };

  test('needs only the key, but a row beside it needs all columns', async () => {
    const db = inMemory();
    await load(db, 1, { 1: 'a', 2: 'a' });
    expect(await codeOf(load(db, 2, file('id,op\n1,D\n2,U'), marked))).toBe('MISSING_COLUMN');
    await load(db, 2, file('id,op\n1,D'), marked);
    expect(await valuesOf(db)).toEqual({ 2: 'a' });
  });

  test('that follows another in a change feed counts as unchanged', async () => {
    const db = inMemory();
    const feed = file(`id,value,op,on\n1,a,I,${day(1)}\n1,,D,${day(2)}\n1,,D,${day(3)}`);
    const run = await load(db, 9, feed, { ...marked, dateColumn: 'on' });
    expect(run.counts).toEqual(counts({ read: 3, added: 1, deleted: 1, unchanged: 1 }));
    expect(await timelineOf(db, '1')).toBe('a[1,2)');
  });
});

test('the error for a header of many unknown columns names a few, and counts the rest', async () => {
  const unknown = Array.from({ length: 50 }, (_, index) => `c${index}`);
  const { code, message } = await failure(
    historise(inMemory(), item, file(`id,value,${unknown}\n1,a,${unknown}`)),
  );
  const [named, rest] = [message.match(/"c\d+"/g).length, Number(/and (\d+) more/.exec(message)[1])];
  expect([code, named + rest]).toEqual(['UNKNOWN_COLUMN', 50]);
});
