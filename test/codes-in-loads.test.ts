import { correct, read, rejects, replayRejects } from '@red/historisation';
import { codeCategory } from '@red/registry';
import { expect, test } from 'vitest';
import {
  codeOf,
  day,
  file,
  itemWith,
  load,
  timelineOf,
  valuesOf,
} from '../packages/historisation/test/support/deliveries.js';
import { onEveryAdapter } from './support/adapters.js';

const coded = { value: { type: 'text', codes: 'country' } };
const table = itemWith(coded);
const countries = (db) =>
  codeCategory(db, {
    name: 'country',
    codes: ['AT', 'AU', 'DE'],
    matches: [
      { value: 'AUS', code: 'AU' },
      { value: 'AUS', code: 'AT', context: 'europe' },
    ],
  });

onEveryAdapter('a column of codes', (open) => {
  test('is translated with the business domain as context', async () => {
    const db = await open();
    await countries(db);
    const feeds = itemWith(coded, { domains: { europe: {}, pacific: {} } });
    await load(db, 1, { 1: 'AUS', 2: null }, { table: feeds, domain: 'europe' });
    await load(db, 1, { 3: 'AUS' }, { table: feeds, domain: 'pacific' });
    expect(await valuesOf(db, { table: feeds })).toEqual({ 1: 'AT', 2: null, 3: 'AU' });
  });

  test('is canonical as it was read, so a correction does not translate it again', async () => {
    const db = await open();
    const matches = [
      { value: '1', code: '2' },
      { value: '2', code: '3' },
      { value: 'top', code: '1' },
    ];
    await codeCategory(db, { name: 'grade', codes: ['1', '2', '3'], matches });
    const grade = { type: 'text', codes: 'grade' };
    const graded = itemWith({ id: grade, grade });
    await load(db, 1, [{ id: '1', value: 'a', grade: 'top' }], { table: graded });
    const about = { from: day(2), reason: 'renamed' };
    for (const value of ['b', 'c']) {
      await correct(db, graded, { row: { ...(await read(db, graded))[0], value }, ...about });
      expect(await read(db, graded)).toEqual([{ id: '2', value, grade: '1' }]);
    }
    await correct(db, graded, { row: { id: 'top', value: 'd', grade: 'top' }, ...about });
    await correct(db, graded, { remove: { id: '2' }, ...about });
    expect(await read(db, graded)).toEqual([{ id: '1', value: 'd', grade: '1' }]);
  });

  test('rejects unmatched values and lists them, until they are matched and replayed', async () => {
    const db = await open();
    const country = await countries(db);
    const run = await load(db, 1, { 1: 'AUS', 2: 'GER', 3: 'GER' }, { table, force: true });
    expect((await rejects(db, table)).map(({ code }) => code)).toEqual(['UNMATCHED_CODE', 'UNMATCHED_CODE']);
    expect(await country.unmatched()).toMatchObject([{ value: 'GER', occurrences: 2, lastRun: run.id }]);
    await country.match([{ value: 'GER', code: 'DE' }]);
    await replayRejects(db, table, { run: run.id });
    expect(await country.unmatched()).toEqual([]);
    expect(await valuesOf(db, { table, on: day(1) })).toEqual({ 1: 'AU', 2: 'DE', 3: 'DE' });
  });

  test('fills the work list from a held delivery, but not from a dry run', async () => {
    const db = await open();
    const country = await countries(db);
    await load(db, 1, { 1: 'FRA' }, { table, dryRun: true });
    expect(await codeOf(load(db, 1, { 1: 'GER' }, { table }))).toBe('DELIVERY_HELD');
    expect(await country.unmatched()).toMatchObject([{ value: 'GER', occurrences: 1 }]);
  });

  test('follows a changed mapping although the record is the same', async () => {
    const db = await open();
    const country = await countries(db);
    await load(db, 1, file('id,value\n1,AUS'), { table });
    await country.match([{ value: 'AUS', code: 'AT' }], { replace: true });
    await load(db, 2, file('id,value\n1,AUS'), { table });
    expect(await timelineOf(db, '1', { table })).toBe('AU[1,2) AT[2,)');
  });

  test('takes the canonical code in a correction, as a read gives it', async () => {
    const db = await open();
    await countries(db);
    await correct(db, table, { row: { id: '1', value: 'DE' }, from: day(1), to: day(2), reason: 'test' });
    expect(await timelineOf(db, '1', { table })).toBe('DE[1,2)');
  });

  test('needs its category', async () => {
    const db = await open();
    expect(await codeOf(load(db, 1, { 1: 'AUS' }, { table }))).toBe('UNKNOWN_CODE_CATEGORY');
  });
});
