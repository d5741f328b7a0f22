import { createHash } from 'node:crypto';
import { createReadStream, readdirSync, realpathSync } from 'node:fs';
import { join } from 'node:path';
import { PassThrough, Readable } from 'node:stream';
import { pathToFileURL } from 'node:url';
import { gzipSync } from 'node:zlib';
import { csv } from '@red/connectors';
import { expect, test } from 'vitest';
import { scratchFile, scratchFolder } from '../../../test/support/adapters.js';
import { extractOf, failure, rowsOf } from './read-csv.js';

const small = 'a,b\n1,€é\n';
const rows = [{ a: '1', b: '€é' }];
const large = `a,b\n${`1,${'x'.repeat(97)}\n`.repeat(30_000)}`;
const fileUrl = (name, content) => pathToFileURL(scratchFile(name, content));

test('a path, a URL and bytes can be read again, and a stream once', async () => {
  const path = scratchFile('day 1.csv', small);
  for (const input of [path, pathToFileURL(path), pathToFileURL(path).href]) {
    expect(csv(input)).toMatchObject({ fileName: 'day 1.csv', repeatable: true });
  }
  for (const input of [pathToFileURL(path), new TextEncoder().encode(small)]) {
    expect([await rowsOf(input), await rowsOf(input)]).toEqual([rows, rows]);
  }
  for (const stream of [createReadStream(path), Readable.from(small), new Blob([small]).stream()]) {
    const source = csv(stream, { fileName: 'upload.csv' });
    expect(source).toMatchObject({ fileName: 'upload.csv', repeatable: false });
    expect(await Readable.from(source).toArray()).toEqual(rows);
    await expect(source.open()).rejects.toEqual(failure('SOURCE_FAILED', /read already/));
  }
});

test.each([
  ['x.csv', Buffer.from(`\ufeff${large}`), {}],
  ['x.csv.gz', gzipSync(large), {}],
  ['x.csv', gzipSync(large), { gzip: true }],
  ['x.csv', Buffer.from(large, 'utf16le'), { encoding: 'utf-16le' }],
])('%s comes in batches, with the checksum of its bytes as given (%#)', async (name, bytes, options) => {
  const { batches, records, checksum } = await extractOf(fileUrl(name, bytes), options);
  expect(records).toHaveLength(30_000);
  expect(Math.max(...batches.map(({ bytes }) => bytes.length))).toBeLessThan(2 ** 20);
  expect(checksum()).toBe(createHash('sha256').update(bytes).digest('hex'));
});

test('a cut or oversized gzip file fails', async () => {
  const bytes = gzipSync(large);
  await expect(rowsOf(bytes.subarray(0, -4), { gzip: true })).rejects.toEqual(
    failure('SOURCE_FAILED', /gzip/),
  );
  await expect(rowsOf(bytes, { gzip: true, maxDecompressedBytes: 1e6 })).rejects.toEqual(
    failure('LIMIT_EXCEEDED', /maxDecompressedBytes/),
  );
});

test('bytes that are not UTF-8 need the encoding option', async () => {
  const windows = Buffer.from('a,b\n1,\x80\xe9\n', 'latin1');
  const refusal = (line) => failure('INVALID_ENCODING', new RegExp(`line ${line}: .*encoding option`));
  await expect(rowsOf(windows)).rejects.toEqual(refusal(2));
  await expect(rowsOf(Buffer.from(`${large}2,\xe9`, 'latin1'))).rejects.toEqual(refusal(30_002));
  for (const text of ['a,b\n1,2', '\ufeffa,b\n1,2']) {
    await expect(rowsOf(Buffer.from(text, 'utf16le'))).rejects.toEqual(refusal(1));
  }
  expect(await rowsOf(windows, { encoding: 'windows-1252' })).toEqual(rows);
  expect(await rowsOf(Buffer.from(`\ufeff${small}`, 'utf16le'), { encoding: 'utf-16le' })).toEqual(rows);
  await expect(rowsOf(Buffer.from([97]), { encoding: 'utf-16le' })).rejects.toEqual(
    failure('INVALID_ENCODING', /not valid utf-16le/),
  );
});

test('a missing file, a folder and a failing stream are clear errors', async () => {
  const missing = join(scratchFolder(), 'missing.csv');
  await expect(csv(missing).open()).rejects.toEqual(failure('SOURCE_FAILED', /^missing.csv: .*no such file/));
  await expect(csv(`${missing}.gz`).open()).rejects.toEqual(failure('SOURCE_FAILED', /no such file/));
  await expect(csv(scratchFolder()).open()).rejects.toEqual(failure('SOURCE_FAILED', /directory/));

  const stream = createReadStream(missing);
  const failedEarly = csv(stream);
  // `once` would handle the stream's error, which is the source's job.
  await new Promise((resolve) => stream.on('close', resolve));
  await expect(failedEarly.open()).rejects.toEqual(failure('SOURCE_FAILED', /no such file/));

  async function* cut() {
    yield large;
    throw new Error('reset');
  }
  await expect(rowsOf(cut())).rejects.toMatchObject({ code: 'SOURCE_FAILED', cause: { message: 'reset' } });
});

test.runIf(process.platform === 'linux')('the file is released however reading ends', async () => {
  const path = realpathSync(scratchFile('x.csv', large));
  const isOpen = () =>
    readdirSync('/proc/self/fd').some((descriptor) => {
      try {
        return realpathSync(`/proc/self/fd/${descriptor}`) === path;
      } catch {
        return false;
      }
    });
  const extract = await csv(path).open();
  expect(isOpen()).toBe(true);
  await extract.close();
  expect(isOpen()).toBe(false);
  for await (const _ of csv(path)) break;
  expect(isOpen()).toBe(false);
  await expect(csv(path, { gzip: true }).open()).rejects.toEqual(failure('SOURCE_FAILED', /gzip/));
  expect(isOpen()).toBe(false);
});

test('waiting for a stalled stream can be cancelled', async () => {
  const stream = new PassThrough();
  await expect(csv(stream).open(AbortSignal.timeout(10))).rejects.toMatchObject({ code: 'CANCELLED' });
  expect(stream.destroyed).toBe(true);
});

test.each([
  ['x.csv', { delimiter: '"' }],
  ['x.csv', { separator: ';' }],
  ['x.csv', { encoding: 'klingon' }],
  ['x.csv', { dateFormat: 'YYYY-DD-MM' }],
  ['x.csv', { timeZone: 'Berlin' }],
  ['a,b\n1,2', {}],
  [42, {}],
])('csv(%j, %j) is refused at once', (input, options) => {
  expect(() => csv(input, options)).toThrow(expect.objectContaining({ code: 'INVALID_OPTIONS' }));
});
