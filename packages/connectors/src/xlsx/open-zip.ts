import { crc32 } from 'node:zlib';
import yauzl, { type Entry, type ZipFile } from 'yauzl';

interface ZipEntry {
  readonly name: string;
  /** The declared size. The library unpacks no more than this. */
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

/** A web server may add a line end or HTML after the file. Excel accepts that, but the library does not. */
function withoutTrailingBytes(bytes: Buffer): Buffer {
  const endRecord = bytes.lastIndexOf('PK\x05\x06');
  return bytes.subarray(0, endRecord + 22 + bytes.readUInt16LE(endRecord + 20));
}

async function unpack(zip: ZipFile, entry: Entry): Promise<Buffer> {
  let content: Buffer;
  try {
    content = Buffer.concat(await (await zip.openReadStreamPromise(entry)).toArray());
  } catch (cause) {
    throw new DamagedEntry(`${entry.fileName} cannot be unpacked`, { cause });
  }
  if (crc32(content) !== entry.crc32) throw new DamagedEntry(`${entry.fileName} does not match its checksum`);
  return content;
}
