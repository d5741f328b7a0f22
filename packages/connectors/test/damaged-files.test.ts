import { readFileSync } from 'node:fs';
import { gzipSync } from 'node:zlib';
import { csv, json, jsonLines, parquet, xlsx } from '@red/connectors';
import { defineTable } from '@red/core';
import { historise, read } from '@red/historisation';
import { parquetWriteBuffer } from 'hyparquet-writer';
import { expect, test } from 'vitest';
import xxhash from 'xxhash-wasm';
import { onEveryAdapter } from '../../../test/support/adapters.js';
import { all } from './load-file.js';
import { failure } from './read-csv.js';
import { writeXlsx } from './write-xlsx.js';

const { h64Raw } = await xxhash();

function flipped(bytes, position, bit = position % 8) {
  const copy = Buffer.from(bytes);
  copy[position] ^= 1 << bit;
  return copy;
}

/** A zstd frame with a checksum, whose one block holds up to 255 bytes as they are. */
function zstdFrame(bytes) {
  const frame = Buffer.concat([Buffer.from('28b52ffd2400000000', 'hex'), bytes, Buffer.alloc(4)]);
  frame[5] = bytes.length;
  frame.writeUIntLE((bytes.length << 3) | 1, 6, 3);
  frame.writeUInt32LE(Number(BigInt.asUintN(32, h64Raw(bytes))), frame.length - 4);
  return frame;
}

const stored = (content) => gzipSync(content, { level: 0 });
const workbook = (level) =>
  writeXlsx(
    {
      A: [
        ['id', 'amount'],
        [1, 68377],
      ],
    },
    { level },
  );
const pagesIn = (codec, compress) =>
  Buffer.from(
    parquetWriteBuffer({
      columnData: [
        { name: 'id', data: [1], type: 'INT32' },
        { name: 'amount', data: [68377], type: 'INT32' },
      ],
      codec,
      compressors: { [codec]: compress },
    }),
  );
const withChecksums = readFileSync(new URL('fixtures/checksums.parquet', import.meta.url));
const gzipped = (reader) => (bytes) => reader(bytes, { gzip: true });
const inBinary = Buffer.from(Int32Array.of(68377).buffer);

const damageable = [
  ['a workbook', xlsx, workbook(0), '68377', 'INVALID_XLSX'],
  ['a Parquet page with a checksum', parquet, withChecksums, inBinary, 'INVALID_PARQUET'],
  ['a gzip page of Parquet', parquet, pagesIn('GZIP', stored), inBinary, 'INVALID_PARQUET'],
  ['a zstd page of Parquet', parquet, pagesIn('ZSTD', zstdFrame), inBinary, 'INVALID_PARQUET'],
  ['gzipped Parquet', gzipped(parquet), stored(pagesIn('UNCOMPRESSED')), inBinary, 'SOURCE_FAILED'],
  ['gzipped CSV', gzipped(csv), stored('id,amount\n1,68377\n'), '68377', 'SOURCE_FAILED'],
  ['gzipped JSON', gzipped(json), stored('[{"id":1,"amount":68377}]'), '68377', 'SOURCE_FAILED'],
  ['gzipped JSON Lines', gzipped(jsonLines), stored('{"id":1,"amount":68377}\n'), '68377', 'SOURCE_FAILED'],
];

onEveryAdapter('a load', (open) => {
  test('refuses a file with one flipped bit in a value as damaged, and stores nothing', async () => {
    const db = await open();
    const columns = { id: 'integer', amount: 'integer', tags: { type: 'json', optional: true } };
    const table = defineTable({ name: 'item', key: ['id'], columns });
    await historise(db, table, [{ id: 1, amount: 5 }], { businessDate: '2026-03-01' });
    for (const [name, reader, bytes, value, code] of damageable) {
      const source = reader(flipped(bytes, bytes.indexOf(value), 0));
      await expect(historise(db, table, source, { businessDate: '2026-03-02' }), name).rejects.toEqual(
        failure(code, /damaged/),
      );
    }
    expect(await read(db, table)).toEqual([{ id: 1, amount: 5, tags: null }]);
  });
});

test.each(damageable)('%s is read while it is whole', async (_, reader, bytes) => {
  expect(String((await all(reader(bytes)))[0].amount)).toBe('68377');
});

// Nothing in a Parquet file vouches for its footer.
const parquetPages = withChecksums.length - 8 - withChecksums.readUInt32LE(withChecksums.length - 8);

test.each([
  ['a workbook', xlsx, workbook(6), undefined, 13],
  ['gzipped CSV', gzipped(csv), gzipSync('id,amount\n1,68377\n'), undefined, 1],
  ['the pages of Parquet', parquet, withChecksums, parquetPages, 1],
])('no flipped bit in %s gives other rows', async (_, reader, bytes, end = bytes.length, step) => {
  const rows = await all(reader(bytes));
  for (let position = 0; position < end; position += step) {
    const result = await all(reader(flipped(bytes, position))).catch((error) => error.name);
    expect([rows, 'RedError'], `byte ${position}`).toContainEqual(result);
  }
});

test("no flipped bit in Parquet's footer loses a row", async () => {
  for (let position = parquetPages; position < withChecksums.length; position++) {
    const result = await all(parquet(flipped(withChecksums, position, 2))).then(
      ({ length }) => length,
      ({ name }) => name,
    );
    expect([4, 'RedError'], `byte ${position}`).toContain(result);
  }
});
