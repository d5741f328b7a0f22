import { jsonLines } from '@red/connectors';
import { read, replayRejects } from '@red/historisation';
import { expect, test } from 'vitest';
import { onEveryAdapter } from '../../../test/support/adapters.js';
import { codeOf, failure, file, item, itemWith, load } from './support/deliveries.js';

const table = itemWith({ note: { type: 'text', optional: true } });
const delta = { table, mode: 'delta' };
const stored = [
  { id: '1', value: 'a', note: 'x' },
  { id: '2', value: 'a', note: 'y' },
  { id: '3', value: 'a', note: null },
];
const notes = async (db) => (await read(db, table)).map(({ note }) => note);
const lines = (...records) =>
  jsonLines(Buffer.from(records.map((each) => `${JSON.stringify(each)}\n`).join('')));

onEveryAdapter('a delta that lacks an optional column', (open) => {
  test('is held where it would wipe stored values, and loads where it loses none', async () => {
    const db = await open();
    await load(db, 2, stored, { table });
    for (const source of [file('id,value\n1,b\n3,b\n'), lines({ id: '1', value: 'a' })]) {
      const { details } = await failure(load(db, 3, source, delta));
      expect(details.reasons).toEqual([expect.stringMatching(/lacks "note", so 1 of its keys/)]);
    }
    await load(db, 1, { 1: 'older' }, delta);
    await load(db, 3, { 3: 'b', 4: 'new' }, delta);
    await load(db, 3, [{ id: '2', op: 'D' }], { ...delta, deleted: { column: 'op', value: 'D' } });
    expect(await notes(db)).toEqual(['x', null, null]);
    await load(db, 4, { 1: 'b' }, { ...delta, force: true });
    expect(await notes(db)).toEqual([null, null, null]);
  });

  test('sets NULL where any of its records names the column, also through a replay', async () => {
    const db = await open();
    await load(db, 1, stored, { table });
    const { id } = await load(
      db,
      2,
      lines({ id: '1', value: 'b' }, { id: '2' }, { id: '3', value: 'b', note: null }),
      delta,
    );
    expect(await notes(db)).toEqual([null, 'y', null]);
    await replayRejects(db, table, { run: id, fix: (fields) => ({ ...fields, value: 'b' }) });
    expect(await notes(db)).toEqual([null, null, null]);
  });

  test('is held for a column that a load has added, but not for a retired one, nor as a full delivery', async () => {
    const db = await open();
    await load(db, 1, stored, { table: item, unknownColumns: 'add' });
    expect(await codeOf(load(db, 2, { 1: 'b' }, { mode: 'delta' }))).toBe('DELIVERY_HELD');
    expect((await load(db, 3, { 1: 'a', 2: 'a', 3: 'a' })).counts.changed).toBe(2);
    const retired = itemWith({ note: { type: 'text', retired: true } });
    expect((await load(db, 2, { 1: 'b' }, { table: retired, mode: 'delta' })).counts.changed).toBe(1);
  });
});
