import { mkdtempSync, rmSync, writeFileSync } from 'node:fs';
import { tmpdir } from 'node:os';
import { join } from 'node:path';
import { Readable } from 'node:stream';
import { gzipSync } from 'node:zlib';
import { datedFiles, file, inferTable, zip, zipEntries } from '@red/connectors';
import { defineTable, inMemory } from '@red/core';
import { backfill, historise, historiseAll, read } from '@red/historisation';
import { parquetWriteBuffer } from 'hyparquet-writer';
import { expect, onTestFinished, test } from 'vitest';
import { all, loaded } from './load-file.js';
import { writeXlsx } from './write-xlsx.js';
import { writeZip } from './write-zip.js';

const refusal = (source) =>
  all(source).then(
    () => expect.fail('It was read.'),
    (error) => error,
  );
const big = '9007199254740993';
const plain = `id,v\n${big},a\n`;
const day = { businessDate: '2026-03-01' };
const feed = {
  'feed/stops.txt': 'stop_id,stop_name\nS1,Main\n',
  'feed/stop_times.txt': 'trip_id,stop_id,at,position\nT1,S1,10:00,1\n',
  'feed/trips.txt': 'trip_id,route\nT1,R1\n',
};
const tableOf = (name, ...columns) =>
  defineTable({
    name,
    key: [columns[0]],
    columns: Object.fromEntries(columns.map((each) => [each, 'text' as const])),
  });
const directoryOf = (bytes) => bytes.indexOf('PK\x01\x02');

test.each(
  Object.entries({
    'a.csv': plain,
    'dir/ä.CSV.gz': gzipSync(plain),
    'a.txt': `id                v\n${big}  a\n`,
    'a.json': `[{"id":${big},"v":"a"}]`,
    'a.jsonl': `{"id":${big},"v":"a"}`,
    'a.xml': `<r><p id="${big}" v="a"/></r>`,
    'a.xlsx': writeXlsx({
      One: [
        ['id', 'v'],
        [big, 'a'],
      ],
    }),
    'a.parquet': parquetWriteBuffer({
      columnData: [
        { name: 'id', data: [BigInt(big)] },
        { name: 'v', data: ['a'] },
      ],
    }),
  }),
)('the entry %s is found beside files that hold no data', async (name, content) => {
  const bytes = writeZip({
    'README.txt': 'Hello',
    'LICENSE.txt': 'Free',
    '__MACOSX/._a.csv': '\0',
    'dir/': '',
    'notes.pdf': '',
    [name]: content,
  });
  const { rows } = await loaded(file(bytes, { fileName: 'a.zip' }), { id: 'bigint', v: 'text' });
  expect(rows.map(({ id, v }) => [String(id), v])).toEqual([[big, 'a']]);
});

test('an archive may be a stream, be gzipped, or have bytes after its end', async () => {
  const bytes = Buffer.concat([writeZip({ data: 'id;v\n1;NA\n' }, 0), Buffer.from('\r\n<html>')]);
  const source = file(Readable.from([gzipSync(bytes)]), {
    fileName: 'a.zip.gz',
    inputFormat: 'csv',
    nullMarker: 'NA',
  });
  expect(await all(source)).toEqual([{ id: '1', v: null }]);
  expect((await refusal(zip(bytes))).message).toContain('the inputFormat option');
});

test('an entry is chosen by its name, by the name of the table, or by its columns', async () => {
  const bytes = writeZip(feed);
  for (const entry of ['feed/trips.txt', 'TRIPS.txt', 'tr*.t*'])
    expect(await all(zip(bytes, { entry }))).toEqual([{ trip_id: 'T1', route: 'R1' }]);
  for (const entry of [undefined, 'stop*', 'none.txt'])
    expect(await refusal(zip(bytes, { entry }))).toMatchObject({
      code: 'INVALID_ENTRY',
      message: expect.stringContaining('"feed/stops.txt"'),
    });
  expect((await loaded(zip(bytes), { trip_id: 'text', route: 'text' })).rows).toMatchObject([
    { route: 'R1' },
  ]);
  const db = inMemory();
  await historise(
    db,
    tableOf('south', 'id'),
    zip(writeZip({ 'north.csv': 'id\nN\n', 'South.csv': 'id\nS\n' })),
    day,
  );
  expect(await read(db, tableOf('south', 'id'))).toMatchObject([{ id: 'S' }]);
  expect((await inferTable(zip(bytes, { entry: 'stops.txt' }), { name: 'stops' })).key).toEqual(['stop_id']);
});

test.each([
  { 'a.csv': plain, 'b.csv': plain },
  { 'item.csv': plain, 'item_2.csv': plain },
  { 'a.csv': plain, 'b.csv': Buffer.from('id,v\n1,\xe9', 'latin1') },
])('one part of a table is not taken for the whole: %#', async (files) => {
  await expect(loaded(zip(writeZip(files)), { id: 'text', v: 'text' })).rejects.toMatchObject({
    code: 'INVALID_ENTRY',
  });
});

test('several entries load in one transaction, and each enters once', async () => {
  const db = inMemory();
  const table = tableOf('t', 'id');
  const loads = async (files) =>
    (await zipEntries(writeZip(files), { fileName: 'a.zip' })).map(({ source }) => ({
      table,
      source,
      mode: 'delta' as const,
      ...day,
    }));
  await expect(historiseAll(db, await loads({ 'a.csv': 'id\n1\n', 'b.csv': 'id\n"2' }))).rejects.toThrow(
    'a.zip/b.csv, line 2',
  );
  const parts = await loads({ 'a.csv': 'id\n1\n', 'b.csv': 'id\n2\n', 'readme.txt': '' });
  await historiseAll(db, parts);
  expect(await read(db, table)).toHaveLength(2);
  await expect(historiseAll(db, parts.slice(1))).rejects.toMatchObject({ code: 'ALREADY_LOADED' });
});

test('a folder may hold archives, XML and aligned text', async () => {
  const folder = mkdtempSync(join(tmpdir(), 'red-zip-'));
  onTestFinished(() => rmSync(folder, { recursive: true }));
  writeFileSync(join(folder, 't_2026-03-01.zip'), writeZip({ 'x.csv': 'id,v\n1,a\n' }));
  writeFileSync(join(folder, 't_2026-03-02.xml'), '<r><p id="1" v="a"/></r>');
  writeFileSync(join(folder, 't_2026-03-03.dat'), 'id  v\n1   a\n');
  const results = await backfill(inMemory(), tableOf('t', 'id', 'v'), await datedFiles(folder));
  expect(results.map(({ counts }) => counts.unchanged)).toEqual([0, 1, 1]);
});

test('Zip64 is read', async () => {
  const bytes = writeZip({ 'a.csv': plain });
  const [start, end] = [directoryOf(bytes), bytes.length - 22];
  const record = Buffer.alloc(76);
  record.write('PK\x06\x06');
  for (const [at, value] of [
    [4, 44],
    [24, 1],
    [32, 1],
    [40, end - start],
    [48, start],
    [64, end],
  ])
    record.writeUInt32LE(value, at);
  record.write('PK\x06\x07', 56);
  const classic = Buffer.from(bytes.subarray(end)).fill(0xff, 8, 20);
  expect(await all(zip(Buffer.concat([bytes.subarray(0, end), record, classic])))).toEqual([
    { id: big, v: 'a' },
  ]);
});

test('no damage goes unseen', async () => {
  for (const level of [0, 1] as const) {
    const bytes = writeZip({ 'a.csv': plain }, level);
    for (let at = 0; at < bytes.length; at++) {
      const flipped = await all(zip(Buffer.from(bytes).fill(bytes[at] ^ 1, at, at + 1))).catch(
        (error) => error,
      );
      if (flipped.name !== 'RedError') expect(flipped).toEqual([{ id: big, v: 'a' }]);
      expect((await refusal(zip(bytes.subarray(0, at)))).code).toBe('INVALID_ZIP');
    }
  }
});

test('an encrypted entry, an unknown method and an implausible size are refused', async () => {
  const changed = (change) => {
    const bytes = writeZip({ 'a.csv': plain });
    change(bytes.subarray(directoryOf(bytes)));
    return refusal(zip(bytes));
  };
  expect((await changed((entry) => entry.writeUInt16LE(1, 8))).message).toContain('it is encrypted');
  expect((await changed((entry) => entry.writeUInt16LE(9, 10))).message).toContain('Deflate64');
  expect(await changed((entry) => entry.writeUInt32LE(2 ** 30, 24))).toMatchObject({
    code: 'LIMIT_EXCEEDED',
    remedies: [{ name: 'maxDecompressedBytes' }],
  });
  expect((await changed((entry) => entry.writeUInt32LE(3, 24))).message).toContain('it is damaged');
});
