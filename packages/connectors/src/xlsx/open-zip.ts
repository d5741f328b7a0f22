import { crc32 } from 'node:zlib';
import yauzl, { type Entry, type ZipFile } from 'yauzl';
import { DamagedData, unpacksTooLarge } from '../files/file-error.js';
import type { ContentFile } from '../files/open-content.js';

/** Gives a function that unpacks one entry. It rejects with `DamagedData` unless the bytes match their checksum. */
export async function openZip(bytes: Buffer, file: ContentFile): Promise<(path: string) => Promise<Buffer>> {
  const zip = await yauzl.fromBufferPromise(withoutTrailingBytes(bytes));
  const entries = new Map<string, Entry>();
  for await (const entry of zip.eachEntry()) entries.set(entry.fileName.toLowerCase(), entry);
  let unpacked = 0;
  return async (path) => {
    const entry = entries.get(path.toLowerCase());
    if (!entry) throw new Error(`The part ${path} is missing`);
    // The library unpacks no more than the declared size.
    unpacked += entry.uncompressedSize;
    if (unpacked > file.maxDecompressedBytes) throw unpacksTooLarge(file);
    return unpack(zip, entry);
  };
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
    throw new DamagedData(`${entry.fileName} cannot be unpacked`, { cause });
  }
  if (crc32(content) !== entry.crc32) throw new DamagedData(`${entry.fileName} does not match its checksum`);
  return content;
}
