import { existsSync, mkdirSync, readFileSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { fileURLToPath } from 'node:url';
import { brotliDecompressSync } from 'node:zlib';
import { renewSystemIdentifier } from './system-identifier.js';

/** A file's path and size, or a directory's path. An image is a line of JSON with these, and then the files' bytes. */
export type ImageEntry = [path: string, size?: number];

/**
 * Writes the empty database that the build has made into a new directory, which is several times as fast as initdb.
 * If there is no image for this version of PGlite, it writes nothing, and the engine runs initdb.
 */
export function unpackEmptyDatabase(directory: string, version: string): void {
  const path = fileURLToPath(new URL(`../image/red-pglite-${version}.br`, import.meta.url));
  if (!existsSync(path)) return;
  const image = brotliDecompressSync(readFileSync(path), { chunkSize: 2 ** 26 });
  let offset = image.indexOf('\n') + 1;
  const entries: ImageEntry[] = JSON.parse(image.toString('utf8', 0, offset));
  mkdirSync(directory);
  for (const [name, size] of entries) {
    if (size === undefined) mkdirSync(join(directory, name));
    else writeFileSync(join(directory, name), image.subarray(offset, offset + size));
    offset += size ?? 0;
  }
  renewSystemIdentifier(directory);
}
