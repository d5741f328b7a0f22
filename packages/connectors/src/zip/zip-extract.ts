import { Readable } from 'node:stream';
import { RedError } from '@red/core';
import { advise, type Extract, remedy } from '@red/core/internal';
import { type ArchiveEntry, openArchive } from '../archive/open-archive.js';
import type { Expected } from '../files/expected.js';
import { DamagedData, fileError, unpacksTooLarge } from '../files/file-error.js';
import type { InputFile } from '../files/file-input.js';
import { fileOptionsShape } from '../files/file-options.js';
import { openRandomAccess, type RandomAccessFile } from '../files/random-access.js';
import { formatOf } from '../formats/formats.js';
import { chooseEntry, dataEntries } from './choose-entry.js';
import { objectExtract } from './object-extract.js';
import type { ZipOptions } from './zip-options.js';

/** An archive, and the options as they were given. */
export interface ZipFile {
  readonly input: InputFile;
  readonly options: ZipOptions;
}

/** Data packs to about a tenth of its size, and a bomb to a thousandth. Entries up to `alwaysAllowedBytes` may do either. */
const maxRatio = 200;
const alwaysAllowedBytes = 256 * 2 ** 20;
const defaultMaxDecompressedBytes = fileOptionsShape.maxDecompressedBytes.parse(undefined);

async function openZip(
  { input, options }: ZipFile,
  signal: AbortSignal | undefined,
): Promise<{ access: RandomAccessFile; entries: ArchiveEntry[] }> {
  const { gzip, maxDecompressedBytes = defaultMaxDecompressedBytes } = options;
  const { fileName } = input;
  const access = await openRandomAccess({ ...input, gzip, maxDecompressedBytes }, signal);
  try {
    return { access, entries: await openArchive(access, fileName) };
  } catch (error) {
    await access.close();
    if (error instanceof RedError) throw error;
    const advice = 'Fetch it again. If it has a password or comes in several parts, unpack it first';
    throw fileError(
      'INVALID_ZIP',
      { fileName },
      'it is damaged, or not a complete zip archive',
      advice,
      error,
    );
  }
}

export async function listEntries(file: ZipFile): Promise<string[]> {
  const { access, entries } = await openZip(file, undefined);
  await access.close();
  return dataEntries(entries, file.options).map(({ name }) => name);
}

/** Opens one entry for a load. Its checksum is that of the whole archive. */
export async function zipExtract(
  file: ZipFile,
  signal: AbortSignal | undefined,
  expected: Expected,
): Promise<Extract> {
  const { access, entries } = await openZip(file, signal);
  const open = (entry: ArchiveEntry): Promise<Omit<Extract, 'checksum'>> =>
    openEntry(entry, file, signal, expected);
  async function headerOf(entry: ArchiveEntry): Promise<readonly string[]> {
    const extract = await open(entry);
    try {
      // Some formats have no header but the names in their records.
      if (extract.header.length === 0) for await (const _ of extract.batches) break;
      return extract.header;
    } finally {
      await extract.close();
    }
  }

  try {
    const entry = await chooseEntry(
      entries,
      { ...file.options, fileName: file.input.fileName },
      expected,
      headerOf,
    );
    const checksum = await access.checksum();
    const extract = await open(entry);
    return {
      ...extract,
      get dialect(): string {
        return extract.dialect;
      },
      totalBytes: undefined,
      checksum: () => checksum,
      close: () => extract.close().finally(access.close),
      batches: closedAfter(extract.batches, access),
    };
  } catch (error) {
    await access.close();
    throw error;
  }
}

async function* closedAfter(batches: Extract['batches'], access: RandomAccessFile): Extract['batches'] {
  try {
    yield* batches;
  } finally {
    await access.close();
  }
}

async function openEntry(
  entry: ArchiveEntry,
  { input, options }: ZipFile,
  signal: AbortSignal | undefined,
  expected: Expected,
): Promise<Omit<Extract, 'checksum'>> {
  const { entry: _entry, gzip: _gzip, inputFormat, ...ofEntry } = options;
  const fileName = `${input.fileName ?? 'The archive'}/${entry.name}`;
  const location = { fileName };
  if (entry.isEncrypted)
    throw fileError('INVALID_ZIP', location, 'it is encrypted', 'Unpack it with its password first');
  if (!entry.canBeUnpacked) {
    const problem = 'it is packed with a method other than Deflate, such as Deflate64, bzip2 or LZMA';
    throw fileError('INVALID_ZIP', location, problem, 'Unpack it first, or pack it with Deflate');
  }
  const plausibleBytes = Math.max(alwaysAllowedBytes, entry.packedSize * maxRatio);
  const { maxDecompressedBytes = Math.min(defaultMaxDecompressedBytes, plausibleBytes) } = options;
  if (entry.size > maxDecompressedBytes) throw unpacksTooLarge({ fileName, maxDecompressedBytes });
  const format = formatOf(entry.name, inputFormat);
  if (!format) {
    const advice = advise`Unpack it first, or name its format with ${remedy.option('inputFormat')}`;
    throw fileError(
      'UNKNOWN_FORMAT',
      location,
      'its name does not have the ending of a format that can be read in an archive',
      advice,
    );
  }

  async function* unpacked(): AsyncGenerator<Buffer> {
    try {
      yield* entry.unpack();
    } catch (error) {
      throw error instanceof DamagedData
        ? fileError('INVALID_ZIP', location, 'it is damaged', 'Fetch it again', error)
        : error;
    }
  }
  // The limit also holds for an entry that is gzipped, so that two layers cannot multiply.
  const limit = /\.gz$/i.test(entry.name) ? { maxDecompressedBytes } : {};
  const source = format.read(Readable.from(unpacked(), { highWaterMark: 1 }), {
    ...ofEntry,
    ...limit,
    fileName,
  });
  return 'repeatable' in source ? source.open(signal, expected) : objectExtract(source);
}
