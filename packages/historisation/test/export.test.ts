import {
  existsSync,
  lstatSync,
  readdirSync,
  readFileSync,
  statSync,
  symlinkSync,
  writeFileSync,
} from 'node:fs';
import { join } from 'node:path';
import { DuckDBInstance } from '@duckdb/node-api';
import { file } from '@red/connectors';
import { defineTable, inMemory } from '@red/core';
import { parseJson } from '@red/core/internal';
import { applyRetention, erase, setRetention } from '@red/gdpr';
import {
  applyTable,
  dropColumn,
  dropTable,
  exportTable,
  historise,
  importHistory,
  put,
  read,
  remove,
  retypeColumns,
  reverse,
  verify,
  versions,
} from '@red/historisation';
import { codeCategory } from '@red/registry';
import { grant } from '@red/security-views';
import fc from 'fast-check';
import { expect, test } from 'vitest';
import { onEveryAdapter, scratchFolder } from '../../../test/support/adapters.js';
import { effort, seed } from './model/stage.js';

const formats = ['parquet', 'jsonl', 'csv'];
const pathOf = (name) => join(scratchFolder(), name);
const textOf = (path) => readFileSync(path, 'utf8');
const rowsOf = async (path) => {
  const rows = [];
  for await (const row of file(path)) rows.push(row);
  return rows;
};
const failure = (code) => expect.objectContaining({ code });

async function duckdb(query) {
  const instance = await DuckDBInstance.create(':memory:', { autoinstall_known_extensions: 'false' });
  const connection = await instance.connect();
  try {
    return (await connection.runAndReadAll(query)).getRowsJson();
  } finally {
    connection.closeSync();
    instance.closeSync();
  }
}

const typed = defineTable({
  name: 'typed',
  key: ['id'],
  timeZone: 'Asia/Tokyo',
  columns: {
    id: 'bigint',
    note: 'text',
    units: 'integer',
    price: 'numeric',
    wide: 'numeric',
    huge: 'numeric',
    ratio: 'double',
    ok: 'boolean',
    day: 'date',
    at: 'timestamp',
    uid: 'uuid',
    doc: 'json',
  },
});
const blank = Object.fromEntries(typed.columns.map(({ name }) => [name, null]));
const typedRows = [
  {
    id: '-9223372036854775808',
    note: '=1+1, "é"\\N\t\r\n😀',
    units: -2147483648,
    price: '-0.05',
    wide: '12345678901234567890.123456789012345678',
    huge: `1${'0'.repeat(50)}.5`,
    ratio: Number.NaN,
    ok: true,
    day: '0001-01-01',
    at: '1969-12-31T23:59:59.999999Z',
    uid: '00112233-4455-6677-8899-aabbccddeeff',
    doc: parseJson('{"n":9007199254740993}'),
  },
  { ...blank, id: '1', note: '', ratio: Number.NEGATIVE_INFINITY, doc: 'null' },
  { ...blank, id: '2', note: "'=x", ratio: 1e21, doc: '"a"', huge: '1.234' },
  { ...blank, id: '3', note: '-', ratio: 5e-324, ok: false, doc: '{"#error":1}', price: '1234.50' },
  { ...blank, id: '9223372036854775807', day: '9999-12-31', at: '2026-03-01T00:00:00.000Z', doc: -1 },
];

const stock = defineTable({ name: 'stock', key: ['sku'], columns: { sku: 'text', units: 'integer' } });
async function stocked(db) {
  const load = (businessDate, units) =>
    historise(
      db,
      stock,
      Object.entries(units).map(([sku, units]) => ({ sku, units })),
      { businessDate },
    );
  return {
    load,
    first: await load('2026-03-01', { tea: 1, jam: 2 }),
    second: await load('2026-03-02', { tea: 3 }),
  };
}

onEveryAdapter('an export', (open) => {
  test('keeps every value in every format, and DuckDB reads the Parquet with its types', async () => {
    const db = await open();
    await historise(db, typed, typedRows, { businessDate: '2026-03-01' });
    const folder = scratchFolder();
    for (const format of formats) {
      const path = join(folder, `typed.${format}`);
      expect(await exportTable(db, typed, path, { history: true })).toMatchObject({
        rows: 5,
        bytes: statSync(path).size,
        guarded: format === 'csv' ? 2 : 0,
        asText: format === 'parquet' ? ['huge'] : [],
      });
      const copy = inMemory();
      await importHistory(copy, typed, file(path));
      expect(await read(copy, typed)).toEqual(await read(db, typed));
    }

    const from = `from '${join(folder, 'typed.parquet')}'`;
    expect((await duckdb(`describe select * ${from}`)).map(([name, type]) => `${name} ${type}`)).toEqual([
      ...[
        'id BIGINT',
        'note VARCHAR',
        'units INTEGER',
        'price DECIMAL(18,2)',
        'wide DECIMAL(38,18)',
        'huge VARCHAR',
      ],
      ...['ratio DOUBLE', 'ok BOOLEAN', 'day DATE', 'at TIMESTAMP WITH TIME ZONE', 'uid UUID', 'doc JSON'],
      ...['bdate_from DATE', 'bdate_to DATE', 'tdate_from TIMESTAMP WITH TIME ZONE', 'opened_run INTEGER'],
    ]);
    const [row] = typedRows;
    expect(
      await duckdb(`
        select id::text, note, price::text, wide::text, isnan(ratio), day::text, epoch_us("at")::text, uid::text,
          replace(doc::text, ' ', ''), bdate_to::text ${from} where id < 0`),
    ).toEqual([
      [
        row.id,
        row.note,
        row.price,
        row.wide,
        true,
        row.day,
        '-1',
        row.uid,
        '{"n":9007199254740993}',
        '9999-12-31',
      ],
    ]);
    expect(await duckdb(`select count(note)::int, count(*) filter (note = '')::int ${from}`)).toEqual([
      [4, 1],
    ]);
  });

  test('has the rows of a date, the history, or the changes after a token', async () => {
    const db = await open();
    const { load, first } = await stocked(db);
    const path = pathOf('stock.csv');
    const lines = async (options) => {
      await exportTable(db, stock, path, { exact: true, ...options });
      return textOf(path)
        .replaceAll(/\d{4}-[\d-]+T[\d:.]+Z/g, 'T')
        .trim()
        .split('\r\n');
    };
    expect(await lines({})).toEqual(['sku,units', 'tea,3']);
    expect(await lines({ on: '2026-03-01', orderBy: 'sku', columns: ['units'] })).toEqual([
      'units',
      '2',
      '1',
    ]);
    expect(await lines({ knownAt: first.knownAt, where: { sku: 'jam' } })).toEqual(['sku,units', 'jam,2']);
    expect(await lines({ history: true, orderBy: 'units' })).toEqual([
      'sku,units,bdate_from,bdate_to,tdate_from,opened_run',
      'tea,1,2026-03-01,2026-03-02,T,2',
      'jam,2,2026-03-01,2026-03-02,T,2',
      'tea,3,2026-03-02,9999-12-31,T,2',
    ]);
    expect(await lines({ history: 'ever' })).toContain('jam,2,2026-03-01,9999-12-31,T,1,T,2');
    const copy = inMemory();
    expect(await importHistory(copy, stock, file(path))).toEqual({ versions: 3, runs: [1] });

    const { token } = await exportTable(db, stock, path);
    await load('2026-03-03', { oil: 4 });
    expect(await lines({ since: token })).toEqual([
      'sku,units,dv_change,bdate_from,bdate_to,tdate_from,stated_run',
      'tea,3,deleted,2026-03-03,9999-12-31,T,3',
      'oil,4,added,2026-03-03,9999-12-31,T,3',
    ]);
    const next = await exportTable(db, stock, pathOf('a.parquet'), { since: token });
    const empty = pathOf('b.parquet');
    expect(await exportTable(db, stock, empty, { since: next.token })).toMatchObject({
      rows: 0,
      token: next.token,
    });
    expect(await duckdb(`select count(dv_change)::int from '${empty}'`)).toEqual([[0]]);
  });

  test('refuses a token that a purge has overtaken, unless the purged run came after it', async () => {
    const db = await open();
    const { load, second } = await stocked(db);
    const path = pathOf('stock.jsonl');
    const { token, knownAt } = await exportTable(db, stock, path);
    await reverse(db, (await load('2026-03-03', { tea: 9 })).id, { purge: true });
    expect((await exportTable(db, stock, path, { since: token })).rows).toBe(0);

    await reverse(db, second.id);
    const reversed = await exportTable(db, stock, path, { since: token });
    expect(reversed.rows).toBe(2);
    await reverse(db, second.id, { purge: true });
    for (const since of [token, knownAt, reversed.token, reversed.knownAt])
      await expect(exportTable(db, stock, path, { since })).rejects.toEqual(failure('HISTORY_REWRITTEN'));
    const forced = await exportTable(db, stock, path, { since: token, force: true });
    expect((await exportTable(db, stock, path, { since: forced.token })).rows).toBe(0);
  });

  test('refuses a token once an erasure has changed rows of its table, even long after that erasure', async () => {
    const db = await open();
    const childOf = (name, parent) =>
      defineTable({
        name,
        key: ['id'],
        columns: {
          id: 'text',
          owner: { type: 'text', references: parent },
          note: { type: 'text', personal: true },
        },
      });
    const [sale, parcel] = [childOf('sale', 'person'), childOf('parcel', 'sale')];
    const person = defineTable({ name: 'person', key: ['id'], columns: { id: 'text' } });
    await historise(db, person, [{ id: 'ann' }]);
    await historise(db, sale, [{ id: 'S0', owner: null, note: null }]);
    await historise(db, parcel, [{ id: 'P1', owner: 'S1', note: 'ring twice' }]);
    const path = pathOf('parcel.csv');
    const { token } = await exportTable(db, parcel, path);
    await erase(db, person, { id: 'ann' });
    expect((await exportTable(db, parcel, path, { since: token })).token).toBe(token);
    // Only this sale shows whose the parcel is.
    await historise(db, sale, [{ id: 'S1', owner: 'ann', note: null }]);
    await expect(exportTable(db, parcel, path, { since: token })).rejects.toEqual(
      failure('HISTORY_REWRITTEN'),
    );
  });

  test('and its token go on after retention has passed the last run', async () => {
    const db = await open();
    await stocked(db);
    await setRetention(db, { table: stock, liveDays: 0, historyDays: 0 });
    await applyRetention(db);
    const path = pathOf('stock.csv');
    const { rows, token } = await exportTable(db, stock, path, { history: true });
    await historise(db, stock, [{ sku: 'tea', units: 4 }]);
    expect([rows, (await exportTable(db, stock, path, { since: token })).rows]).toEqual([1, 1]);
  });

  test('refuses the token of a table that was dropped', async () => {
    const db = await open();
    await stocked(db);
    const path = pathOf('stock.csv');
    const { token } = await exportTable(db, stock, path);
    await dropTable(db, 'stock');
    await historise(db, stock, [{ sku: 'oil', units: 1 }]);
    await expect(exportTable(db, stock, path, { since: token })).rejects.toEqual(
      failure('HISTORY_REWRITTEN'),
    );
  });

  test('refuses a token after a retype or a dropped column, and not after a widening', async () => {
    const db = await open();
    const table = defineTable({
      name: 'shop',
      key: ['id'],
      columns: { id: 'text', floors: 'text', fax: 'text' },
    });
    await historise(db, table, [{ id: 'A', floors: '2', fax: '123' }]);
    const keys = defineTable({ name: 'shop', key: ['id'], columns: { id: 'text' } });
    const path = pathOf('shop.csv');
    for (const rewrite of [
      () => retypeColumns(db, 'shop', { floors: 'integer' }),
      () => dropColumn(db, 'shop', 'fax'),
    ]) {
      const { token, knownAt } = await exportTable(db, keys, path);
      await rewrite();
      for (const since of [token, knownAt])
        await expect(exportTable(db, keys, path, { since })).rejects.toEqual(failure('HISTORY_REWRITTEN'));
    }
    const { token } = await exportTable(db, keys, path);
    await retypeColumns(db, 'shop', { floors: 'bigint' });
    expect((await exportTable(db, keys, path, { since: token })).rows).toBe(0);
    // A copy from before the first run has nothing that could have been rewritten.
    expect((await exportTable(db, keys, path, { since: '2020-01-01T00:00:00Z' })).rows).toBe(1);
  });

  test("refuses a reader's token once a column is protected or a grant has lapsed, and not for a new column", async () => {
    const db = await open();
    const shop = (columns, rowsBy = ['town']) =>
      defineTable({
        name: 'shop',
        key: ['id'],
        columns: { id: 'text', town: 'text', rent: 'integer', ...columns },
        rowsBy,
      });
    await historise(db, shop(), [{ id: 'A', town: 'Ulm', rent: 5 }]);
    await grant(db, { role: 'planner', table: shop(), rows: { town: ['Ulm'] } });
    const exported = (options) =>
      exportTable(db, shop(), pathOf('shop.csv'), { reader: 'planner', ...options });
    const added = { owner: { type: 'text', personal: true } };
    const stricter = { ...added, rent: { type: 'integer', sensitive: true } };

    const first = await exported();
    await applyTable(db, shop(added));
    expect((await exported({ since: first.token })).rows).toBe(0);
    for (const next of [shop(stricter), shop(stricter, ['id'])]) {
      const { token } = await exported();
      await applyTable(db, next);
      await expect(exported({ since: token })).rejects.toEqual(failure('HISTORY_REWRITTEN'));
    }
  });

  test("refuses a reader's token once a parent has changed what they see of its old children", async () => {
    const db = await open();
    const shop = defineTable({
      name: 'shop',
      key: ['id'],
      columns: { id: 'text', town: 'text', name: 'text' },
    });
    const saleWith = (more) =>
      defineTable({
        name: 'sale',
        key: ['id'],
        columns: {
          id: 'text',
          shop: { type: 'text', references: 'shop' },
          total: { type: 'integer', sensitive: true },
          ...more,
        },
        rowsBy: ['shop.town'],
      });
    const sale = saleWith();
    const load = (table, row) => historise(db, table, [row], { mode: 'delta' });
    await load(shop, { id: 'A', town: 'Ulm', name: 'a' });
    await load(sale, { id: 'S1', shop: 'A', total: 1 });
    await grant(db, { role: 'planner', table: sale, rows: { 'shop.town': ['Ulm'] }, reveal: ['total'] });
    await grant(db, { role: 'planner', table: sale, rows: { 'shop.town': ['Rom'] } });
    const exported = (options) =>
      exportTable(db, sale, pathOf('sale.csv'), { reader: 'planner', ...options });

    const first = await exported();
    await load(shop, { id: 'A', town: 'Ulm', name: 'renamed' });
    await load(shop, { id: 'B', town: 'Ulm', name: 'b' });
    await load(sale, { id: 'S1', shop: 'A', total: 2 });
    await load(sale, { id: 'S2', shop: 'B', total: 3 });
    await applyTable(db, saleWith({ note: { type: 'text', optional: true, personal: true } }));
    expect((await exported({ since: first.token })).rows).toBe(2);
    // Its sales first lose their totals, then leave the grants, and then come back.
    for (const town of ['Rom', 'Pau', 'Ulm']) {
      const { token } = await exported();
      await load(shop, { id: 'A', town, name: 'a' });
      await expect(exported({ since: token })).rejects.toEqual(failure('HISTORY_REWRITTEN'));
    }
  });

  test('that is cancelled or fails leaves the earlier file, and no other', async () => {
    const db = await open();
    await historise(db, typed, typedRows);
    const folder = scratchFolder();
    const path = join(folder, 'typed.parquet');
    writeFileSync(path, 'earlier');
    for (const stopAt of ['reading', 'writing']) {
      const stop = new AbortController();
      const onProgress = ({ phase }) => phase === stopAt && stop.abort();
      await expect(exportTable(db, typed, path, { signal: stop.signal, onProgress })).rejects.toEqual(
        failure('CANCELLED'),
      );
    }
    await expect(exportTable(db, typed, path, { columns: ['nope'] })).rejects.toEqual(
      failure('UNKNOWN_COLUMN'),
    );
    await expect(exportTable(db, stock, path)).rejects.toEqual(failure('TABLE_NOT_FOUND'));
    expect([readdirSync(folder), textOf(path)]).toEqual([['typed.parquet'], 'earlier']);
    expect((await exportTable(db, typed, path)).rows).toBe(5);
  });

  test('is imported whole or not at all, and daily loads go on from it', async () => {
    const [source, db] = [inMemory(), await open()];
    await stocked(source);
    const path = pathOf('stock.jsonl');
    await exportTable(source, stock, path, { history: true });
    const damaged = (await rowsOf(path)).map((row) => (row.units === 3 ? { ...row, units: 'many' } : row));
    await expect(importHistory(db, stock, damaged)).rejects.toThrow(/Nothing was imported.*column "units"/);
    await expect(importHistory(db, stock, [{ sku: 'tea', units: 1 }])).rejects.toEqual(
      failure('IMPORT_FAILED'),
    );
    const exported = await rowsOf(path);
    await expect(
      importHistory(
        db,
        stock,
        exported.map(({ units, ...rest }) => rest),
      ),
    ).rejects.toThrow(/does not have these columns of the table: "units"/);
    const overlapping = { ...exported[0], sku: 'tea', bdate_from: '2026-04-01', bdate_to: '2026-04-02' };
    await expect(importHistory(db, stock, [...exported, overlapping])).rejects.toThrow(
      /two versions of one key/,
    );
    expect(await read(db, stock, { on: '2026-03-01' })).toEqual([]);

    await importHistory(db, stock, file(path));
    await expect(importHistory(db, stock, file(path))).rejects.toEqual(failure('TARGET_NOT_EMPTY'));
    await historise(db, stock, [{ sku: 'jam', units: 5 }], { businessDate: '2026-03-05' });
    expect((await versions(db, stock, { sku: 'tea' })).map(({ to }) => to)).toEqual([
      '2026-03-02',
      '2026-03-05',
    ]);
    expect((await verify(db)).problems).toEqual([]);
  });
});

test('an import keeps an erased person out', async () => {
  const [source, db, path] = [inMemory(), inMemory(), pathOf('stock.jsonl')];
  await stocked(source);
  await exportTable(source, stock, path, { history: true });
  await applyTable(db, stock);
  await erase(db, stock, { sku: 'jam' });
  await importHistory(db, stock, file(path));
  expect(await read(db, stock, { on: '2026-03-01' })).toEqual([{ sku: 'tea', units: 1 }]);
});

test('an import into a table with domains says what is wrong with the file', async () => {
  const table = defineTable({
    name: 'feed',
    key: ['id'],
    columns: { id: 'text' },
    domains: { a: {}, b: {} },
  });
  const version = { id: 'A', bdate_from: '2026-03-01', bdate_to: '9999-12-31', opened_run: 1 };
  for (const [record, problem] of [
    [{ id: 'A' }, /no export of a history/],
    [version, /a domain that the table does not have/],
    [{ ...version, bdomain: 'c' }, /a domain that the table does not have/],
  ])
    await expect(importHistory(inMemory(), table, [record])).rejects.toThrow(problem);
});

test('only its owner can read the file, and a link to it stays a link', async () => {
  const db = inMemory();
  await stocked(db);
  const [path, link] = [pathOf('stock.csv'), pathOf('latest.csv')];
  writeFileSync(path, '', { mode: 0o644 });
  symlinkSync(path, link);
  await exportTable(db, stock, link);
  expect([lstatSync(link).isSymbolicLink(), statSync(path).mode & 0o777, textOf(path)]).toEqual([
    true,
    0o600,
    'sku,units\r\ntea,3\r\n',
  ]);
});

test.each([
  ['a.xlsx', {}, 'INVALID_OPTIONS'],
  ['a.csv', { on: '2026-03-01', history: true }, 'INVALID_OPTIONS'],
  ['a.csv', { since: 'yesterday' }, 'INVALID_OPTIONS'],
  ['a.csv', { since: '2026-03-01', where: { sku: 'tea' } }, 'INVALID_OPTIONS'],
  ['missing/a.csv', {}, 'EXPORT_FAILED'],
])('%s with %j is refused', async (name, options, code) => {
  const db = inMemory();
  await stocked(db);
  const path = pathOf(name);
  await expect(exportTable(db, stock, path, options)).rejects.toEqual(failure(code));
  expect(existsSync(path)).toBe(false);
});

test('geometries keep their positions and their coordinate system', async () => {
  const db = inMemory();
  const columns = { id: 'integer', plain: 'geometry', projected: 'geometry', mixed: 'geometry' };
  const place = defineTable({ name: 'place', key: ['id'], columns });
  await historise(db, place, [
    { id: 1, plain: 'POINT(0.1 2 3)', projected: 'SRID=3857;LINESTRING(1 2,3 4)', mixed: 'POINT(1 2)' },
    { id: 2, plain: 'POINT EMPTY', projected: null, mixed: 'SRID=3857;POINT(1 2)' },
  ]);
  for (const format of formats) {
    const [path, copy] = [pathOf(`place.${format}`), inMemory()];
    const { asText } = await exportTable(db, place, path, { history: true });
    await importHistory(copy, place, file(path));
    expect(await read(copy, place)).toEqual(await read(db, place));
    if (format !== 'parquet') continue;
    expect(asText).toEqual(['mixed']);
    expect(await duckdb(`select typeof(plain), plain::text from '${path}' where id = 1`)).toEqual([
      [expect.stringMatching(/^GEOMETRY/), 'POINT Z (0.1 2 3)'],
    ]);
  }
});

test('an import takes values as they are, whatever the table does to those of its source', async () => {
  const [db, copy] = [inMemory(), inMemory()];
  const columns = {
    id: 'text',
    grade: { type: 'text', codes: 'grade' },
    city: { type: 'text', from: 'address.city' },
    address: 'json',
    born: { type: 'date', format: { dateFormat: 'YYYY-DD-MM' } },
  };
  const table = defineTable({ name: 't', key: ['id'], columns });
  const codes = ['1', '2', '3'].map((code) => ({ code, name: code }));
  const matches = [
    { value: '1', code: '2' },
    { value: '2', code: '3' },
  ];
  for (const each of [db, copy])
    await codeCategory(each, { name: 'grade', languages: ['en'], codes, matches });
  await historise(db, table, [{ id: 'a', grade: '1', born: '2026-03-04', address: { city: 'Oslo' } }]);
  const path = pathOf('t.jsonl');
  await exportTable(db, table, path, { history: true });
  await importHistory(copy, table, file(path));
  expect(await read(copy, table)).toEqual([
    { id: 'a', grade: '2', born: '2026-04-03', city: 'Oslo', address: { city: 'Oslo' } },
  ]);
});

test('a Parquet file of several row groups has every row once', async () => {
  const db = inMemory();
  const names = Array.from({ length: 150 }, (_, index) => `c${index}`);
  const wide = defineTable({
    name: 'wide',
    key: ['c0'],
    columns: Object.fromEntries(names.map((name) => [name, 'integer'])),
  });
  await historise(
    db,
    wide,
    Array.from({ length: 2100 }, (_, row) => Object.fromEntries(names.map((name) => [name, row]))),
  );
  const path = pathOf('wide.parquet');
  await exportTable(db, wide, path);
  expect(
    await duckdb(
      `select count(distinct c0)::int, sum(c149)::int, (select num_row_groups::int from parquet_file_metadata('${path}')) from '${path}'`,
    ),
  ).toEqual([[2100, (2099 * 2100) / 2, 2]]);
});

const keys = ['a', 'Total', '=b'];
const row = fc.record({
  id: fc.constantFrom(...keys),
  note: fc.constantFrom(null, '', ' x ', '-', '+49 30', "'@a", 'a,"b"\n', '\\N', '1,5'),
  amount: fc.constantFrom(null, '1.234', '-0.500'),
});
const history = fc.record({
  kind: fc.constantFrom({}, { events: true }, { validity: { from: 'since', to: 'until', end: 'inclusive' } }),
  businessTime: fc.constantFrom('date', 'timestamp'),
  hasDomains: fc.boolean(),
  format: fc.constantFrom(...formats),
  exact: fc.boolean(),
  steps: fc.array(
    fc.record({
      action: fc.constantFrom('full', 'delta', 'put', 'remove'),
      domain: fc.constantFrom('default', 'shop'),
      start: fc.integer({ min: 1, max: 6 }),
      length: fc.integer({ min: 1, max: 3 }),
      rows: fc.uniqueArray(row, { minLength: 1, selector: ({ id }) => id }),
    }),
    { minLength: 1, maxLength: 7 },
  ),
});

test('any exported history imports with the same timeline', async () => {
  const folder = scratchFolder();
  const property = fc.asyncProperty(
    history,
    async ({ kind, businessTime, hasDomains, format, exact, steps }) => {
      const table = defineTable({
        name: 't',
        key: ['id'],
        columns: { id: 'text', note: 'text', amount: 'numeric' },
        businessTime,
        timeZone: 'America/New_York',
        ...kind,
        // This source calls each column by the other's name.
        ...(hasDomains && {
          domains: { default: {}, shop: { columns: { id: true, note: 'amount', amount: 'note' } } },
        }),
      });
      const moment = (step) =>
        businessTime === 'date' ? `2026-03-0${step}` : `2026-03-01T00:00:00.00000${step}Z`;
      const [db, copy] = [inMemory(), inMemory()];
      for (const { action, start, length, rows, ...step } of steps) {
        const domain = hasDomains ? step.domain : undefined;
        const period = { from: moment(start), to: moment(start + length), domain };
        if (action === 'put') await put(db, table, rows[0], period);
        else if (action === 'remove') {
          await remove(db, table, { id: rows[0].id }, period).catch((error) =>
            expect(error.code).toBe('EDIT_INEFFECTIVE'),
          );
        } else {
          const records = rows.map(({ id, note, amount }) => ({
            ...(domain === 'shop' ? { id, note: amount, amount: note } : { id, note, amount }),
            ...(kind.validity && { since: period.from, until: length === 3 ? null : period.to }),
          }));
          await historise(db, table, records, {
            mode: action,
            businessDate: period.from,
            domain,
            force: true,
          });
        }
      }
      const timelines = async (each) =>
        (await Promise.all(keys.map((id) => versions(each, table, { id })))).flatMap((found) =>
          found.map(({ domain, from, to, row }) => JSON.stringify([domain, from, to, row])).sort(),
        );
      const expected = await timelines(db);
      fc.pre(expected.length > 0);
      const path = join(folder, `t.${format}`);
      expect((await exportTable(db, table, path, { history: true, exact })).rows).toBe(expected.length);
      expect((await importHistory(copy, table, file(path))).versions).toBe(expected.length);
      expect(await timelines(copy)).toEqual(expected);
    },
  );
  await fc.assert(property, { seed, numRuns: effort * 80 });
});
