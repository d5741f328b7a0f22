import { openArchive } from '../archive/open-archive.js';
import { unpacksTooLarge } from '../files/file-error.js';
import type { ContentFile } from '../files/open-content.js';

/** Gives a function that unpacks one part of a workbook. It rejects with `DamagedData` unless the bytes match their checksum. */
export async function openParts(
  bytes: Buffer,
  file: ContentFile,
): Promise<(path: string) => Promise<Buffer>> {
  const entries = await openArchive(
    { size: bytes.length, read: ({ position, size }) => bytes.subarray(position, position + size) },
    file.fileName,
  );
  const parts = new Map(entries.map((entry) => [entry.name.toLowerCase(), entry]));
  let unpacked = 0;
  return async (path) => {
    const part = parts.get(path.toLowerCase());
    if (!part) throw new Error(`The part ${path} is missing`);
    unpacked += part.size;
    if (unpacked > file.maxDecompressedBytes) throw unpacksTooLarge(file);
    const chunks: Buffer[] = [];
    for await (const chunk of part.unpack()) chunks.push(chunk);
    return Buffer.concat(chunks);
  };
}
