import { verify } from '@red/historisation';
import { getRun } from '@red/registry';
import { expect, test } from 'vitest';
import { onEveryAdapter } from '../../../test/support/adapters.js';
import { counts, day, file, itemWith, load, timelineOf, valuesOf } from './support/deliveries.js';

const deleted = { column: 'op', value: 'D' };

onEveryAdapter('the counts of a load', (open) => {
  test('tell added, changed, unchanged, deleted, duplicate and rejected apart', async () => {
    const db = await open();
    await load(db, 1, { same: 'a', changed: 'a', gone: 'a', bad: 'a' });
    const run = await load(db, 2, file('id,value\nsame,a\nchanged,b\nnew,a\nnew,a\nbad,a,surplus'));
    const expected = { read: 5, added: 1, changed: 1, unchanged: 1, deleted: 1, duplicate: 1, rejected: 1 };
    expect(run.counts).toEqual(counts(expected));
    expect(await getRun(db, run.id)).toMatchObject({
      status: 'done',
      group: run.group,
      counts: { item: expected },
    });
    expect((await verify(db)).problems).toEqual([]);
  });

  test('of a delta cover only its own keys, and deleting an unknown key is no change', async () => {
    const db = await open();
    await load(db, 1, { 1: 'a', 2: 'a', 3: 'a' });
    const rows = [
      { id: '1', op: 'D' },
      { id: '9', op: 'D' },
      { id: '2', value: 'b', op: 'U' },
    ];
    const run = await load(db, 2, rows, { mode: 'delta', deleted });
    expect(run.counts).toEqual(counts({ read: 3, deleted: 1, changed: 1, unchanged: 1 }));
    expect(await valuesOf(db)).toEqual({ 2: 'b', 3: 'a' });
  });

  test('of a late or a repeated date compare with what was believed for that date', async () => {
    const db = await open();
    await load(db, 1, { 1: 'a', 2: 'a', 3: 'a' });
    await load(db, 3, { 1: 'c', 2: 'c', 4: 'c' });
    const late = { 1: 'a', 2: 'c', 4: 'c' };
    expect((await load(db, 2, late)).counts).toEqual(
      counts({ read: 3, unchanged: 1, changed: 1, added: 1, deleted: 1 }),
    );
    expect((await load(db, 2, late)).counts).toEqual(counts({ read: 3, unchanged: 3 }));
    expect((await load(db, 2, { 1: 'z', 2: 'c' })).counts).toEqual(
      counts({ read: 2, unchanged: 1, changed: 1, deleted: 1 }),
    );
    expect(await timelineOf(db, '1')).toBe('a[1,2) z[2,3) c[3,)');
  });

  test('of a change feed compare each record with the one before it in time', async () => {
    const db = await open();
    const text = `id,value,op,on\n1,,D,${day(4)}\n1,b,U,${day(3)}\n1,a,I,${day(1)}\n1,c,I,${day(5)}\n1,a,U,${day(2)}`;
    const options = { mode: 'delta', dateColumn: 'on', deleted };
    expect((await load(db, 9, file(text), options)).counts).toEqual(
      counts({ read: 5, added: 2, unchanged: 1, changed: 1, deleted: 1 }),
    );
    expect(await timelineOf(db, '1')).toBe('a[1,3) b[3,4) c[5,)');
    expect((await load(db, 9, file(text), options)).counts).toEqual(counts({ read: 5, unchanged: 5 }));
  });

  test('a sequence column orders differing rows by number, also across deliveries', async () => {
    const db = await open();
    const options = { mode: 'delta', sequenceColumn: 'lsn' };
    const run = await load(db, 1, file('id,value,lsn\n1,ten,10\n1,nine,9'), options);
    expect(run.counts).toEqual(counts({ read: 2, added: 1, duplicate: 1 }));
    expect((await load(db, 1, file('id,value,lsn\n1,two,2'), options)).counts).toEqual(
      counts({ read: 1, unchanged: 1 }),
    );
    expect(await valuesOf(db)).toEqual({ 1: 'ten' });
  });

  test('of rows with their own validity are by row', async () => {
    const db = await open();
    const table = itemWith({}, { validity: { from: 'from', to: 'to', end: 'exclusive' } });
    const text = (second) => file(`id,value,from,to\n1,a,${day(1)},${day(3)}\n1,${second},${day(3)},`);
    expect((await load(db, 10, text('b'), { table })).counts).toEqual(counts({ read: 2, added: 2 }));
    expect((await load(db, 11, text('b'), { table })).counts).toEqual(counts({ read: 2, unchanged: 2 }));
    expect((await load(db, 12, text('c'), { table })).counts).toEqual(
      counts({ read: 2, unchanged: 1, changed: 1 }),
    );
  });
});
