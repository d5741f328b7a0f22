import { zipSync } from 'fflate';

/** An archive of these files. Level 0 stores them as they are. */
export function writeZip(files: Record<string, string | Uint8Array | ArrayBuffer>, level: 0 | 1 = 1): Buffer {
  const entries = Object.entries(files).map(([name, content]) => [name, Buffer.from(content as string)]);
  return Buffer.from(zipSync(Object.fromEntries(entries), { level }));
}
