import {
  changes,
  diff,
  knownNow,
  provenance,
  read,
  readStream,
  rejects,
  reverse,
  storedTables,
  versions,
} from '@red/historisation';
import { expect, test } from 'vitest';
import { onEveryAdapter } from '../../../test/support/adapters.js';
import {
  codeOf,
  collect,
  day,
  file,
  item,
  itemWith,
  load,
  manyRows,
  openEnd,
  valuesOf,
} from './support/deliveries.js';

const table = itemWith(
  { price: 'numeric', at: 'timestamp', flag: 'boolean', data: { type: 'json', optional: true } },
  { key: ['id'] },
);
const mixed = `id,value,price,at,flag,data
1,a,10.0,2020-01-01 10:00:00.5,true,"{""b"":1,""a"":2}"
2,B,9,2020-01-01 10:00,false,
3,,-1.5,,,
4,😀,,2019-12-31 23:00-02,true,[1]
5,\uff5e,10,2020-01-01 10:00:00.25,false,`;

onEveryAdapter('reading', (open) => {
  test('filters by value and orders by code point, with NULL last', async () => {
    const db = await open();
    await load(db, 1, file(mixed), { table });
    for (const [options, expected] of [
      [{ where: { price: 10 } }, '15'],
      [{ where: { price: { gt: '-1.5', lte: 9 } } }, '2'],
      [{ where: { price: { lt: 10 }, flag: false } }, '2'],
      [{ where: { value: null } }, '3'],
      [{ where: { value: { ne: 'a' } } }, '2345'],
      [{ where: { value: { in: ['B', null] } } }, '23'],
      [{ where: { value: { notIn: ['B', null] } } }, '145'],
      [{ where: { value: { in: [] } } }, ''],
      [{ where: { value: { gte: 'a' } } }, '145'],
      [{ where: { id: { in: ['4', '2', '2', 'unknown'] } } }, '24'],
      [{ where: { at: { gt: new Date('2020-01-01T10:00:00Z') } } }, '15'],
      [{ where: { data: { eq: { a: 2, b: 1 } } } }, '1'],
      [{ orderBy: 'value' }, '21543'],
      [{ orderBy: { column: 'price', descending: true } }, '15234'],
      [{ orderBy: ['flag', { column: 'at', descending: true }], limit: 3 }, '521'],
      [{ limit: 0 }, ''],
    ]) {
      const rows = await read(db, table, options);
      expect(rows.map(({ id }) => id).join(''), JSON.stringify(options)).toBe(expected);
      expect(await collect(readStream(db, table, options))).toEqual(rows);
    }
  });

  test('takes 100,000 keys in one filter', async () => {
    const db = await open();
    await load(db, 1, { k7: 'a', k99999: 'b', other: 'c' });
    const where = { id: { in: manyRows(100_000).map(({ id }) => id) } };
    expect(await valuesOf(db, { where })).toEqual({ k7: 'a', k99999: 'b' });
  });

  test('refuses filters and times that make no sense', async () => {
    const db = await open();
    await load(db, 1, file(mixed), { table });
    for (const [options, code] of [
      [{ where: { typo: 1 } }, 'UNKNOWN_COLUMN'],
      [{ where: { price: 'ten' } }, 'INVALID_VALUE'],
      [{ where: { id: undefined } }, 'INVALID_VALUE'],
      [{ where: { price: { like: 1 } } }, 'INVALID_OPTIONS'],
      [{ orderBy: 'data' }, 'INVALID_OPTIONS'],
      [{ on: 'yesterday' }, 'INVALID_OPTIONS'],
      [{ domain: 'north' }, 'INVALID_OPTIONS'],
      [{ knownAt: 'soon' }, 'INVALID_OPTIONS'],
      [{ knownAt: '2999-01-01' }, 'KNOWN_AT_UNSETTLED'],
      [{ signal: AbortSignal.abort() }, 'CANCELLED'],
    ]) {
      expect(await codeOf(read(db, table, options))).toBe(code);
    }
  });

  test('a table that was never loaded gives nothing, and creates nothing', async () => {
    const db = await open();
    const answers = [
      await read(db, item),
      await collect(readStream(db, item)),
      await collect(changes(db, item)),
      await versions(db, item, { id: '1' }),
      await diff(db, item, { from: {} }),
      await rejects(db, item),
      await storedTables(db),
    ];
    expect(answers.flat()).toEqual([]);
  });

  test('a handle that was not awaited gets a clear error', async () => {
    const db = Promise.resolve(await open());
    for (const call of [
      () => read(db, item, { where: { id: '1' } }),
      () => load(db, 1, { 1: 'a' }),
      () => reverse(db, 1),
    ])
      await expect(call()).rejects.toMatchObject({
        code: 'INVALID_OPTIONS',
        message: expect.stringContaining('await connect()'),
      });
  });

  test('a stream shows what was known when it began, whatever is loaded between its pages', async () => {
    const db = await open();
    const rows = manyRows(6000).sort((left, right) => (left.id < right.id ? -1 : 1));
    await load(db, 1, rows.toReversed());
    const stream = readStream(db, item);
    const { value: first } = await stream.next();
    await load(db, 1, { [rows.at(-1).id]: 'b' }, { mode: 'delta' });
    expect([first, ...(await collect(stream))]).toEqual(rows);
  });

  test('a token of the present keeps its answer for every table', async () => {
    const db = await open();
    const other = itemWith({}, { name: 'other' });
    await load(db, 1, { 1: 'a' });
    await load(db, 1, { 1: 'x' }, { table: other });
    const knownAt = await knownNow(db);
    await load(db, 1, { 1: 'b' });
    await load(db, 1, { 1: 'y' }, { table: other });
    expect([await valuesOf(db, { knownAt }), await valuesOf(db, { knownAt, table: other })]).toEqual([
      { 1: 'a' },
      { 1: 'x' },
    ]);
    expect(await valuesOf(db, { knownAt: new Date() })).toEqual({ 1: 'b' });
  });

  test('a token can be taken before the first load, and then shows no rows', async () => {
    const db = await open();
    const knownAt = await knownNow(db);
    await load(db, 1, { 1: 'a' });
    expect([await valuesOf(db, { knownAt }), await valuesOf(db)]).toEqual([{}, { 1: 'a' }]);
  });

  test('a version leads to the run, file and line that brought its values, also after it was cut', async () => {
    const db = await open();
    const first = await load(db, 1, file('id,value\n0,z\n1,a', { fileName: 'items.csv' }), {
      user: 'loader',
      channel: 'sftp',
    });
    const second = await load(db, 2, { 1: 'b' });
    const [cut] = await versions(db, item, { id: '1' });
    expect(cut).toMatchObject({
      from: day(1),
      to: day(2),
      knownFrom: second.knownAt,
      knownTo: `${openEnd}T00:00:00.000Z`,
      openedRun: second.id,
    });
    expect(await provenance(db, item, cut)).toMatchObject({
      run: { id: first.id, channel: 'sftp', checksum: expect.stringMatching(/^[0-9a-f]{64}$/) },
      fileName: 'items.csv',
      line: 3,
      businessDate: day(1),
      knownAt: first.knownAt,
      author: 'loader',
      definition: { name: 'item', version: 1 },
    });
    expect(await codeOf(provenance(db, item, 999))).toBe('RUN_NOT_FOUND');
  });
});

onEveryAdapter('a mistaken argument', (open) => {
  test('is answered with the form that it needs', async () => {
    const db = await open();
    await load(db, 1, { 1: 'a' });
    await expect(versions(db, item, '1')).rejects.toThrow('A key is an object, such as { id: … }');
    await expect(read(db, item, { knownAt: 1 })).rejects.toThrow('knownAt: expected a date or a time');
  });
});
