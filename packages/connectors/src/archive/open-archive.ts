import { isUtf8 } from 'node:buffer';
import { pipeline, Readable } from 'node:stream';
import { crc32, createInflateRaw } from 'node:zlib';
import { RedError } from '@red/core';
import yauzl, { type Entry, type ZipFile } from 'yauzl';
import { DamagedData, fileError } from '../files/file-error.js';
import { chunkBytes } from '../files/file-input.js';
import { chunksIn, type RandomAccess } from '../files/random-access.js';

/** A file or folder in a zip archive. */
export interface ArchiveEntry {
  /** Its path, with forward slashes. That of a folder ends in one. */
  readonly name: string;
  readonly size: number;
  readonly packedSize: number;
  readonly isEncrypted: boolean;
  readonly canBeUnpacked: boolean;
  /** Throws `DamagedData` unless the bytes match their size and checksum. It never yields more than `size`. */
  unpack(): AsyncGenerator<Buffer>;
}

const maxEntries = 100_000;
const endRecordBytes = 22;
const utf8Flag = 0x800;

/** Lists a zip archive, which may also be a workbook. */
export async function openArchive(
  bytes: RandomAccess,
  fileName: string | undefined,
): Promise<ArchiveEntry[]> {
  // Nothing is written to disk, so the library need not refuse names such as `../a.csv`.
  const options = { autoClose: false, decodeStrings: false, validateEntrySizes: false };
  const zip = await yauzl.fromRandomAccessReaderPromise(readerOf(bytes), await archiveSize(bytes), options);
  if (zip.entryCount > maxEntries)
    throw fileError('LIMIT_EXCEEDED', { fileName }, `it has over ${maxEntries} entries`, 'Pack fewer files');
  const entries: ArchiveEntry[] = [];
  for await (const entry of zip.eachEntry()) {
    const { generalPurposeBitFlag, fileNameRaw, extraFields } = entry;
    // macOS writes names in UTF-8 without saying so.
    const flags = generalPurposeBitFlag | (isUtf8(fileNameRaw) ? utf8Flag : 0);
    entries.push({
      name: yauzl.getFileNameLowLevel(flags, fileNameRaw, extraFields, false).replace(/^\.?\//, ''),
      size: entry.uncompressedSize,
      packedSize: entry.compressedSize,
      isEncrypted: entry.isEncrypted(),
      canBeUnpacked: entry.canDecodeFileData(),
      unpack: () => unpack(bytes, zip, entry),
    });
  }
  return entries;
}

function readerOf(bytes: RandomAccess): yauzl.RandomAccessReader {
  const reader = new (yauzl.RandomAccessReader as unknown as new () => yauzl.RandomAccessReader)();
  reader.read = (buffer, offset, size, position, done: (error: Error | null, count?: number) => void) => {
    Promise.resolve(bytes.read({ position, size })).then(
      (found) => done(null, found.copy(buffer, offset)),
      done,
    );
  };
  return reader;
}

/** A web server may add a line end or HTML after the file. Other programs accept that, but the library does not. */
async function archiveSize(bytes: RandomAccess): Promise<number> {
  const position = Math.max(0, bytes.size - chunkBytes);
  const tail = await bytes.read({ position, size: bytes.size - position });
  const endRecord = tail.lastIndexOf('PK\x05\x06');
  if (endRecord < 0 || endRecord + endRecordBytes > tail.length)
    throw new Error('The list of entries is missing');
  return Math.min(bytes.size, position + endRecord + endRecordBytes + tail.readUInt16LE(endRecord + 20));
}

/** The library's own stream checks no checksum, and inflates in steps of only 16 KiB. */
async function* unpack(bytes: RandomAccess, zip: ZipFile, entry: Entry): AsyncGenerator<Buffer> {
  let [size, checksum] = [0, 0];
  try {
    const { fileDataStart } = await zip.readLocalFileHeaderPromise(entry, { minimal: true });
    const packed = chunksIn(bytes, { position: fileDataStart, size: entry.compressedSize });
    const chunkSize = Math.max(64, Math.min(chunkBytes, entry.uncompressedSize));
    // The callback can ignore errors, because the loop throws them.
    const chunks: AsyncIterable<Buffer> =
      entry.compressionMethod === 0
        ? packed
        : pipeline(Readable.from(packed, { objectMode: false }), createInflateRaw({ chunkSize }), () => {});
    for await (const chunk of chunks) {
      size += chunk.length;
      if (size > entry.uncompressedSize) break;
      checksum = crc32(chunk, checksum);
      yield chunk;
    }
  } catch (cause) {
    throw cause instanceof RedError ? cause : new DamagedData('An entry cannot be unpacked', { cause });
  }
  if (size !== entry.uncompressedSize || checksum !== entry.crc32)
    throw new DamagedData('An entry does not match its size or checksum');
}
