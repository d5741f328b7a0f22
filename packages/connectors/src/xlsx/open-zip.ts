import { crc32 } from 'node:zlib';
import yauzl, { type Entry, type ZipFile } from 'yauzl';

export interface ZipEntry {
  readonly name: string;
  /** No more than this is ever unpacked. */
  readonly size: number;
  /** Rejects with a `DamagedEntry` unless the bytes match their checksum. */
  unpack(): Promise<Buffer>;
}

export class DamagedEntry extends Error {}

export async function openZip(bytes: Buffer): Promise<ZipEntry[]> {
  const zip = await yauzl.fromBufferPromise(withoutTrailingBytes(bytes));
  const entries: ZipEntry[] = [];
  for await (const entry of zip.eachEntry())
    entries.push({ name: entry.fileName, size: entry.uncompressedSize, unpack: () => unpack(zip, entry) });
  return entries;
}

/** A web server may send a line end or a page after the file. The library refuses that, and Excel does not. */
function withoutTrailingBytes(bytes: Buffer): Buffer {
  const endRecord = bytes.lastIndexOf('PK\x05\x06');
  return bytes.subarray(0, endRecord + 22 + bytes.readUInt16LE(endRecord + 20));
}

async function unpack(zip: ZipFile, entry: Entry): Promise<Buffer> {
  const parts: Buffer[] = [];
  try {
    for await (const part of await zip.openReadStreamPromise(entry)) parts.push(part);
  } catch (cause) {
    throw new DamagedEntry(`${entry.fileName} cannot be unpacked`, { cause });
  }
  const content = Buffer.concat(parts);
  if (crc32(content) !== entry.crc32) throw new DamagedEntry(`${entry.fileName} does not match its checksum`);
  return content;
}
