import { applyTable, changes, correct, read, rejects, reverse, verify } from '@red/historisation';
import { keyDomain } from '@red/surrogate-keys';
import { aroundEach, expect, test } from 'vitest';
import { z } from 'zod';
import { onEveryAdapter } from '../../../test/support/adapters.js';
import { withSizes } from '../../../test/support/sizes.js';
import {
  codeOf,
  collect,
  counts,
  csvText,
  day,
  file,
  item,
  itemWith,
  load,
  manyRows,
  rowsOf,
  timelineOf,
  valuesOf,
} from './support/deliveries.js';
import { watchedFile } from './support/watched-file.js';

const filler = manyRows(2500, 'x'.repeat(500));

onEveryAdapter('records of one key that lie far apart', (open, adapter) => {
  // A first load's batches then have 1,000 records.
  aroundEach((run) => withSizes({ writeBatch: 250 }, run));

  const farApart = (first, last) => watchedFile(csvText([...rowsOf(first), ...filler, ...rowsOf(last)]));

  test('are judged together in a first load', async () => {
    const db = await open();
    const run = await load(
      db,
      1,
      farApart({ twice: 'a', differs: 'a', bad: 'a' }, { twice: 'a', differs: 'b', bad: 'a,b' }),
    );
    expect(run.counts).toEqual(counts({ read: 2506, added: 2501, duplicate: 1, rejected: 4 }));
    expect(await valuesOf(db, { where: { id: { in: ['twice', 'differs', 'bad'] } } })).toEqual({
      twice: 'a',
    });
    expect((await verify(db)).problems).toEqual([]);
  });

  test.each([true, false])('are judged together in a later load (fingerprints: %s)', async (fingerprints) => {
    const db = await open();
    const old = { twice: 'a', knownFirst: 'a', knownLast: 'a', neither: 'a', changed: 'a' };
    await load(db, 1, farApart(old, {}), { fingerprints });
    const source = farApart(
      { ...old, knownLast: 'b', neither: 'b', changed: 'b' },
      { ...old, knownFirst: 'b', neither: 'c', changed: 'b' },
    );
    const run = await load(db, 2, source, { fingerprints });
    expect(run.counts).toEqual(
      counts({ read: 2510, unchanged: 2501, changed: 1, duplicate: 2, rejected: 6 }),
    );
    expect(source.seen.readings).toBe(2);
    expect((await rejects(db, item)).map(({ line }) => line)).toEqual([3, 4, 5, 2508, 2509, 2510]);
    const where = { id: { in: Object.keys(old) } };
    expect(await valuesOf(db, { where })).toEqual({ ...old, changed: 'b' });

    const third = await load(db, 3, farApart({ knownLast: 'b', neither: 'b', changed: 'a' }, {}), {
      fingerprints,
    });
    expect(third.counts).toEqual(counts({ read: 2503, unchanged: 2500, changed: 3, deleted: 2 }));
    expect((await verify(db)).problems).toEqual([]);
  });

  test.runIf(adapter === 'memory')('take one more reading, however many they are', async () => {
    const db = await open();
    const rows = ['"é\n1"', '"é\n1"'].flatMap((value) => manyRows(30_000, value));
    const source = watchedFile(csvText([...rows, { id: 'k29999', value: 'other' }]));
    const run = await load(db, 1, source);
    expect(run.counts).toEqual(counts({ read: 60_001, added: 29_999, duplicate: 29_999, rejected: 3 }));
    expect(source.seen.readings).toBe(2);
    expect((await rejects(db, item)).map(({ line }) => line)).toEqual([60_000, 120_000, 120_002]);
    expect(await valuesOf(db, { where: { id: 'k29998' } })).toEqual({ k29998: 'é\n1' });
  });

  test.runIf(adapter !== 'embedded')(
    'are judged together in a shuffled delivery that changes most keys',
    async () => {
      const db = await open();
      const size = 24_001;
      await load(db, 1, file(csvText(manyRows(size))));
      const shuffled = manyRows(size).map((_, index) => ({ id: `k${(index * 7919) % size}`, value: 'b' }));
      const last = shuffled.at(-1);
      const source = watchedFile(csvText([...shuffled.slice(1), last, { ...shuffled[1], value: 'c' }]));
      expect((await load(db, 2, source)).counts).toEqual(
        counts({ read: size + 1, changed: size - 2, duplicate: 1, rejected: 2, deleted: 1 }),
      );
      expect(await timelineOf(db, last.id)).toBe('a[1,2) b[2,)');
      expect(await timelineOf(db, shuffled[1].id)).toBe('a[1,)');
      const again = watchedFile(csvText(shuffled.slice(2)));
      expect((await load(db, 3, again)).counts.unchanged).toBe(size - 2);
      expect(again.seen.parsed).toBe(0);
    },
  );

  test('are found under numbers past 32 bits', async () => {
    const db = await open();
    await applyTable(db, item);
    await (await keyDomain(db, { name: 'table:item', bytes: 8 })).import([['differs', 2 ** 32 + 1]]);
    const run = await load(db, 1, farApart({ differs: 'a' }, { differs: 'b' }));
    expect(run.counts).toEqual(counts({ read: 2502, added: 2500, rejected: 2 }));
  });

  test('fail the load if the file differs at its second reading', async () => {
    const db = await open();
    const source = watchedFile((reading) =>
      csvText([{ id: '1', value: 'a' }, ...filler, { id: '1', value: reading }]),
    );
    expect(await codeOf(load(db, 1, source))).toBe('SOURCE_CHANGED');
    expect(await read(db, item)).toEqual([]);
  });
});

onEveryAdapter('fingerprints', (open) => {
  test('spare unchanged records from being parsed, in any order of rows', async () => {
    const db = await open();
    await load(db, 1, file(csvText(manyRows(200))));
    const source = watchedFile(csvText([...manyRows(199).reverse(), { id: 'k199', value: 'b' }]));
    expect((await load(db, 2, source)).counts).toEqual(counts({ read: 200, unchanged: 199, changed: 1 }));
    expect(source.seen).toEqual({ readings: 1, parsed: 1 });
  });

  test('give the counts and changes of a comparison by value, among deltas, corrections and reversals', async () => {
    const db = await open();
    const results = [];
    for (const fingerprints of [true, false]) {
      const options = { table: itemWith({}, { name: `item_${fingerprints}` }), fingerprints };
      const usual = { 1: 'a', 2: 'a', 3: 'a', 4: 'a' };
      const runs = [
        await load(db, 1, usual, options),
        await load(db, 2, { 1: 'b', 5: 'b' }, { ...options, mode: 'delta' }),
      ];
      runs.push(
        await correct(db, options.table, { remove: { id: '2' }, from: day(3), to: day(5), reason: 'test' }),
      );
      for (const number of [3, 8]) runs.push(await load(db, number, usual, options));
      runs.push(await load(db, 6, { 1: 'a', 2: 'c', 3: 'a' }, options), await reverse(db, runs[4].id));
      runs.push(await load(db, 9, usual, options), await reverse(db, runs[2].id));
      const feed = await collect(changes(db, options.table));
      results.push([
        runs.map((run) => run.counts),
        feed.map(({ run: _run, knownAt: _knownAt, ...change }) => change),
      ]);
      expect(await timelineOf(db, '2', { table: options.table })).toBe('a[1,6) c[6,9) a[9,)');
    }
    expect(results[0]).toEqual(results[1]);
  });

  test('are taken anew in a load that finds none', async () => {
    const db = await open();
    await load(db, 1, file(csvText(manyRows(3))), { fingerprints: false });
    const [second, third] = [watchedFile(csvText(manyRows(3))), watchedFile(csvText(manyRows(3)))];
    await load(db, 2, second);
    await load(db, 3, third);
    expect([second.seen.parsed, third.seen.parsed]).toEqual([3, 0]);
  });

  test('are not needed for the usual counts', async () => {
    const db = await open();
    const table = itemWith({ value: 'json', ratio: 'double', seen: { type: 'integer', tracked: false } });
    const line = (id, seen) => `${id},"{""b"":1,""a"":[1.0]}",1e21,${seen}`;
    const first = ['same', 'twice', 'gone', 'changed', 'bad'].map((id) => line(id, 1));
    await load(db, 1, file(['id,value,ratio,seen', ...first].join('\n')), { table, fingerprints: false });

    const lines = [line('same', 2), line('twice', 2), line('twice', 2), 'changed,1,1,2', line('bad', 'x')];
    const second = await load(db, 2, file(['id,value,ratio,seen', ...lines].join('\n')), { table });
    expect(second.counts).toEqual(
      counts({ read: 5, unchanged: 2, duplicate: 1, changed: 1, rejected: 1, deleted: 1 }),
    );
    const third = await load(db, 3, file(`id,value,ratio,seen\n${line('same', 3)}`), { table });
    expect(third.counts).toEqual(counts({ read: 1, unchanged: 1, deleted: 3 }));
    expect((await verify(db)).problems).toEqual([]);
  });

  test('let an untracked value differ, but not be unsound, missing or surplus', async () => {
    const db = await open();
    const table = itemWith({ seen: { type: 'integer', tracked: false, required: true } });
    await load(db, 1, file('id,value,seen\n1,a,1\n2,a,1\n3,a,1\n4,a,1\n5,,1'), { table });
    const run = await load(db, 2, file('id,value,seen\n1,a,2\n2,a,x\n3,a,\n4,a,1,1\n5,"",2'), {
      table,
      force: true,
    });
    expect(run.counts).toEqual(counts({ read: 5, unchanged: 1, rejected: 3, changed: 1 }));
  });

  test('tell objects apart by the types of their values, and by a property that is missing', async () => {
    const db = await open();
    const table = itemWith({ value: 'json' });
    const values = { 1: 'null', 2: '"a\x1fb"', 3: null, 4: 'true', 5: 1 };
    await load(db, 1, rowsOf({ ...values, 2: '"a"' }), { table });
    const next = [...rowsOf({ 1: null, 2: values[2], 4: true }), { id: '3' }, { value: 1, id: '5' }];
    expect((await load(db, 2, next, { table })).counts).toEqual(
      counts({ read: 5, changed: 1, rejected: 2, unchanged: 2 }),
    );
    expect((await rejects(db, table)).map(({ record }) => JSON.parse(record))).toEqual([next[1], next[3]]);
  });

  const dated = itemWith({ value: 'date' });
  const timed = (timeZone) => itemWith({ value: 'timestamp' }, { timeZone });
  const suffixed = (suffix) => ({ transform: (row) => ({ ...row, value: row.value + suffix }) });
  const tracking = (tracked) => ({ table: itemWith({ value: { type: 'text', tracked } }) });
  const checked = (check) => ({ table: itemWith({ value: { type: 'text', check } }) });
  const sourced = (from) => ({
    table: itemWith({ value: { type: 'text', from } }),
    unknownColumns: 'ignore',
  });
  const plain = 'id,value\n1,a';

  test.each([
    { change: 'header', before: [plain], after: ['value,id\n1,a'], expected: { added: 1, deleted: 1 } },
    {
      change: 'null marker',
      before: [plain],
      after: [plain, {}, { nullMarker: 'a' }],
      expected: { changed: 1 },
    },
    {
      change: 'date format',
      before: ['id,value\n1,01/02/2020', { table: dated }, { dateFormat: 'DD/MM/YYYY' }],
      after: ['id,value\n1,01/02/2020', { table: dated }, { dateFormat: 'MM/DD/YYYY' }],
      expected: { changed: 1 },
    },
    {
      change: 'time zone',
      before: ['id,value\n1,2020-01-01 10:00', { table: timed('UTC') }],
      after: ['id,value\n1,2020-01-01 10:00', { table: timed('Asia/Tokyo') }],
      expected: { changed: 1 },
    },
    {
      change: 'source name',
      before: ['id,x,y\n1,a,b', sourced('x')],
      after: ['id,x,y\n1,a,b', sourced('y')],
      expected: { changed: 1 },
    },
    {
      change: 'required',
      before: ['id,value\n1,'],
      after: ['id,value\n1,', { table: itemWith({ value: { type: 'text', required: true } }) }],
      expected: { rejected: 1 },
    },
    {
      change: 'tracking',
      before: [plain, tracking(false)],
      after: ['id,value\n1,b', tracking(true)],
      expected: { changed: 1 },
    },
    {
      change: 'check',
      before: [plain, checked(z.string())],
      after: [plain, checked(z.string().min(2))],
      expected: { rejected: 1 },
    },
    {
      change: 'transform',
      before: [plain, suffixed('x')],
      after: [plain, suffixed('y')],
      expected: { changed: 1 },
    },
    {
      change: 'delete marker',
      before: [plain],
      after: [plain, { deleted: { column: 'value', value: 'a' } }],
      expected: { deleted: 1 },
    },
  ])('do not answer after a change of $change', async ({ before, after, expected }) => {
    const db = await open();
    const deliver = (number, [text, options, dialect]) =>
      load(db, number, file(text, dialect), { ...options, force: true });
    expect((await deliver(1, before)).counts.added).toBe(1);
    expect((await deliver(2, after)).counts).toEqual(counts({ read: 1, ...expected }));
  });
});
