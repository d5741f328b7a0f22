import { existsSync, mkdirSync, readFileSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { fileURLToPath } from 'node:url';
import { brotliDecompressSync } from 'node:zlib';
import { renewSystemIdentifier } from './system-identifier.js';

/** A file's path and size, or a directory's path. An image is a line of JSON with these, and then the files' bytes. */
export type ImageEntry = [path: string, size?: number];

/** The build stores an empty database here, because running initdb takes several times as long as unpacking it. */
export function imagePath(version: string): string {
  return fileURLToPath(new URL(`../image/red-pglite-${version}.br`, import.meta.url));
}

/** Writes an empty database into a new directory. If there is no image for this PGlite, it leaves that to initdb. */
export function unpackEmptyDatabase(directory: string, version: string): void {
  const path = imagePath(version);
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
