import { rejects, storedTables } from '@red/historisation';
import { findRuns, keyDomain } from '@red/registry';
import { expect, test } from 'vitest';
import { onEveryAdapter } from '../../../test/support/adapters.js';
import { codeOf, file, item, load, manyRows, valuesOf } from './support/deliveries.js';

onEveryAdapter('a dry run', (open) => {
  test('gives the counts, changes and rejects of the real load, and leaves no trace', async () => {
    const db = await open();
    await load(db, 1, { 1: 'a', 2: 'a' });
    const source = () => file('id,value\n1,b\n3,c\n4', { fileName: 'items.csv' });
    const dry = await load(db, 2, source(), { dryRun: true });
    expect(dry).toMatchObject({ held: [], rejects: [{ line: 4 }] });
    expect(dry.changes.map(({ change, key }) => `${change} ${key.id}`)).toEqual([
      'changed 1',
      'deleted 2',
      'added 3',
    ]);
    expect(await valuesOf(db)).toEqual({ 1: 'a', 2: 'a' });
    expect(await rejects(db, item)).toEqual([]);
    expect(await findRuns(db)).toHaveLength(1);
    expect(await (await keyDomain(db, { name: 'table:item', cacheSize: 0 })).lookup('3')).toBeUndefined();
    expect((await load(db, 2, source())).counts).toEqual(dry.counts);
  });

  test('creates no table, gives a sample, and says why the load would be held', async () => {
    const db = await open();
    const dry = await load(db, 1, manyRows(50), { dryRun: true, expectedRows: 60 });
    expect(dry.changes).toHaveLength(20);
    expect(dry.held).toEqual([expect.stringContaining('60')]);
    expect(await storedTables(db)).toEqual([]);
  });

  test('of a file that is loaded already ends as the real load would', async () => {
    const db = await open();
    const named = (text) => file(text, { fileName: 'items.csv' });
    await load(db, 1, named('id,value\n1,a'));
    expect(await codeOf(load(db, 1, named('id,value\n1,b'), { dryRun: true }))).toBe('ALREADY_LOADED');
    const dry = await load(db, 1, named('id,value\n1,b'), { dryRun: true, ifLoaded: 'reverse' });
    expect(dry.counts).toEqual((await load(db, 1, named('id,value\n1,b'), { ifLoaded: 'reverse' })).counts);
  });

  test('lists the first rejects in the order of the file, whatever their keys', async () => {
    const db = await open();
    await load(db, 1, { 1: 'a', 2: 'a', 3: 'a' });
    const dry = await load(db, 2, file('id,value\n3\n2\n1\n'), { dryRun: true });
    expect(dry.rejects.map(({ line }) => line)).toEqual([2, 3, 4]);
  });
});
