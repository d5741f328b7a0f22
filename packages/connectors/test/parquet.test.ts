import { parquet } from '@red/connectors';
import { parquetWriteBuffer } from 'hyparquet-writer';
import { expect, test } from 'vitest';
import wkx from 'wkx';
import { scratchFile } from '../../../test/support/adapters.js';
import { all, loaded } from './load-file.js';
import { failure } from './read-csv.js';

function oneColumn(data, element, ...below) {
  const schema = [
    { name: 'root', num_children: 1 },
    { name: 'a', repetition_type: 'OPTIONAL', ...element },
    ...below,
  ];
  return Buffer.from(
    parquetWriteBuffer({ columnData: [{ name: 'a', data }], schema, rowGroupSize: 100, statistics: false }),
  );
}
const valuesOf = async (...args) => (await all(parquet(...args))).map(({ a }) => a);
const decimal = (type, scale, more) => ({ type, converted_type: 'DECIMAL', scale, precision: 9, ...more });
const time = (type, unit, isAdjustedToUTC) => ({
  type: 'INT64',
  logical_type: { type, unit, isAdjustedToUTC },
});

test.each([
  [{ type: 'INT64' }, -(2n ** 63n), '-9223372036854775808'],
  [decimal('INT32', 2), -5n, '-0.05'],
  [decimal('BYTE_ARRAY', 2), 110n, '1.10'],
  [
    decimal('FIXED_LEN_BYTE_ARRAY', 10, { type_length: 16, precision: 38 }),
    -(10n ** 30n) - 1n,
    '-100000000000000000000.0000000001',
  ],
  [time('TIMESTAMP', 'MICROS', true), -1n, '1969-12-31T23:59:59.999999Z'],
  [time('TIMESTAMP', 'NANOS', true), 1_772_357_400_123_456_789n, '2026-03-01T09:30:00.123456789Z'],
  [time('TIMESTAMP', 'MILLIS', false), 1_772_357_400_000n, '2026-03-01T09:30:00'],
  [time('TIME', 'MICROS', false), 34_200_000_001n, '09:30:00.000001'],
  [{ type: 'INT32', converted_type: 'DATE' }, new Date('0001-01-01'), '0001-01-01'],
  [{ type: 'FLOAT' }, 0.1, 0.1],
  [{ type: 'FLOAT' }, 123_456_792, 123_456_790],
  [{ type: 'FIXED_LEN_BYTE_ARRAY', type_length: 2 }, Uint8Array.of(0, 255), '\\x00ff'],
])('%j is exact', async (element, raw, value) => {
  expect(await valuesOf(oneColumn([raw, null], element))).toEqual([value, null]);
});

test('decimals within lists and structs are exact', async () => {
  const bytes = oneColumn(
    [[{ n: 123456789012345678n }, { n: null }], [], null],
    { converted_type: 'LIST', num_children: 1 },
    { name: 'list', repetition_type: 'REPEATED', num_children: 1 },
    { name: 'element', repetition_type: 'OPTIONAL', num_children: 1 },
    { name: 'n', repetition_type: 'OPTIONAL', ...decimal('INT64', 2, { precision: 18 }) },
  );
  const [[first, second], ...rest] = await valuesOf(bytes);
  expect([String(first.n), second, ...rest]).toEqual(['1234567890123456.78', { n: null }, [], null]);
});

test('the keys of maps are exact, at any depth', async () => {
  expect(await all(parquet(new URL('fixtures/maps.parquet', import.meta.url)))).toEqual([
    {
      decimal: { '1.50': 'a', '-0.05': null },
      timestamp: { '2026-03-01T09:30:00.000001Z': 'a' },
      date: { '2026-03-01': 'a' },
      time: { '09:30:00': 'a' },
      bigint: { '9007199254740993': 'a' },
      float: { '0.1': 'a' },
      bytes: { '\\x00ff': 'a' },
      struct: { '{"n":1.5}': 'a', '{"n":2}': 'b' },
      text: { ['__proto__']: 'a' },
      empty: null,
      deep: [{ inner: { '1.50': { '2.50': [1.5] } } }, { inner: {} }, { inner: null }],
    },
  ]);
});

test('a list in the older layout, whose repeated group is the item, keeps its items', async () => {
  const member = (name) => ({ name, repetition_type: 'REQUIRED', type: 'INT32' });
  const repeated = (members) => ({ name: 'array', repetition_type: 'REPEATED', num_children: members });
  const single = oneColumn([[1, 2]], { converted_type: 'LIST', num_children: 1 }, repeated(1), member('x'));
  expect(await valuesOf(single)).toEqual([[{ x: 1 }, { x: 2 }]]);

  // The writer makes a repeated group of two members only for a map, so its mark in the footer is changed to LIST.
  const map = { converted_type: 'MAP', num_children: 1 };
  const pairs = oneColumn([new Map([[1, 2]])], map, repeated(2), member('key'), member('value'));
  pairs.write('a\x15\x02\x15\x06', pairs.indexOf('a\x15\x02\x15\x02'));
  expect(await valuesOf(pairs)).toEqual([[{ key: 1, value: 2 }]]);
});

const point = { type: 'Point', coordinates: [10, 20] };
const inSystem = (name) => ({ ...point, crs: { type: 'name', properties: { name } } });
const projJson = (code) => ({ name: 'A system', id: { authority: 'EPSG', code } });
function geoParquet(wkt, crs) {
  const data = [wkx.Geometry.parse(wkt)[wkt.startsWith('SRID') ? 'toEwkb' : 'toWkb'](), null];
  const value = JSON.stringify({ columns: { a: { encoding: 'WKB', crs } } });
  const columnData = [
    { name: 'id', data: [1, 2] },
    { name: 'a', data, type: 'BYTE_ARRAY' },
  ];
  return Buffer.from(parquetWriteBuffer({ columnData, kvMetadata: [{ key: 'geo', value }] }));
}

test.each([
  [undefined, point],
  ['OGC:CRS84', point],
  ['EPSG:4326', point],
  ['EPSG:3857', inSystem('EPSG:3857')],
  ['srid:25832', inSystem('EPSG:25832')],
  [JSON.stringify(projJson(2056)), inSystem('EPSG:2056')],
])('a geometry in the system %s keeps it', async (crs, value) => {
  const bytes = oneColumn([point, null], { type: 'BYTE_ARRAY', logical_type: { type: 'GEOMETRY', crs } });
  expect(await valuesOf(bytes)).toEqual([value, null]);
});

test.each([
  ['POINT(10 20)', undefined, point],
  ['POINT(10 20)', projJson(3857), inSystem('EPSG:3857')],
  ['SRID=3857;POINT(10 20)', null, inSystem('EPSG:3857')],
  ['POINT Z (10 20 30)', undefined, { type: 'Point', coordinates: [10, 20, 30] }],
  ['POINT EMPTY', undefined, { type: 'Point', coordinates: [] }],
  ['POINT M (10 20 30)', undefined, undefined],
  ['POINT(10 20)', { name: 'A local grid' }, undefined],
])('GeoParquet %s in the system %j is loaded exactly or rejected', async (wkt, crs, value) => {
  const { rows, rejects } = await loaded(parquet(geoParquet(wkt, crs)), { id: 'integer', a: 'geometry' });
  expect(rows).toEqual([...(value ? [{ id: 1, a: value }] : []), { id: 2, a: null }]);
  expect(rejects).toHaveLength(value ? 0 : 1);
});

test('every row group is read, in order', async () => {
  const numbers = Array.from({ length: 350 }, (_, index) => index);
  expect(await valuesOf(scratchFile('a.parquet', oneColumn(numbers, { type: 'INT32' })))).toEqual(numbers);
});

test('a load rejects a time that is finer than a microsecond instead of rounding it', async () => {
  const { rows, rejects } = await loaded(
    parquet(oneColumn([1000n, 1001n], time('TIMESTAMP', 'NANOS', true))),
    { a: 'timestamp' },
  );
  expect(rows).toEqual([{ a: '1970-01-01T00:00:00.000001Z' }]);
  expect(rejects).toMatchObject([
    { line: 2, reason: expect.stringMatching(/finer than a microsecond.*format\.precision/) },
  ]);
});

test('bytes that are not text name the option that reads them', async () => {
  const bytes = oneColumn([Uint8Array.of(255)], { type: 'BYTE_ARRAY' });
  await expect(valuesOf(bytes)).rejects.toEqual(failure('INVALID_ENCODING', /binary: 'hex'/));
  expect(await valuesOf(bytes, { binary: 'hex' })).toEqual(['\\xff']);
});

test('a damaged, missing or oversized file and an unknown column are refused', async () => {
  const bytes = oneColumn([1, 2], { type: 'INT32' });
  await expect(valuesOf(bytes.subarray(0, -1))).rejects.toEqual(failure('INVALID_PARQUET', /not a complete/));
  await expect(valuesOf(Buffer.alloc(0))).rejects.toEqual(failure('INVALID_PARQUET', /not a complete/));
  await expect(valuesOf('missing.parquet')).rejects.toEqual(failure('SOURCE_FAILED', /ENOENT/));
  await expect(valuesOf(bytes, { maxDecompressedBytes: 1 })).rejects.toEqual(
    failure('LIMIT_EXCEEDED', /unpacks/),
  );
  await expect(valuesOf(bytes, { columns: ['b'] })).rejects.toEqual(failure('INVALID_HEADER', /"b"/));
});

test('columns whose pages end at different rows stay lined up, when iterated and when loaded', async () => {
  const rows = Array.from({ length: 300 }, (_, id) => ({
    id,
    note: id % 7 === 0 ? null : `"é" ${'x'.repeat(id % 40)}${id}`,
    kind: ['a', 'b', null][id % 3],
    tags: [`t${id}`],
  }));
  const column = (name, type) => ({ name, type, data: rows.map((row) => row[name]) });
  const columnData = [
    column('id', 'INT32'),
    column('note', 'STRING'),
    column('kind', 'STRING'),
    column('tags', 'JSON'),
  ];
  const file = Buffer.from(parquetWriteBuffer({ columnData, rowGroupSize: 200, pageSize: 100 }));

  expect(await all(parquet(file))).toEqual(rows.map((row) => ({ ...row, tags: JSON.stringify(row.tags) })));
  const columns = { id: 'integer', note: 'text', kind: 'text', tags: 'json' };
  expect(await loaded(parquet(file), columns)).toEqual({ rows, rejects: [] });
});

test('a copy of a source that iterates in its own way is loaded in that way', async () => {
  const source = parquet(oneColumn([1, 2, 3], { type: 'INT32' }));
  const odd = {
    ...source,
    async *[Symbol.asyncIterator]() {
      for await (const row of source) if (row.a !== 2) yield row;
    },
  };
  expect((await loaded(odd, { a: 'integer' })).rows).toEqual([{ a: 1 }, { a: 3 }]);
});
