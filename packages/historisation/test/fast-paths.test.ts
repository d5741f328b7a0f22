import { csv, jsonLines } from '@red/connectors';
import { defineTable, sql } from '@red/core';
import { readValue } from '@red/core/internal';
import { historise, historiseAll, read, rejects } from '@red/historisation';
import fc from 'fast-check';
import { expect, onTestFinished, test, vi } from 'vitest';
import { onEveryAdapter } from '../../../test/support/adapters.js';
import { tinySizes, withSizes } from '../../../test/support/sizes.js';
import { spelledTypes, spellings } from '../../../test/support/spellings.js';
import { effort, seed } from './model/stage.js';
import {
  counts,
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

const isLiteral = (text) => /^(?:-?(?:0|[1-9]\d*)(?:\.\d+)?|true|false)$/.test(text);

function csvSource(names, rows, { delimiter, quotesAll, options }) {
  const field = (text) => {
    if (text === null) return options.nullMarker ?? '';
    const needsQuotes = quotesAll || text === '' || text.includes(delimiter) || /[\r\n]|^ *"/.test(text);
    return needsQuotes ? `"${text.replaceAll('"', '""')}"` : text;
  };
  const lines = [names, ...rows].map((row) => `${row.map(field).join(delimiter)}\n`);
  return csv(Buffer.from(lines.join('')), { delimiter, ...options });
}

function jsonSource(names, rows, { gap }) {
  const value = (text) => (isLiteral(text) ? text : JSON.stringify(text));
  const line = (row) => `{${row.map((text, at) => `"${names[at]}":${gap}${value(text)}`).join(`,${gap}`)}}\n`;
  return jsonLines(Buffer.from(rows.map(line).join('')));
}

function objectSource(names, rows) {
  const value = (text) => (isLiteral(text) ? JSON.parse(text) : text);
  return rows.map((row) => Object.fromEntries(row.map((text, at) => [names[at], value(text)])));
}

const writers = { csv: csvSource, jsonLines: jsonSource, objects: objectSource };

const format = fc.record({
  writer: fc.constantFrom('csv', 'csv', 'csv', 'jsonLines', 'objects'),
  delimiter: fc.constantFrom(',', ',', ';', '\t', ':'),
  quotesAll: fc.constantFrom(false, false, true),
  gap: fc.constantFrom('', ' '),
  options: fc.constantFrom(
    {},
    { decimalMark: '.' },
    { decimalMark: ',' },
    { nullMarker: 'N' },
    { nullMarker: '' },
    { timeZone: 'Asia/Kolkata' },
  ),
  transforms: fc.constantFrom(false, false, false, true),
});

function mostlyValid(type) {
  const valid = spellings(type).filter((text) => typeof readValue(type, text, {}) === 'string');
  return fc.oneof({ weight: 4, arbitrary: valid }, spellings(type));
}

/** The first column is the key. Each later delivery has some of the same rows, and some of the same keys with other values. */
const story = fc.array(fc.constantFrom(...spelledTypes), { minLength: 1, maxLength: 4 }).chain((others) =>
  fc.constantFrom('integer', 'text', 'text', 'numeric', 'uuid').chain((keyType) => {
    const values = fc.tuple(...others.map((type) => fc.option(mostlyValid(type), { freq: 8 })));
    const pick = fc.tuple(fc.nat(7), fc.nat(3));
    const picks = fc
      .tuple(
        fc.uniqueArray(pick, { minLength: 4, selector: ([key]) => key }),
        fc.array(pick, { maxLength: 1 }),
      )
      .map((parts) => parts.flat());
    return fc.record({
      types: fc.constant([keyType, ...others]),
      keys: fc.array(mostlyValid(keyType), { minLength: 8, maxLength: 8 }),
      values: fc.array(values, { minLength: 4, maxLength: 4 }),
      untracked: fc.constantFrom(0, 0, 1),
      stage: fc.constantFrom(undefined, undefined, 'all'),
      format,
      loads: fc.array(
        fc.record({
          picks,
          day: fc.integer({ min: 1, max: 3 }),
          mode: fc.constantFrom('full', 'full', 'delta'),
        }),
        {
          minLength: 2,
          maxLength: 3,
        },
      ),
    });
  }),
);

/** All that a user can see of the story's loads. */
async function play(db, name, { types, keys, values, untracked, stage, format, loads }) {
  const names = types.map((_, position) => `c${position}`);
  const columns = types.map((type, at) => [names[at], { type, tracked: at === 0 || at !== untracked }]);
  const table = defineTable({ name, key: ['c0'], columns: Object.fromEntries(columns) });
  const transform = format.transforms ? (record) => record : undefined;
  const seen = [];
  for (const { picks, day: number, mode } of loads) {
    const rows = picks.map(([key, value]) => [keys[key], ...values[value]]);
    const source = writers[format.writer](names, rows, format);
    const options = { businessDate: day(number), mode, stage, transform, force: true };
    const run = await historise(db, table, source, options).catch(({ code }) => ({ code }));
    seen.push(run.code ?? run.counts);
    if (run.code) continue;
    const rejected = await rejects(db, table, { run: run.id });
    seen.push(rejected.map(({ line, column, code, record }) => ({ line, column, code, record })));
    for (const on of [1, 2, 3]) seen.push(await read(db, table, { on: day(on) }));
    if (db.kind === 'memory') continue;
    seen.push(
      await db.query(
        sql`select line, bsk, record from ${db.name('tsa', name)} where run = ${run.id} order by line`,
      ),
    );
  }
  return seen;
}

onEveryAdapter('fast paths', (open, adapter) => {
  test('give the rows, rejects, counts and staged records of the general way', {
    timeout: 120_000 * effort,
  }, async () => {
    let db = await open();
    const slow = { copiesBytes: false, minKeysForCases: Infinity };
    const sizes = fc.oneof(fc.constant({}), tinySizes);
    let [count, changed] = [0, 0];
    await fc.assert(
      fc.asyncProperty(story, sizes, async (given, batches) => {
        // Thousands of tables in one warehouse would make a long search slow.
        if (++count % 50 === 0) db = await open();
        const expected = await withSizes({ ...batches, ...slow }, () => play(db, `slow${count}`, given));
        const fast = { ...batches, copiesBytes: true, minKeysForCases: 0 };
        expect(await withSizes(fast, () => play(db, `fast${count}`, given))).toEqual(expected);
        if (expected.some((each) => each.changed > 0)) changed++;
      }),
      {
        seed: seed + adapter.length,
        numRuns: effort * { memory: 200, embedded: 5, server: 25 }[adapter],
        endOnFailure: adapter !== 'memory',
      },
    );
    expect(changed).toBeGreaterThan(count / 10);
  });

  test('write each value as Postgres would read its text', async () => {
    const db = await open();
    const columns = Object.fromEntries(spelledTypes.map((type) => [type, type]));
    const seen = [];
    for (const minKeysForCases of [0, Infinity]) {
      const table = defineTable({
        name: `t${seen.length}`,
        key: ['id'],
        columns: { id: 'integer', ...columns },
      });
      const objects = spelledTypes.flatMap((type, position) =>
        fc.sample(spellings(type), { seed, numRuns: 300 }).map((text, index) => ({
          ...Object.fromEntries(spelledTypes.map((other) => [other, null])),
          id: 300 * position + index,
          [type]: text,
        })),
      );
      await withSizes({ minKeysForCases }, () => load(db, 1, objects, { table, force: true }));
      seen.push(await read(db, table));
    }
    expect(seen[0].length).toBeGreaterThan(2000);
    expect(seen[0]).toEqual(seen[1]);
  });

  test('hold a delta that would wipe out a column, and a file that is cut in its last value', async () => {
    const db = await open();
    const table = defineTable({
      name: 'noted',
      key: ['id'],
      columns: { id: 'text', value: 'text', note: { type: 'text', optional: true } },
    });
    await load(
      db,
      1,
      manyRows(200).map((row) => ({ ...row, note: 'kept' })),
      { table },
    );
    const wiping = await failure(load(db, 2, manyRows(200, 'b'), { table, mode: 'delta' }));
    expect(wiping.message).toContain('200 of its keys would lose');

    const text = (value) =>
      `id,value\n${manyRows(200)
        .map(({ id }) => `${id},${value}`)
        .join('\n')}`;
    await load(db, 1, file(`${text('abc')}\n`));
    expect((await failure(load(db, 2, file(text('ab'))))).message).toContain('cut off');
  });

  test('judge a key together whose first record waits to be written in key order', async () => {
    const db = await open();
    await load(db, 1, manyRows(60));
    const rows = [...manyRows(60, 'b').reverse(), { id: 'k30', value: 'c' }, { id: 'k31', value: 'b' }];
    const sizes = {
      recordsPerTurn: 4,
      writeBatch: 4,
      sortBatch: 4,
      sortBlockBytes: 60,
      spoolMemoryBytes: 400,
      minKeysForCases: 0,
    };
    const run = await withSizes(sizes, () => load(db, 2, rows, { table: item }));
    expect(run.counts).toEqual(counts({ read: 62, changed: 59, duplicate: 1, rejected: 2 }));
    expect(await valuesOf(db)).toEqual({
      ...Object.fromEntries(manyRows(60).map(({ id }) => [id, 'b'])),
      k30: 'a',
    });
  });

  test('share their memory among the deliveries of a transaction', async () => {
    const db = await open();
    vi.stubEnv('TMPDIR', '/no/such/folder');
    onTestFinished(() => vi.unstubAllEnvs());
    const loads = ['one', 'two'].map((name) => ({
      table: itemWith({}, { name }),
      source: rowsOf({ 1: 'x'.repeat(600) }),
    }));
    await withSizes({ spoolMemoryBytes: 1000 }, async () => {
      await expect(historiseAll(db, loads)).rejects.toMatchObject({ code: 'TEMPORARY_FILE_FAILED' });
      for (const each of loads) expect((await historiseAll(db, [each]))[0].counts.added).toBe(1);
    });
  });

  test('need no temporary folder to write in key order', async () => {
    const db = await open();
    await load(db, 1, manyRows(60));
    vi.stubEnv('TMPDIR', '/no/such/folder');
    onTestFinished(() => vi.unstubAllEnvs());
    const sizes = {
      recordsPerTurn: 4,
      writeBatch: 4,
      sortBatch: 4,
      spoolMemoryBytes: 2000,
      minKeysForCases: 0,
    };
    const run = await withSizes(sizes, () => load(db, 2, manyRows(60, 'b').reverse()));
    expect(run.counts).toEqual(counts({ read: 60, changed: 60 }));
    expect(Object.values(await valuesOf(db))).toEqual(Array(60).fill('b'));
  });
});
