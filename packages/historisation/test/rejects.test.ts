import { rejects, replayRejects, reverse } from '@red/historisation';
import { runLog } from '@red/registry';
import { expect, test } from 'vitest';
import { z } from 'zod';
import { onEveryAdapter } from '../../../test/support/adapters.js';
import {
  codeOf,
  day,
  failure,
  file,
  item,
  itemWith,
  load,
  timelineOf,
  valuesOf,
} from './support/deliveries.js';
import { tablesHolding } from './support/queries.js';

const table = itemWith({ value: 'integer' });
const fixValue = (fields) => ({ ...fields, value: '5' });

onEveryAdapter('rejected records', (open, adapter) => {
  test('are not listed twice after a replay that was held', async () => {
    const db = await open();
    const { id: run } = await load(db, 1, { 1: 1, 2: 'x' }, { table });
    const error = await failure(replayRejects(db, table, { run }));
    expect([error.code, error.message]).toEqual([
      'DELIVERY_HELD',
      expect.stringMatching(`replay of run ${run} .*its record 1, column`),
    ]);
    await replayRejects(db, table, { run, fix: fixValue });
    expect(await rejects(db, table)).toEqual([]);
  });

  test('are kept as delivered with run, line and column, and a readable key keeps its history', async () => {
    const db = await open();
    await load(db, 1, { 1: 1, 2: 2, 3: 3, 4: 4, 5: 5 }, { table });
    const run = await load(db, 2, file('id,value\n1,10.5\n2\n3,3,3\n,4\n5,5'), { table, force: true });
    const common = { run: run.id, businessDate: day(2), reason: expect.stringMatching(/\w/) };
    expect(await rejects(db, table)).toMatchObject([
      { ...common, line: 2, column: 'value', record: '1,10.5', fields: { id: '1', value: '10.5' } },
      { ...common, line: 3, code: 'FIELD_COUNT', record: '2' },
      { ...common, line: 4, code: 'FIELD_COUNT', fields: { id: '3', value: '3', '#3': '3' } },
      { ...common, line: 5, column: 'id', code: 'EMPTY_KEY', record: ',4' },
    ]);
    expect(await valuesOf(db, { table })).toEqual({ 1: 1, 2: 2, 3: 3, 5: 5 });
  });

  test('can be listed page by page, across runs and past those that were replayed', async () => {
    const db = await open();
    const bad = (count) =>
      file(`id,value\n${Array.from({ length: count }, (_, id) => `${id},x\n`).join('')}`);
    const runs = [];
    for (const count of [3, 150, 2])
      runs.push((await load(db, 1, bad(count), { table, force: true, mode: 'delta' })).id);
    await replayRejects(db, table, { run: runs[1], fix: fixValue });
    const placesOf = (page) => page.map(({ run, line }) => [runs.indexOf(run), line].join(':')).join(' ');
    const first = await rejects(db, table, { limit: 2 });
    const second = await rejects(db, table, { limit: 2, after: first.at(-1) });
    const third = await rejects(db, table, { limit: 2, after: second.at(-1) });
    expect([first, second, third].map(placesOf)).toEqual(['0:2 0:3', '0:4 2:2', '2:3']);
    expect(placesOf(await rejects(db, table, { limit: 2, after: first.at(-1), replayed: true }))).toBe(
      '0:4 1:2',
    );
  });

  test('a byte order mark, the keys 007 and 7, and a NUL byte give two keys and a reject that can be shown', async () => {
    const db = await open();
    await load(db, 1, file('\ufeffid,value\n007,NA\n7,\n8,a\0b'));
    expect(await valuesOf(db)).toEqual({ '007': 'NA', 7: null });
    expect(await rejects(db, item)).toMatchObject([{ line: 4, column: 'value', fields: { value: 'a\0b' } }]);
  });

  test('required columns and checks reject a record', async () => {
    const db = await open();
    const checked = itemWith({ value: { type: 'integer', required: true, check: z.number().min(0) } });
    await load(db, 1, { 1: null, 2: -1, 3: 0 }, { table: checked, force: true });
    expect((await rejects(db, checked)).map(({ code }) => code)).toEqual(['VALUE_REQUIRED', 'CHECK_FAILED']);
    expect(await valuesOf(db, { table: checked })).toEqual({ 3: 0 });
  });

  test('an e-mail address in a date column reaches neither the error nor the log', async () => {
    const db = await open();
    const dated = itemWith({ value: 'date' });
    const source = () => file('id,value\n1,ann@example.org', { fileName: 'people.csv' });
    const error = await failure(load(db, 1, source(), { table: dated }));
    expect(error.message).toMatch(/people\.csv.*line 2, column "value"/);
    const forced = await load(db, 1, source(), { table: dated, force: true });
    const log = await runLog(db, { group: forced.group });
    expect(JSON.stringify([error.message, error.details, log])).not.toContain('ann@');
    if (adapter !== 'memory')
      expect(await tablesHolding(db, 'ann@')).toEqual(['psa.item_err', 'tsa.item_st']);
  });

  test("the error and the log of a held delivery give a reject's line, column and code", async () => {
    const db = await open();
    const dated = itemWith({ value: 'date' });
    const error = await failure(load(db, 1, { 1: 'ann@example.org' }, { table: dated }));
    const [{ code, run }] = await rejects(db, dated);
    expect(error.message + JSON.stringify(error.details)).toContain(code);
    expect(JSON.stringify(await runLog(db, { run }))).toContain(code);
  });

  test('are fixed and replayed under their own business date, once', async () => {
    const db = await open();
    await load(db, 1, { 1: 1, 2: 2 }, { table });
    const run = await load(db, 2, { 1: 'five', 2: 2 }, { table });
    await load(db, 4, { 1: 7, 2: 2 }, { table });
    const replay = await replayRejects(db, table, { run: run.id, fix: fixValue });
    expect(await timelineOf(db, '1', { table })).toBe('1[1,2) 5[2,4) 7[4,)');
    expect(await timelineOf(db, '2', { table })).toBe('2[1,)');
    expect(await rejects(db, table)).toEqual([]);
    expect(await rejects(db, table, { replayed: true })).toMatchObject([{ replayedBy: replay.id }]);
    expect(await codeOf(replayRejects(db, table, { run: run.id, fix: fixValue }))).toBe('NOT_REPLAYABLE');

    await reverse(db, replay.id);
    expect(await rejects(db, table)).toHaveLength(1);
    expect(await timelineOf(db, '1', { table })).toBe('1[1,4) 7[4,)');
  });

  test('can be discarded or left for later, and one with too many fields is not replayed as it is', async () => {
    const db = await open();
    const run = await load(db, 1, file('id,value\n1,x\n2,x\n3,3,3\n4,4'), { table, force: true });
    const fix = (fields) => ({ 1: 'discard', 3: fields })[fields.id];
    await replayRejects(db, table, { run: run.id, fix });
    expect((await rejects(db, table)).map(({ line }) => line)).toEqual([3, 4]);
    expect(await valuesOf(db, { table })).toEqual({ 4: 4 });
  });

  test("are replayed with the file's own number format, after the type is widened", async () => {
    const db = await open();
    const run = await load(db, 1, file('id;value\n1;10,5\n2;3', { decimalMark: ',' }), { table });
    const wide = itemWith({ value: 'numeric' });
    await replayRejects(db, wide, { run: run.id });
    expect(await valuesOf(db, { table: wide })).toEqual({ 1: '10.5', 2: '3' });
  });

  test('of a change feed are replayed with the other records of their key, each under its date', async () => {
    const db = await open();
    const text = `id,value,on\n1,1,${day(1)}\n1,x,${day(2)}\n2,2,${day(1)}`;
    const run = await load(db, 9, file(text), { table, mode: 'delta', dateColumn: 'on', force: true });
    await replayRejects(db, table, {
      run: run.id,
      fix: (fields) => (fields.value === 'x' ? fixValue(fields) : fields),
    });
    expect(await timelineOf(db, '1', { table })).toBe('1[1,2) 5[2,)');
  });

  test('a later delivery of the same date supersedes a replay', async () => {
    const db = await open();
    const run = await load(db, 1, { 1: 'x', 2: 2 }, { table });
    await replayRejects(db, table, { run: run.id, fix: fixValue });
    await load(db, 1, { 1: 9, 2: 2 }, { table });
    expect(await valuesOf(db, { table })).toEqual({ 1: 9, 2: 2 });
  });
});
