import { historise, read, rejects, versions } from '@red/historisation';
import { expect, onTestFinished, test, vi } from 'vitest';
import { onEveryAdapter } from '../../../test/support/adapters.js';
import {
  counts,
  day,
  file,
  item,
  itemWith,
  load,
  manyRows,
  openEnd,
  rowsOf,
  timelineOf,
  valuesOf,
} from './support/deliveries.js';

onEveryAdapter('the history of a key', (open) => {
  test('differing rows of a key are rejected and equal ones stored once, in either order', async () => {
    const db = await open();
    const lines = ['1,a', '1,b', '2,x', '2,x'];
    for (const [name, order, rejected] of [
      ['forward', lines, [2, 3]],
      ['backward', lines.toReversed(), [4, 5]],
    ]) {
      const table = itemWith({}, { name });
      await load(db, 1, { 1: 'a' }, { table });
      const run = await load(db, 2, file(`id,value\n${order.join('\n')}`), { table });
      expect(run.counts).toEqual(counts({ read: 4, added: 1, duplicate: 1, rejected: 2 }));
      expect((await rejects(db, table)).map(({ line }) => line)).toEqual(rejected);
      expect(await timelineOf(db, '1', { table })).toBe('a[1,)');
      expect(await timelineOf(db, '2', { table })).toBe('x[2,)');
    }
  });

  test('a first load is checked for conflicts too', async () => {
    const db = await open();
    await load(db, 1, file('id,value\n1,a\n1,b\n2,x\n2,x'));
    expect(await read(db, item)).toEqual([{ id: '2', value: 'x' }]);
  });

  test('NULL in a composite key is rejected, unless that part is nullable', async () => {
    const db = await open();
    const rows = [
      { id: '7', part: null, value: 'a' },
      { id: '8', part: 'p', value: 'a' },
    ];
    const strict = itemWith({ part: 'text' }, { key: ['id', 'part'] });
    expect((await load(db, 1, rows, { table: strict })).counts).toEqual(
      counts({ read: 2, added: 1, rejected: 1 }),
    );

    const table = itemWith(
      { part: { type: 'text', nullable: true } },
      { name: 'lenient', key: ['id', 'part'] },
    );
    await load(db, 1, rows, { table });
    await load(db, 2, rows, { table, fingerprints: false });
    expect(await versions(db, table, rows[0], { knownAt: 'ever' })).toMatchObject([
      { from: day(1), to: openEnd },
    ]);
    expect(await read(db, table)).toEqual(rows);
  });

  test('a key that returns after a gap has its old surrogate key, and staying absent writes nothing', async () => {
    const db = await open();
    await load(db, 1, { 1: 'a', 2: 'x' });
    await load(db, 2, { 2: 'x' });
    const third = await load(db, 3, { 2: 'x' });
    await load(db, 4, { 1: 'a', 2: 'x' });
    expect(await timelineOf(db, '1')).toBe('a[1,2) a[4,)');
    const ever = await versions(db, item, { id: '1' }, { knownAt: 'ever' });
    expect(new Set(ever.map(({ bsk }) => bsk)).size).toBe(1);
    expect(ever.flatMap(({ openedRun, closedRun }) => [openedRun, closedRun])).not.toContain(third.id);
    expect(await versions(db, item, { id: '2' }, { knownAt: 'ever' })).toHaveLength(1);
  });

  test('one delta with two dates of a key gives three intervals', async () => {
    const db = await open();
    await load(db, 1, { 1: 'a' });
    const feed = [
      { id: '1', value: 'a', on: day(3) },
      { id: '1', value: 'b', on: day(2) },
    ];
    await load(db, 9, feed, { mode: 'delta', dateColumn: 'on' });
    expect(await timelineOf(db, '1')).toBe('a[1,2) b[2,3) a[3,)');
  });

  test('NULL, the empty text, the word null, and another letter case are all changes', async () => {
    const db = await open();
    const values = [null, '', 'null', null, 'north rd', 'North Rd', '\\N', 'tab\tand\nline'];
    for (const [index, value] of values.entries()) await load(db, index + 1, { 1: value });
    expect((await versions(db, item, { id: '1' })).map(({ row }) => row.value)).toEqual(values);
  });

  test('a late delivery ends where a later one that changed nothing begins', async () => {
    const db = await open();
    await load(db, 1, { 1: 'a' });
    const before = await load(db, 3, { 1: 'a' });
    await load(db, 2, { 1: 'b' });
    expect(await timelineOf(db, '1')).toBe('a[1,2) b[2,3) a[3,)');
    expect(await timelineOf(db, '1', { knownAt: before.knownAt })).toBe('a[1,)');
  });

  test('three deliveries give the same timeline in all six orders', async () => {
    const db = await open();
    const deliveries = { 1: { 1: 'a', 2: 'x' }, 2: { 1: 'a' }, 3: { 1: 'b' } };
    for (const order of ['123', '132', '213', '231', '312', '321']) {
      const table = itemWith({}, { name: `order_${order}` });
      for (const number of order) await load(db, number, deliveries[number], { table });
      expect(await timelineOf(db, '1', { table }), order).toBe('a[1,3) b[3,)');
      expect(await timelineOf(db, '2', { table }), order).toBe('x[1,2)');
    }
  });

  test("times are read in the table's zone whatever Node's is, and the repeated hour is the earlier one", async () => {
    vi.stubEnv('TZ', 'Pacific/Auckland');
    onTestFinished(() => vi.unstubAllEnvs());
    const db = await open();
    const table = itemWith({ value: 'timestamp' }, { businessTime: 'timestamp', timeZone: 'Europe/Berlin' });
    await historise(db, table, file('id,value\n1,2020-10-25 02:30'), { businessDate: '2020-07-01 12:00' });
    const [{ row, from }] = await versions(db, table, { id: '1' });
    expect([row.value, from]).toEqual(['2020-10-25T00:30:00.000Z', '2020-07-01T10:00:00.000Z']);
    expect(await read(db, table, { on: '2020-07-01T09:59:59.999999Z' })).toEqual([]);
    expect(await read(db, table, { on: new Date('2020-07-01T10:00:00Z') })).toHaveLength(1);
  });

  test("the business date is today in the table's zone unless given", async () => {
    const db = await open();
    for (const timeZone of ['Pacific/Kiritimati', 'Pacific/Pago_Pago']) {
      const today = () => new Date().toLocaleDateString('sv', { timeZone });
      const table = itemWith({}, { name: timeZone, timeZone });
      const before = today();
      const run = await historise(db, table, rowsOf({ 1: 'a' }));
      expect([before, today()]).toContain(run.businessDate);
      expect(await valuesOf(db, { table })).toEqual({ 1: 'a' });
    }
  });

  test('a change in an untracked column makes no version, and a version keeps its first value', async () => {
    const db = await open();
    const table = itemWith({ seen: { type: 'integer', tracked: false } });
    for (const [index, value] of ['a', 'a', 'b', 'b'].entries()) {
      await load(db, index + 1, file(`id,value,seen\n1,${value},${index + 1}`), { table });
    }
    const ever = await versions(db, table, { id: '1' });
    expect(ever.map(({ row, from }) => [row.value, row.seen, from])).toEqual([
      ['a', 1, day(1)],
      ['b', 3, day(3)],
    ]);
  });

  test('2,000 rows of 40 columns are loaded and read back', async () => {
    const db = await open();
    const names = Array.from({ length: 38 }, (_, index) => `c${index}`);
    const table = itemWith(Object.fromEntries(names.map((name) => [name, 'integer'])));
    const rows = manyRows(2000).map((row, number) => ({
      ...row,
      ...Object.fromEntries(names.map((name, index) => [name, number + index])),
    }));
    await load(db, 1, rows, { table });
    expect(await read(db, table, { orderBy: 'c0' })).toEqual(rows);
  });

  test('values come back exact, and loading them again changes nothing', async () => {
    const db = await open();
    const table = itemWith({
      big: 'bigint',
      price: 'numeric',
      at: 'timestamp',
      data: 'json',
      ratio: 'double',
      flag: 'boolean',
    });
    const row = {
      id: '1',
      value: 'a',
      big: '9007199254740993',
      price: '1.10',
      at: '2020-03-01T10:00:00.123456Z',
      data: { a_b: 1 },
      ratio: 0.1 + 0.2,
      flag: false,
    };
    await load(db, 1, [row], { table });
    const back = await read(db, table);
    expect(back).toEqual([row]);
    expect((await load(db, 2, back, { table, fingerprints: false })).counts).toEqual(
      counts({ read: 1, unchanged: 1 }),
    );
  });
});
