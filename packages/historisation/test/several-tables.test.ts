import { historiseAll, read, reverse, verify } from '@red/historisation';
import { findRuns } from '@red/registry';
import { expect, test } from 'vitest';
import { onEveryAdapter } from '../../../test/support/adapters.js';
import {
  codeOf,
  day,
  file,
  item,
  itemWith,
  load,
  rowsOf,
  timelineOf,
  valuesOf,
} from './support/deliveries.js';

const other = itemWith({}, { name: 'other' });
const of = (table, number, values) => ({ table, source: rowsOf(values), businessDate: day(number) });

onEveryAdapter('several loads in one transaction', (open) => {
  test('become known at one instant', async () => {
    const db = await open();
    const [first, second] = await historiseAll(db, [of(item, 1, { 1: 'a' }), of(other, 1, { 2: 'b' })]);
    expect(second.knownAt).toBe(first.knownAt);
    expect(await valuesOf(db, { table: other, knownAt: first.knownAt })).toEqual({ 2: 'b' });
    await reverse(db, second.id);
    expect([await valuesOf(db), await valuesOf(db, { table: other })]).toEqual([{ 1: 'a' }, {}]);
  });

  test('all fail if one is held', async () => {
    const db = await open();
    await load(db, 1, { 1: 'a' });
    expect(await codeOf(historiseAll(db, [of(item, 2, { 1: 'b' }), of(other, 2, {})]))).toBe('DELIVERY_HELD');
    expect(await valuesOf(db)).toEqual({ 1: 'a' });
    expect((await findRuns(db)).map(({ status }) => status)).toEqual(['held', 'failed', 'done']);
  });

  test('may be for one table', async () => {
    const db = await open();
    await historiseAll(db, [of(item, 1, { 1: 'a' }), of(item, 3, { 1: 'a' }), of(item, 2, { 1: 'b' })]);
    expect(await timelineOf(db, '1')).toBe('a[1,2) b[2,3) a[3,)');
    expect((await verify(db)).problems).toEqual([]);
  });

  test('let a file in once, even if it is listed twice', async () => {
    const db = await open();
    const again = () => ({
      table: item,
      source: file('id,value\n1,a', { fileName: 'items.csv' }),
      businessDate: day(1),
    });
    await expect(historiseAll(db, [again(), again()])).rejects.toMatchObject({
      code: 'ALREADY_LOADED',
      message: expect.stringMatching(/index 0 and 1 both have the file "items.csv".*Nothing was loaded/),
    });
    expect(await read(db, item)).toEqual([]);
    expect(await historiseAll(db, [again(), { ...again(), businessDate: day(2) }])).toHaveLength(2);
  });
});
