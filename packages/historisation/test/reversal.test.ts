import { correct, read, replayRejects, reverse, verify, versions } from '@red/historisation';
import { expect, test } from 'vitest';
import { onEveryAdapter, onSqlAdapters } from '../../../test/support/adapters.js';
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

onEveryAdapter('reversing a run', (open) => {
  test('in the middle lets a later one that changed nothing show, also without staging', async () => {
    const db = await open();
    const table = itemWith({}, { stagingDays: 0 });
    const runs = [];
    for (const [index, value] of ['a', 'b', 'b', 'b'].entries())
      runs.push(await load(db, index + 1, { 1: value }, { table }));
    const reversal = await reverse(db, runs[1].id);
    expect(reversal).toMatchObject({ reversed: [runs[1].id], counts: { changed: 1 } });
    expect(await timelineOf(db, '1')).toBe('a[1,3) b[3,)');
    expect(await timelineOf(db, '1', { knownAt: runs[3].knownAt })).toBe('a[1,2) b[2,)');
    await reverse(db, runs[0].id);
    expect(await timelineOf(db, '1')).toBe('b[3,)');
  });

  test('brings back the keys that it ended, and those that it added keep their numbers', async () => {
    const db = await open();
    await load(db, 1, { 1: 'a' });
    const run = await load(db, 2, { 2: 'b' });
    const [{ bsk }] = await versions(db, item, { id: '2' });
    await reverse(db, run.id, { purge: true });
    expect(await timelineOf(db, '1')).toBe('a[1,)');
    await load(db, 3, { 0: 'new', 2: 'b' });
    expect(await versions(db, item, { id: '2' }, { knownAt: 'ever' })).toMatchObject([{ bsk, from: day(3) }]);
  });

  test('is refused for one that is unknown, reversed, held or itself a reversal', async () => {
    const db = await open();
    const run = await load(db, 1, { 1: 'a' });
    const held = (await failure(load(db, 2, []))).details.run;
    const reversal = await reverse(db, run.id);
    expect(await codeOf(reverse(db, 999))).toBe('RUN_NOT_FOUND');
    expect(await codeOf(reverse(db, run.id))).toBe('ALREADY_REVERSED');
    expect(await codeOf(reverse(db, held))).toBe('NOT_REVERSIBLE');
    expect(await codeOf(reverse(db, reversal.id))).toBe('NOT_REVERSIBLE');
  });

  test('with dependants is refused, naming them, unless it cascades', async () => {
    const db = await open();
    const table = itemWith({}, { name: 'derived' });
    const source = () => file('id,value\n1,a', { fileName: 'items.csv' });
    const run = await load(db, 1, source());
    const dependant = await load(db, 1, { 1: 'b' }, { table, dependsOn: [run.group] });
    expect(await failure(reverse(db, run.id))).toMatchObject({
      code: 'HAS_DEPENDANTS',
      message: expect.stringMatching(`build on run ${run.id}: .*\\b${dependant.id}\\b`),
      details: { dependants: [dependant.id] },
    });
    expect(await codeOf(load(db, 1, source(), { ifLoaded: 'reverse' }))).toBe('HAS_DEPENDANTS');
    expect(await valuesOf(db, { table })).toEqual({ 1: 'b' });

    const again = await load(db, 1, source(), { ifLoaded: 'reverse', cascade: true });
    expect(await valuesOf(db, { table })).toEqual({});
    const next = await load(db, 1, { 1: 'b' }, { table, dependsOn: [again.group] });
    expect((await reverse(db, again.id, { cascade: true })).reversed).toEqual([next.id, again.id]);
    expect([await read(db, item), await read(db, table)]).toEqual([[], []]);
  });
});

onSqlAdapters('purging a run', (open) => {
  test('leaves its values in no table, and later runs as they would be without it', async () => {
    const db = await open();
    const table = itemWith({ seen: { type: 'text', tracked: false } });
    await load(db, 1, file('id,value,seen\n1,a,\n2,a,\n3,a,'), { table });
    await correct(db, table, {
      row: { id: '2', value: 'c', seen: null },
      from: day(1),
      to: day(9),
      reason: 'test',
    });
    const run = await load(db, 2, file('id,value,seen\n1,MARKER,\n2,MARKER,\n3,b,MARKER\n4,MARKER'), {
      table,
    });
    await load(db, 3, file('id,value,seen\n1,a,\n2,a,\n3,b,later'), { table });
    await reverse(db, run.id);
    expect(await tablesHolding(db, 'MARKER')).toEqual([
      'psa.item',
      'psa.item_err',
      'psa.item_st',
      'tsa.item_st',
    ]);
    await reverse(db, run.id, { purge: true });
    expect(await tablesHolding(db, 'MARKER')).toEqual([]);
    expect(await timelineOf(db, '3', { table })).toBe('a[1,3) b[3,)');
    expect((await verify(db)).problems).toEqual([]);
  });

  test('with its dependants removes what was replayed from its rejects', async () => {
    const db = await open();
    const run = await load(db, 1, file('id,value\n1,a\n2,MARKER,surplus'));
    await replayRejects(db, item, { run: run.id, fix: ({ id, value }) => ({ id, value }) });
    await reverse(db, run.id, { purge: true, cascade: true });
    expect(await tablesHolding(db, 'MARKER')).toEqual([]);
  });

  test('removes the rejects that a held attempt of its file left behind', async () => {
    const db = await open();
    const source = () => file('id,value\n1,MARKER,surplus', { fileName: 'items.csv' });
    expect(await codeOf(load(db, 1, source()))).toBe('DELIVERY_HELD');
    await reverse(db, (await load(db, 1, source(), { force: true })).id, { purge: true });
    expect(await tablesHolding(db, 'MARKER')).toEqual([]);
  });
});
