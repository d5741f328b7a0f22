import { historise, read, reverse, storedTables, verify } from '@red/historisation';
import { findRuns, getRun, getRunGroup } from '@red/registry';
import { expect, test } from 'vitest';
import { onEveryAdapter } from '../../../test/support/adapters.js';
import {
  codeOf,
  csvText,
  failure,
  file,
  item,
  itemWith,
  load,
  manyRows,
  valuesOf,
} from './support/deliveries.js';

const named = (value) => file(`id,value\n1,${value}`, { fileName: 'items.csv' });

onEveryAdapter('a file that comes again', (open) => {
  test('stores no new definition when it is refused, and a failure after one is stored does not deny that', async () => {
    const db = await open();
    const table = itemWith({ note: { type: 'text', optional: true } });
    const columnCount = async () => (await storedTables(db))[0].columns.length;
    await load(db, 1, named('a'));
    expect(await codeOf(load(db, 1, named('a'), { table }))).toBe('ALREADY_LOADED');
    expect(await codeOf(load(db, 1, named('b'), { table, ifLoaded: 'skip' }))).toBe('ALREADY_LOADED');
    expect(await columnCount()).toBe(2);

    const { message } = await failure(load(db, 2, named('b'), { table, retryOf: 999 }));
    expect([await columnCount(), message]).toEqual([
      3,
      expect.stringMatching(/domain\. History is unchanged\.$/),
    ]);
  });

  test('is refused in its own run group, and the error says whether the content differs', async () => {
    const db = await open();
    const first = await load(db, 1, named('a'));
    for (const [value, content] of [
      ['a', 'same'],
      ['b', 'different'],
    ]) {
      expect(await failure(load(db, 1, named(value)))).toMatchObject({
        code: 'ALREADY_LOADED',
        details: { run: first.id, content },
      });
    }
    expect((await getRunGroup(db, first.group)).runs.map(({ status }) => status)).toEqual([
      'done',
      'failed',
      'failed',
    ]);
    expect(await valuesOf(db)).toEqual({ 1: 'a' });
  });

  test('is skipped on request, but only with the same content', async () => {
    const db = await open();
    const { group, knownAt } = await load(db, 1, named('a'));
    expect(await load(db, 1, named('a'), { ifLoaded: 'skip' })).toMatchObject({
      status: 'skipped',
      group,
      knownAt,
    });
    expect(await codeOf(load(db, 1, named('b'), { ifLoaded: 'skip' }))).toBe('ALREADY_LOADED');
  });

  test('is a new delivery for another date, table or domain', async () => {
    const db = await open();
    const table = itemWith({}, { name: 'other', domains: { north: {}, south: {} } });
    const runs = [
      await load(db, 1, named('a')),
      await load(db, 2, named('a')),
      await load(db, 1, named('a'), { table, domain: 'north' }),
      await load(db, 1, named('a'), { table, domain: 'south' }),
    ];
    expect(new Set(runs.map(({ group }) => group)).size).toBe(4);
  });

  test('is simply retried after a failure, a hold or a reversal', async () => {
    const db = await open();
    expect(await codeOf(load(db, 1, named('"open')))).toBe('INVALID_CSV');
    expect(await codeOf(load(db, 1, named('a,b')))).toBe('DELIVERY_HELD');
    await reverse(db, (await load(db, 1, named('a'))).id);
    const run = await load(db, 1, named('b'));
    expect(await findRuns(db, { group: run.group, kind: 'load' })).toHaveLength(4);
    expect(await valuesOf(db)).toEqual({ 1: 'b' });
  });

  test('as a delta without a date cannot overwrite newer values after midnight', async () => {
    const db = await open();
    await load(db, 1, named('a'), { mode: 'delta' });
    await load(db, 2, { 1: 'newer' }, { mode: 'delta' });
    expect(await codeOf(historise(db, item, named('a'), { mode: 'delta' }))).toBe('ALREADY_LOADED');
    expect(await valuesOf(db)).toEqual({ 1: 'newer' });
    await historise(db, item, named('c'), { mode: 'delta' });
    expect(await valuesOf(db)).toEqual({ 1: 'c' });
  });

  test('replaces its earlier run in one transaction, or not at all', async () => {
    const db = await open();
    const options = { mode: 'delta', ifLoaded: 'reverse' };
    const first = await load(db, 1, file('id,value\n1,a\n2,a', { fileName: 'items.csv' }), options);
    expect(await codeOf(load(db, 1, named('a,b'), options))).toBe('DELIVERY_HELD');
    expect((await getRun(db, first.id)).status).toBe('done');
    expect(await valuesOf(db)).toEqual({ 1: 'a', 2: 'a' });

    expect((await load(db, 1, named('b'), options)).group).toBe(first.group);
    expect((await getRun(db, first.id)).status).toBe('reversed');
    expect(await valuesOf(db)).toEqual({ 1: 'b' });
    expect(await valuesOf(db, { knownAt: first.knownAt })).toEqual({ 1: 'a', 2: 'a' });
    expect((await verify(db)).problems).toEqual([]);
  });

  test('cut short is held, also when it replaces the run that brought the keys', async () => {
    const db = await open();
    const sized = (count) => file(csvText(manyRows(count)), { fileName: 'items.csv' });
    await load(db, 1, sized(100));
    expect(await codeOf(load(db, 1, sized(40), { ifLoaded: 'reverse' }))).toBe('DELIVERY_HELD');
    expect(await read(db, item)).toHaveLength(100);
  });
});
