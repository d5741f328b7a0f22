import { join } from 'node:path';
import { Readable } from 'node:stream';
import { csv, jsonLines } from '@red/connectors';
import { inMemory } from '@red/core';
import { historise, read, rejects, replayRejects, storedTables } from '@red/historisation';
import { findRuns, keyDomain, runLog } from '@red/registry';
import { expect, test, vi } from 'vitest';
import { onEveryAdapter, scratchFile, scratchFolder } from '../../../test/support/adapters.js';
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
  rowsOf,
  valuesOf,
} from './support/deliveries.js';

const rows = rowsOf({ 1: 'a', 2: 'é😀' });

onEveryAdapter('the source of a load', (open) => {
  test('may be an array, a set, a generator, an object stream, a byte stream or a path', async () => {
    const db = await open();
    const bytes = [...Buffer.from(csvText(rows))].map((byte) => Buffer.of(byte));
    async function* later() {
      yield* rows;
    }
    await load(db, 1, rows);
    const sources = [
      new Set(rows),
      rows.values(),
      later(),
      Readable.from(rows),
      csv(Readable.from(bytes)),
      csv(scratchFile('items.csv', csvText(rows))),
    ];
    for (const source of sources) {
      expect((await historise(db, item, source)).counts).toEqual(counts({ read: 2, unchanged: 2 }));
    }
  });

  test('that fails midway changes nothing, and the failure stays in the log without its text', async () => {
    const db = await open();
    await load(db, 1, { 1: 'a', 2: 'a' });
    const cause = new Error('secret row');
    async function* failing() {
      yield { id: '1', value: 'b' };
      throw cause;
    }
    expect(await failure(load(db, 2, failing()))).toMatchObject({ code: 'SOURCE_FAILED', cause });
    const [run] = await findRuns(db, { status: 'failed' });
    const log = await runLog(db, { run: run.id });
    expect(log).toContainEqual(expect.objectContaining({ level: 'error', code: 'SOURCE_FAILED' }));
    expect(JSON.stringify(log)).not.toContain('secret');
    expect(await valuesOf(db)).toEqual({ 1: 'a', 2: 'a' });
  });

  test('with a broken quoted field after 3,000 sound records fails by file and line, and stores none', async () => {
    const db = await open();
    await load(db, 1, { k0: 'old' });
    const error = await failure(
      load(db, 2, file(`${csvText(manyRows(3000))}x,"open`, { fileName: 'cut.csv' })),
    );
    expect(error.code).toBe('INVALID_CSV');
    expect(error.message).toContain('cut.csv');
    expect(error.message).toMatch(/line 3002/i);
    expect(await valuesOf(db)).toEqual({ k0: 'old' });
  });

  test('may call the key service while it is read', async () => {
    const db = await open();
    const keys = await keyDomain(db, { name: 'product', bytes: 4 });
    async function* numbered() {
      yield { id: '1', value: await keys.resolve('A-1') };
    }
    await historise(db, item, numbered());
    expect(await valuesOf(db)).toEqual({ 1: String(await keys.resolve('A-1')) });
  });

  test('and the options are refused where they make no sense', async () => {
    const db = await open();
    for (const source of ['items.csv', undefined, { id: '1' }]) {
      expect(await codeOf(historise(db, item, source))).toBe('INVALID_OPTIONS');
    }
    for (const options of [
      { businessDate: '2020-02-30' },
      { date: day(1) },
      { dateColumn: 'on' },
      { domain: 'north' },
    ]) {
      expect(await codeOf(historise(db, item, rows, options))).toBe('INVALID_OPTIONS');
    }
    expect(await codeOf(historise(db, item, [['1', 'a']]))).toBe('SOURCE_FAILED');
    expect(await codeOf(historise(db, item, csv(join(scratchFolder(), 'absent.csv'))))).toBe('SOURCE_FAILED');
    expect(await storedTables(db)).toEqual([]);
  });

  test('reports progress that rises to the number of records', async () => {
    const db = await open();
    const seen = [];
    await load(db, 1, manyRows(3000, 'x'.repeat(400)), { onProgress: (progress) => seen.push(progress) });
    expect([...new Set(seen.map(({ phase }) => phase))]).toEqual(['receiving', 'loading', 'committing']);
    const loading = seen.filter(({ phase }) => phase === 'loading').map(({ records }) => records);
    expect(loading.length).toBeGreaterThan(1);
    expect(loading).toEqual(loading.toSorted((a, b) => a - b));
    expect(seen.at(-1)).toMatchObject({ table: 'item', records: 3000 });
  });

  test('is cancelled in any phase without a trace in history, and can be loaded again', async () => {
    const db = await open();
    await load(db, 1, { 1: 'old' });
    for (const stopAt of ['receiving', 'loading', 'committing']) {
      const controller = new AbortController();
      const onProgress = ({ phase }) => phase === stopAt && controller.abort();
      expect(await codeOf(load(db, 2, rows, { signal: controller.signal, onProgress })), stopAt).toBe(
        'CANCELLED',
      );
      expect(await valuesOf(db)).toEqual({ 1: 'old' });
    }
    expect(await findRuns(db, { status: 'failed' })).toHaveLength(3);
    expect((await load(db, 2, rows)).counts).toEqual(counts({ read: 2, added: 1, changed: 1 }));
  });

  test('that never answers can be cancelled', async () => {
    const db = await open();
    const controller = new AbortController();
    async function* stalled() {
      yield rows[0];
      controller.abort();
      await new Promise(() => {});
    }
    expect(await codeOf(load(db, 1, stalled(), { signal: controller.signal }))).toBe('CANCELLED');
  });

  test('is transformed before it is stored, while a reject keeps what was delivered', async () => {
    const db = await open();
    const table = itemWith({ value: 'integer' });
    const transform = async ({ Code, Cents }) => ({ id: Code.toUpperCase(), value: Cents / 100 });
    const run = await load(db, 1, file('Code,Cents\na,200\nb,250'), { table, transform });
    expect(await rejects(db, table)).toMatchObject([
      { record: 'b,250', fields: { Code: 'b', Cents: '250' } },
    ]);
    const fix = (fields) => ({ ...fields, Cents: 300 });
    expect(await codeOf(replayRejects(db, table, { run: run.id, fix }))).toBe('NOT_REPLAYABLE');
    await replayRejects(db, table, { run: run.id, fix, transform });
    expect(await valuesOf(db, { table })).toEqual({ A: 2, B: 3 });
    expect(await failure(load(db, 2, file('Code,Cents\n,1'), { table, transform }))).toMatchObject({
      code: 'SOURCE_FAILED',
      message: expect.stringContaining('line 2'),
    });
  });
});

test('a generator of over 64 MB is loaded whole, and read twice for a conflict between its ends', async () => {
  const db = inMemory();
  const padding = 'x'.repeat(20_000);
  function* large() {
    for (let id = 0; id < 3500; id++) yield { id, value: `${id}é${padding}` };
    yield { id: 0, value: 'other' };
  }
  expect((await load(db, 1, large())).counts).toEqual(counts({ read: 3501, added: 3499, rejected: 2 }));
  expect((await read(db, item)).filter(({ id, value }) => value === `${id}é${padding}`).length).toBe(3499);
  expect((await rejects(db, item)).map(({ line }) => line)).toEqual([1, 3501]);
});

test.for([
  ['objects', (rows) => rows],
  [
    'JSON Lines',
    (rows) => jsonLines(Readable.from(rows.map((row) => Buffer.from(`${JSON.stringify(row)}\n`)))),
  ],
])(
  'over 64 MB of %s without a temporary folder fail for that reason',
  async ([, sourceOf], { onTestFinished }) => {
    const db = inMemory();
    const value = 'x'.repeat(2 ** 20);
    const source = sourceOf(Array.from({ length: 70 }, (_, id) => ({ id, value })));
    vi.stubEnv('TMPDIR', join(scratchFolder(), 'missing'));
    onTestFinished(() => vi.unstubAllEnvs());
    expect(await codeOf(load(db, 1, source))).toBe('TEMPORARY_FILE_FAILED');
    expect(await read(db, item)).toEqual([]);
  },
);
