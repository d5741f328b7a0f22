import { read, rejects, versions } from '@red/historisation';
import { expect, test } from 'vitest';
import { onEveryAdapter } from '../../../test/support/adapters.js';
import {
  codeOf,
  counts,
  day,
  file,
  itemWith,
  load,
  openEnd,
  timelineOf,
  valuesOf,
} from './support/deliveries.js';

const validUntil = (end, settings) =>
  itemWith({}, { validity: { from: 'from', to: 'to', end }, ...settings });
const periods = (...rows) =>
  rows.map(([id, value, from, to]) => ({ id, value, from: day(from), to: to ? day(to) : null }));

onEveryAdapter('rows with their own validity', (open) => {
  test.each([
    ['inclusive', 'a[1,4) b[5,)'],
    ['exclusive', 'a[1,3) b[5,)'],
  ])('may have %s ends', async (end, expected) => {
    const db = await open();
    const table = validUntil(end);
    await load(
      db,
      20,
      [...periods(['1', 'b', 5], ['1', 'a', 1, 3]), { id: '2', value: 'x', from: day(1), to: openEnd }],
      { table },
    );
    expect(await timelineOf(db, '1', { table })).toBe(expected);
    expect(await timelineOf(db, '2', { table })).toBe('x[1,)');
  });

  test('include the whole last day on a timestamp axis', async () => {
    const db = await open();
    const table = validUntil('inclusive', { businessTime: 'timestamp' });
    await load(db, 20, periods(['1', 'a', 1, 1]), { table });
    expect(await versions(db, table, { id: '1' })).toMatchObject([{ to: `${day(2)}T00:00:00.000Z` }]);
  });

  test('are rejected where they overlap or end before they start, and their keys keep their history', async () => {
    const db = await open();
    const table = validUntil('inclusive');
    await load(db, 20, periods(['1', 'old', 1]), { table });
    await load(
      db,
      21,
      periods(['1', 'a', 1, 3], ['1', 'b', 3, 5], ['2', 'a', 3, 2], ['3', 'a', 1, 2], ['3', 'a', 3, 4]),
      { table, force: true },
    );
    expect((await rejects(db, table)).map(({ code }) => code)).toEqual([
      'OVERLAPPING_VALIDITY',
      'OVERLAPPING_VALIDITY',
      'EMPTY_INTERVAL',
    ]);
    expect(await timelineOf(db, '1', { table })).toBe('old[1,)');
    expect(await timelineOf(db, '3', { table })).toBe('a[1,5)');
  });

  test('cover just their interval in a delta, while a full delivery states absence elsewhere', async () => {
    const db = await open();
    const table = validUntil('exclusive');
    await load(db, 20, periods(['1', 'a', 1]), { table });
    await load(db, 21, periods(['1', 'b', 3, 5]), { table, mode: 'delta' });
    expect(await timelineOf(db, '1', { table })).toBe('a[1,3) b[3,5) a[5,)');
    await load(db, 22, periods(['1', 'c', 2, 4]), { table });
    await load(db, 19, periods(['1', 'late', 1]), { table });
    expect(await timelineOf(db, '1', { table })).toBe('c[2,4)');
  });
});

onEveryAdapter('events', (open) => {
  const table = itemWith({}, { events: true });

  test('belong to their date, and a full delivery replaces only that date', async () => {
    const db = await open();
    await load(db, 1, { 1: 'a', 2: 'a' }, { table });
    expect((await load(db, 2, { 3: 'a' }, { table })).counts).toEqual(counts({ read: 1, added: 1 }));
    expect((await load(db, 1, { 1: 'b' }, { table })).counts).toEqual(
      counts({ read: 1, changed: 1, deleted: 1 }),
    );
    expect(await valuesOf(db, { table, on: day(1) })).toEqual({ 1: 'b' });
    expect(await valuesOf(db, { table, on: day(2) })).toEqual({ 3: 'a' });
    expect(await valuesOf(db, { table, on: day(3) })).toEqual({});
  });

  test('may carry their dates in a delta, but no other date in a full delivery', async () => {
    const db = await open();
    const rows = [
      { id: '1', value: 'a', on: day(1) },
      { id: '2', value: 'b', on: day(2) },
    ];
    await load(db, 1, rows, { table, dateColumn: 'on' });
    expect(await rejects(db, table)).toMatchObject([{ line: 2, code: 'WRONG_DATE' }]);
    await load(db, 9, rows, { table, dateColumn: 'on', mode: 'delta' });
    expect(await timelineOf(db, '2', { table })).toBe('b[2,3)');
  });
});

onEveryAdapter('business domains', (open) => {
  const table = itemWith(
    { tier: 'text' },
    { domains: { north: { columns: { id: 'Nr', value: 'Wert' } }, south: {} } },
  );

  test('have their own names and columns, and a full delivery ends only its own keys', async () => {
    const db = await open();
    await load(db, 1, file('Nr,Wert\n1,n\n2,n'), { table, domain: 'north' });
    await load(db, 1, file('id,value,tier\n1,s,gold\n3,s,'), { table, domain: 'south' });
    expect((await load(db, 2, file('Nr,Wert\n2,n'), { table, domain: 'north' })).counts.deleted).toBe(1);
    expect(await read(db, table, { domain: 'north' })).toEqual([{ id: '2', value: 'n', tier: null }]);
    expect((await read(db, table, { on: day(1) })).map(({ id, value }) => id + value)).toEqual([
      '1n',
      '1s',
      '2n',
      '3s',
    ]);
    expect(await timelineOf(db, '1', { table, domain: 'south' })).toBe('s[1,)');
  });

  test("must be named, and refuse each other's columns", async () => {
    const db = await open();
    expect(await codeOf(load(db, 1, { 1: 'a' }, { table }))).toBe('INVALID_OPTIONS');
    expect(await codeOf(load(db, 1, file('Nr,Wert,tier\n1,a,b'), { table, domain: 'north' }))).toBe(
      'UNKNOWN_COLUMN',
    );
    expect(await codeOf(load(db, 1, file('Nr,Wert,tier\n1,a,b'), { table, domain: 'south' }))).toBe(
      'MISSING_COLUMN',
    );
  });
});
