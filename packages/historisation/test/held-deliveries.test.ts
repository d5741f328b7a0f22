import { gzipSync } from 'node:zlib';
import { csv, jsonLines } from '@red/connectors';
import { defineTable } from '@red/core';
import {
  correct,
  historise,
  provenance,
  read,
  rejects,
  replayRejects,
  reverse,
  verify,
} from '@red/historisation';
import { getRun, runLog } from '@red/registry';
import { expect, test } from 'vitest';
import { onEveryAdapter } from '../../../test/support/adapters.js';
import {
  codeOf,
  counts,
  csvText,
  day,
  failure,
  file,
  item,
  itemWith,
  load,
  manyRows,
  timelineOf,
} from './support/deliveries.js';

const withBadRows = (total, bad) =>
  manyRows(total).map((row, index) => (index < bad ? { ...row, value: '\0' } : row));

onEveryAdapter('a delivery that looks broken', (open) => {
  test('is held when it has only a header, nothing at all, or is cut short', async () => {
    const db = await open();
    await load(db, 1, file(csvText(manyRows(100))));
    for (const source of [file('id,value\n'), file(''), [], file(csvText(manyRows(40)))]) {
      const { code, details } = await failure(load(db, 2, source));
      expect(code).toBe('DELIVERY_HELD');
      expect(details.reasons).toHaveLength(1);
      expect((await getRun(db, details.run)).status).toBe('held');
    }
    expect(await read(db, item)).toHaveLength(100);
  });

  test.each([true, false])(
    'may end 20% of 100 keys, or half of 10 to 99 (fingerprints: %s)',
    async (fingerprints) => {
      const db = await open();
      await load(db, 1, manyRows(100), { fingerprints });
      expect(await codeOf(load(db, 2, manyRows(79), { fingerprints }))).toBe('DELIVERY_HELD');
      expect((await load(db, 2, manyRows(80), { fingerprints })).counts.deleted).toBe(20);
      await load(db, 3, manyRows(99), { fingerprints });
      for (const count of [1, 49])
        expect(await codeOf(load(db, 4, manyRows(count), { fingerprints }))).toBe('DELIVERY_HELD');
      for (const count of [50, 25, 13, 10]) await load(db, 4, manyRows(count), { fingerprints });
      expect(await codeOf(load(db, 5, manyRows(4), { fingerprints }))).toBe('DELIVERY_HELD');
      await load(db, 5, manyRows(9), { fingerprints });
      expect((await load(db, 6, manyRows(1), { fingerprints })).counts.deleted).toBe(8);
    },
  );

  test('is held when over half, or over 5% of 100, is rejected, and its rejects can be inspected', async () => {
    const db = await open();
    expect(await codeOf(load(db, 1, withBadRows(2, 2), { mode: 'delta' }))).toBe('DELIVERY_HELD');
    const { details } = await failure(load(db, 1, withBadRows(100, 6)));
    expect(await rejects(db, item, { run: details.run })).toHaveLength(6);
    expect(await read(db, item)).toEqual([]);
    expect((await load(db, 1, withBadRows(100, 5))).counts.rejected).toBe(5);
    for (const [total, bad] of [
      [52, 51],
      [99, 50],
      [3, 2],
    ])
      expect(await codeOf(load(db, 2, withBadRows(total, bad), { mode: 'delta' }))).toBe('DELIVERY_HELD');
    expect((await load(db, 2, withBadRows(98, 49))).counts.rejected).toBe(49);
  });

  test.each([true, false])(
    'is held when it would end keys while it has records without a readable one (fingerprints: %s)',
    async (fingerprints) => {
      const db = await open();
      const rows = manyRows(1000);
      const keyless = (count) => Array.from({ length: count }, () => ({ id: '', value: 'a' }));
      const text = (rows) => file(csvText(rows));
      await load(db, 1, text(rows), { fingerprints });
      const { details } = await failure(
        load(db, 2, text([...keyless(40), ...rows.slice(40)]), { fingerprints }),
      );
      expect(details.reasons).toEqual([expect.stringMatching(/end 40 keys .* 40 of its records/)]);
      // A key that has ended already is no loss, and neither is one that a delta lacks.
      await load(db, 2, [{ id: 'k0', op: 'D' }], { mode: 'delta', deleted: { column: 'op', value: 'D' } });
      expect(
        (await load(db, 3, text([...keyless(1), ...rows.slice(1)]), { fingerprints })).counts.deleted,
      ).toBe(0);
      await load(db, 4, [...keyless(1), ...rows.slice(1, 3)], { mode: 'delta' });
      expect(await read(db, item)).toHaveLength(999);
    },
  );

  const asJsonLines = (rows) => rows.map((row) => `${JSON.stringify(row)}\n`).join('');
  test.each([
    { title: 'CSV', source: (rows, cut) => file(csvText(rows).slice(0, cut)), cut: -4 },
    {
      title: 'transformed',
      source: (rows, cut) => file(csvText(rows).slice(0, cut)),
      cut: -4,
      transform: (row) => row,
    },
    {
      title: 'packed UTF-16',
      source: (rows, cut) =>
        csv(gzipSync(Buffer.from(csvText(rows).slice(0, cut), 'utf16le')), {
          gzip: true,
          encoding: 'utf-16le',
        }),
      cut: -4,
    },
    {
      title: 'JSON Lines',
      source: (rows, cut) => jsonLines(Buffer.from(asJsonLines(rows).slice(0, cut))),
      cut: -1,
    },
  ])(
    'is held when it would end keys and lacks the final line end of the one before it: $title',
    async ({ source, cut, transform }) => {
      const db = await open();
      const rows = manyRows(100, '123456');
      await load(db, 1, source(rows), { transform });
      const { details } = await failure(load(db, 2, source(rows.slice(0, 85), cut), { transform }));
      expect(details.reasons).toEqual([expect.stringMatching(/end 15 keys .* cut off/)]);
      // A sender may stop writing it, and then never has one.
      await load(db, 2, source(rows, -1), { transform });
      expect((await load(db, 3, source(rows.slice(0, 85), -1), { transform })).counts.deleted).toBe(15);
    },
  );

  test.each(['delta', 'full'])(
    'is held when it is large and cut in a value, though it ends no key: %s',
    async (mode) => {
      const db = await open();
      const text = csvText(manyRows(100, '123456'.repeat(120)));
      await load(db, 1, file(text), { mode });
      const { details } = await failure(load(db, 2, file(text.slice(0, -4)), { mode }));
      expect(details.reasons).toEqual([expect.stringMatching(/^it looks cut off/)]);
      // Once one such file is let in, the feed is known to have them.
      await load(db, 2, file(text.slice(0, -1)), { mode, force: true });
      await load(db, 3, file(text), { mode });
      expect((await load(db, 4, file(text.slice(0, -1)), { mode })).counts.unchanged).toBe(100);
    },
  );

  test.each(['delta', 'full'])('is held when it is small and its last value may be cut: %s', async (mode) => {
    const db = await open();
    const send = (number, rows) => load(db, number, file(`id,value\n${rows}`), { mode });
    await send(1, '1,a\n2,123456\n');
    expect(await codeOf(send(2, '1,a\n2,123'))).toBe('DELIVERY_HELD');
    await send(2, '1,a\n2,123456\n');
    for (const rows of ['1,a\n2,98', '1,a\n2,123456\n3,98'])
      expect(await codeOf(send(3, rows))).toBe('DELIVERY_HELD');
    expect((await send(3, '1,b\n2,123456')).counts.changed).toBe(1);
    expect((await send(4, '1,b\n2,98')).counts.changed).toBe(1);
  });

  test('is held when it replaces a file, and is cut off or has unreadable keys', async () => {
    const db = await open();
    const whole = csvText(manyRows(100));
    const send = (text) => load(db, 1, file(text, { fileName: 'a.csv' }), { ifLoaded: 'reverse' });
    await send(whole);
    for (const text of [whole.slice(0, -13), whole.replace('k7,', ',')])
      expect(await codeOf(send(text))).toBe('DELIVERY_HELD');
    await send(csvText(manyRows(98)));
    expect(await read(db, item)).toHaveLength(98);
  });

  test.each(['full', 'delta'])('is held when it is dated over 400 days ahead: %s', async (mode) => {
    const db = await open();
    const dated = (businessDate) =>
      historise(db, item, manyRows(1), { mode, businessDate, today: '2026-01-01' });
    expect((await failure(dated('2027-02-06'))).details.reasons).toEqual([
      expect.stringMatching(/400 days ahead/),
    ]);
    await dated('2027-02-05');
    await correct(db, item, { row: { id: 'k0', value: 'b' }, from: '2962-01-01', reason: 'planned' });
    expect(await timelineOf(db, 'k0')).toBe('a[5,1) b[1,)');
  });

  test('is held when it would end keys while lines have another delimiter, but not for a note under its rows', async () => {
    const db = await open();
    await load(db, 1, file('id,value\n1,a\n2,a\n3,a\n4,a\n5,a\n6,a\n'));
    const { details } = await failure(load(db, 2, file('id,value\n1,a\n2;a\n3,a\n4,a\n5,a\n6,a\n')));
    expect(details.reasons).toEqual([expect.stringMatching(/end 1 key .* 1 of its records/)]);
    const run = await load(db, 2, file('id,value\n1,a\n2\n3,a\n4,a\n5,a\nWritten on Monday\n'));
    expect(run.counts).toMatchObject({ deleted: 1, rejected: 2 });
  });

  test('has its rejects closed by the load that makes it good, until that is reversed', async () => {
    const db = await open();
    const table = itemWith({ value: 'integer' });
    const named = (value, fileName) => file(`id,value\n1,${value}\n`, { fileName });
    const openRuns = async () => (await rejects(db, table)).map(({ run }) => run);
    const hold = async (...given) => (await failure(load(db, ...given))).details.run;
    const delta = { table, mode: 'delta' };
    const [ofFile, ofRows, ofOtherDate] = [
      await hold(1, named('x', 'a.csv'), delta),
      await hold(1, { 2: 'x' }, delta),
      await hold(2, named('x', 'b.csv'), { table }),
    ];
    await load(db, 1, file('id,value\n9,1\n', { fileName: 'other.csv' }), delta);
    await load(db, 1, { 3: 3 }, delta);
    expect(await openRuns()).toEqual([ofFile, ofRows, ofOtherDate]);

    const fixed = await load(db, 1, named(1, 'a.csv'), delta);
    await load(db, 1, { 2: 2 }, delta);
    expect(await openRuns()).toEqual([ofOtherDate]);
    await historise(db, table, named(1, 'b_fixed.csv'), { today: day(3) });
    expect(await openRuns()).toEqual([]);
    await reverse(db, fixed.id);
    expect(await openRuns()).toEqual([ofFile]);
  });

  test('has its rejects closed by its fix under another name, but not by a smaller delta', async () => {
    const db = await open();
    const send = (rows, fileName) => load(db, 1, file(csvText(rows), { fileName }), { mode: 'delta' });
    expect(await codeOf(send(withBadRows(3, 2), 'a.csv'))).toBe('DELIVERY_HELD');
    await send(manyRows(2), 'b.csv');
    expect(await rejects(db, item)).toHaveLength(2);
    await send(manyRows(3), 'a_fixed.csv');
    expect(await rejects(db, item)).toEqual([]);
  });

  test('leaves a new table free to take another key, also once its rejects are discarded', async () => {
    const db = await open();
    const { run } = (await failure(load(db, 1, withBadRows(3, 2)))).details;
    await replayRejects(db, item, { run, fix: () => 'discard' });
    const table = defineTable({ name: item.name, key: ['value'], columns: { id: 'text', value: 'text' } });
    await load(db, 1, [{ id: 'k0', value: 'a' }], { table });
    expect(await read(db, table)).toEqual([{ id: 'k0', value: 'a' }]);
    expect(await codeOf(load(db, 2, manyRows(3)))).toBe('INCOMPATIBLE_CHANGE');
    expect((await verify(db)).problems).toEqual([]);
  });

  test('is not taken for cut off when it is small JSON Lines whose last record is whole', async () => {
    const db = await open();
    const send = (number, text) => load(db, number, jsonLines(Buffer.from(text)));
    for (const number of [1, 2]) await send(number, '{"id":"1","value":"123"}\n');
    expect((await send(3, '{"id":"1","value":"1"}')).counts.changed).toBe(1);
  });

  test('can have its rejects discarded, but not replayed', async () => {
    const db = await open();
    const { run } = (await failure(load(db, 1, withBadRows(3, 2)))).details;
    const replay = (fix) => replayRejects(db, item, { run, fix });
    for (const fix of [undefined, ({ id }) => (id === 'k0' ? 'discard' : { id, value: 'a' })])
      expect(await codeOf(replay(fix))).toBe('NOT_REPLAYABLE');
    const first = await replay(({ id }) => (id === 'k0' ? 'discard' : undefined));
    expect(await rejects(db, item)).toMatchObject([{ fields: { id: 'k1' } }]);
    expect((await getRun(db, first.id)).kind).toBe('correction');

    await reverse(db, first.id);
    expect(await rejects(db, item)).toHaveLength(2);
    await replay(() => 'discard');
    expect(await rejects(db, item)).toEqual([]);
    expect((await failure(replay(() => 'discard'))).message).toMatch(/has no open rejects/);
    await load(db, 1, manyRows(3));
    expect(await timelineOf(db, 'k0')).toBe('a[1,)');
    expect((await verify(db)).problems).toEqual([]);
  });

  test('leaves no open rejects of the run that it replaces', async () => {
    const db = await open();
    const send = (bad) =>
      load(db, 1, file(csvText(withBadRows(4, bad)), { fileName: 'a.csv' }), { ifLoaded: 'reverse' });
    await send(2);
    const { id } = await send(1);
    expect(await rejects(db, item)).toMatchObject([{ run: id }]);
  });

  test('loads with force, which the run log records', async () => {
    const db = await open();
    await load(db, 1, { 1: 'a' });
    const run = await load(db, 2, [], { force: true });
    expect(await timelineOf(db, '1')).toBe('a[1,2)');
    expect((await provenance(db, item, run.id)).forced).toMatch(/empty/);
    expect(JSON.stringify(await runLog(db, { run: run.id }))).toMatch(/force/i);
  });

  test('is held when it misses the expected number of rows, while an empty delta is fine', async () => {
    const db = await open();
    expect(await codeOf(load(db, 1, manyRows(3), { expectedRows: 4 }))).toBe('DELIVERY_HELD');
    await load(db, 1, manyRows(4), { expectedRows: 4 });
    expect((await load(db, 2, [], { mode: 'delta' })).counts).toEqual(counts({}));
    expect(await read(db, item)).toHaveLength(4);
  });
});
