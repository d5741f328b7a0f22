import { defineTable } from '@red/core';
import {
  applyTable,
  dropColumn,
  historise,
  put,
  read,
  rejects,
  remove,
  replayRejects,
  reverse,
  storedTables,
  update,
  verify,
  versions,
} from '@red/historisation';
import { expect, test } from 'vitest';
import { z } from 'zod';
import { onEveryAdapter } from '../../../test/support/adapters.js';
import { codeOf, day, failure, file } from './support/deliveries.js';

const define = (columns, settings = {}) =>
  defineTable({ name: 'person', key: ['id'], columns: { id: 'text', ...columns }, ...settings });
const before = define({ name: 'text' });
const after = define({ name: 'text', nickname: 'text' });
const ann = { id: 'P1' };

async function deployed(open, ...tables) {
  const db = await open();
  for (const table of tables.length > 0 ? tables : [before, after]) await applyTable(db, table);
  return db;
}

const delta = (db, table, n, source, options = {}) =>
  historise(db, table, source, { mode: 'delta', businessDate: day(n), ...options });

async function lifeOf(db, key = ann) {
  const all = await versions(db, after, key);
  return all.map(({ from, row }) => `${from.slice(-1)}: ${row.name} ${row.nickname}`);
}

onEveryAdapter('a process with an earlier definition', (open) => {
  test('puts rows, leaves the columns that it does not know, and each edit is undone alone', async () => {
    const db = await deployed(open);
    const hired = await put(db, before, { ...ann, name: 'Ann' }, { from: day(1) });
    const named = await update(db, after, ann, { set: { nickname: 'Annie' }, from: day(2) });
    await put(db, before, { ...ann, name: 'Anna' }, { from: day(3) });
    expect(await lifeOf(db)).toEqual(['1: Ann null', '2: Ann Annie', '3: Anna Annie']);
    expect(await read(db, before)).toEqual([{ ...ann, name: 'Anna' }]);

    await reverse(db, hired.id);
    expect(await lifeOf(db)).toEqual(['3: Anna Annie']);
    await reverse(db, named.id);
    expect(await lifeOf(db)).toEqual(['3: Anna null']);

    await update(db, after, ann, { set: { nickname: 'An' }, from: day(3) });
    await remove(db, before, ann, { from: day(4) });
    await put(db, before, { ...ann, name: 'Again' }, { from: day(5) });
    expect(await lifeOf(db)).toEqual(['3: Anna An', '5: Again null']);
    expect(await storedTables(db)).toMatchObject([{ version: 2 }]);
    expect((await verify(db)).problems).toEqual([]);
  });

  test('loads deltas in any order of arrival, and replays their rejects, but makes no full load', async () => {
    const db = await deployed(open);
    const late = await delta(db, before, 2, file('id,name\nP1,Anna\nP2,Bo\nP3,Cy\nP3,Di\n'), { force: true });
    await delta(db, after, 1, [{ ...ann, name: 'Ann', nickname: 'Annie' }]);
    expect(await lifeOf(db)).toEqual(['1: Ann Annie', '2: Anna Annie']);
    expect(late.counts).toMatchObject({ added: 2, rejected: 2 });

    const fix = (fields) => (fields.name === 'Cy' ? fields : 'discard');
    await replayRejects(db, before, { run: late.id, fix });
    expect(await lifeOf(db, { id: 'P3' })).toEqual(['2: Cy null']);
    expect(await codeOf(historise(db, before, [{ ...ann, name: 'X' }]))).toBe('DEFINITION_OUTDATED');
    expect(await codeOf(delta(db, before, 3, [{ ...ann, name: 'X', nickname: 'Y' }]))).toBe('UNKNOWN_COLUMN');
  });

  test('a late full delivery without the key hides what lies below a row that it made', async () => {
    const db = await deployed(open);
    await delta(db, after, 1, [{ ...ann, nickname: 'Annie' }], { partial: true });
    await historise(db, after, [{ id: 'P2', name: 'Bo', nickname: null }], { businessDate: '2020-02-01' });
    await delta(db, before, 3, [{ ...ann, name: 'Ann' }]);
    expect(await lifeOf(db)).toEqual(['3: Ann Annie']);
    const options = { businessDate: day(2), fingerprints: false };
    await historise(db, after, [{ id: 'P2', name: 'Bo', nickname: null }], options);
    expect(await lifeOf(db)).toEqual(['3: Ann null']);
  });

  test('keeps its own names, types and checks after columns are renamed and widened', async () => {
    const settings = { timeZone: 'Europe/Berlin' };
    const old = define({ grade: { type: 'integer', check: z.int().max(9) }, since: 'date' }, settings);
    const next = defineTable({
      name: 'person',
      key: ['code'],
      columns: {
        code: { type: 'text', renamedFrom: 'id' },
        level: { type: 'numeric', renamedFrom: 'grade' },
        since: 'timestamp',
      },
      ...settings,
    });
    const db = await deployed(open, old, next);
    await put(db, old, { ...ann, grade: 3, since: '2020-07-01' }, { from: day(1) });
    const loaded = await delta(db, old, 1, file('id,grade,since\nP2,4,2020-01-31\nP3,10,2020-01-31\n'), {
      force: true,
    });
    expect(await read(db, next)).toEqual([
      { code: 'P1', level: '3', since: '2020-06-30T22:00:00.000Z' },
      { code: 'P2', level: '4', since: '2020-01-30T23:00:00.000Z' },
    ]);
    expect(await rejects(db, old, { run: loaded.id })).toMatchObject([{ code: 'CHECK_FAILED' }]);
    const refused = await failure(update(db, old, ann, { set: { grade: 1.5, level: 2 } }));
    expect(refused.details.fields.map(({ column }) => column)).toEqual(['level', 'grade']);

    await update(db, next, { code: 'P2' }, { set: { level: '4.5', since: '2020-01-31T12:00:00Z' } });
    expect(await read(db, old)).toEqual([
      { ...ann, grade: 3, since: '2020-07-01' },
      { id: 'P2', grade: '4.5', since: '2020-01-31T12:00:00.000Z' },
    ]);
  });

  test('does not change the table back where only the reading of sources differs', async () => {
    const stricter = define({ name: { type: 'text', required: true } });
    const db = await deployed(open, before, stricter);
    await put(db, before, { ...ann, name: null });
    expect(await storedTables(db)).toMatchObject([{ version: 2, columns: [{}, { required: true }] }]);
    expect(await codeOf(put(db, stricter, { ...ann, name: null }))).toBe('INVALID_VALUE');
  });

  test('leaves a column that its domain has been given since', async () => {
    const withDomain = (columns) =>
      define({ name: 'text', nickname: 'text' }, { domains: { hr: { columns } } });
    const [old, next] = [withDomain({ name: true }), withDomain({ name: true, nickname: true })];
    const db = await deployed(open, old, next);
    await put(db, next, { ...ann, name: 'Ann', nickname: 'Annie' }, { from: day(1), domain: 'hr' });
    await put(db, old, { ...ann, name: 'Anna' }, { from: day(2), domain: 'hr' });
    expect(await lifeOf(db)).toEqual(['1: Ann Annie', '2: Anna Annie']);
  });

  test('reads and writes its own column after a later one has taken the name', async () => {
    const renamed = { label: { type: 'text', renamedFrom: 'name' } };
    const latest = define({ label: 'text', name: 'text' });
    const db = await deployed(open, before, define(renamed), latest);
    await put(db, latest, { ...ann, label: 'Ann', name: 'new' });
    await update(db, before, ann, { set: { name: 'Anna' } });
    expect([await read(db, before), await read(db, latest)]).toEqual([
      [{ ...ann, name: 'Anna' }],
      [{ ...ann, label: 'Anna', name: 'new' }],
    ]);
  });

  test('is refused where a number that has become text would compare wrongly', async () => {
    const old = define({ size: 'integer', price: 'numeric', since: 'date' });
    const db = await deployed(open, old, define({ size: 'text', price: 'text', since: 'text' }));
    await put(db, old, { ...ann, size: 10, price: '1.50', since: '2020-01-31' });
    for (const options of [{ where: { size: { gt: 9 } } }, { orderBy: 'size' }, { where: { price: '1.5' } }])
      expect(await codeOf(read(db, old, options))).toBe('DEFINITION_OUTDATED');
    expect(await read(db, old, { where: { size: '010', since: { gte: '2020-01-31' } } })).toHaveLength(1);
  });

  test('is told that a retired column alone cannot change', async () => {
    const db = await deployed(
      open,
      after,
      define({ name: 'text', nickname: { type: 'text', retired: true } }),
    );
    await put(db, after, { ...ann, name: 'Ann', nickname: 'Annie' });
    expect((await failure(update(db, after, ann, { set: { nickname: 'An' } }))).details.cause).toBe(
      'untracked',
    );
  });

  test('changes nothing once it has been applied again with a higher revision', async () => {
    const renamed = define({ label: { type: 'text', renamedFrom: 'name' }, nickname: 'text' });
    const again = define({ name: 'text' }, { revision: 2 });
    const db = await deployed(open, before, renamed);
    await put(db, renamed, { ...ann, label: 'Ann', nickname: 'Annie' });
    const { version } = await applyTable(db, again);
    await put(db, again, { ...ann, name: 'Anna' });
    expect(await storedTables(db)).toMatchObject([{ version }]);
  });

  test('is refused once a column that it writes has been dropped', async () => {
    const db = await deployed(open, after);
    await put(db, after, { ...ann, name: 'Ann', nickname: 'Annie' });
    await dropColumn(db, after, 'nickname');
    expect(await codeOf(put(db, after, { ...ann, name: 'Anna', nickname: 'An' }))).toBe(
      'DEFINITION_OUTDATED',
    );
  });
});

onEveryAdapter('partial records above a late whole row', (open) => {
  test('rank among themselves by their first arrival', async () => {
    const db = await open();
    const nickname = (value, options) =>
      delta(db, after, 3, [{ ...ann, nickname: value }], { partial: true, ...options });
    const held = await failure(nickname('first', { expectedRows: 2 }));
    await nickname('second');
    await nickname('first', { retryOf: held.details.run });
    await delta(db, after, 1, [{ ...ann, name: 'Ann', nickname: null }]);
    expect(await lifeOf(db)).toEqual(['1: Ann null', '3: Ann second']);
  });
});
