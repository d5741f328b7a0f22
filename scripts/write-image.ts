import { createHash } from 'node:crypto';
import {
  existsSync,
  mkdirSync,
  mkdtempSync,
  readdirSync,
  readFileSync,
  renameSync,
  rmSync,
  statSync,
  writeFileSync,
} from 'node:fs';
import { tmpdir } from 'node:os';
import { dirname, join, sep } from 'node:path';
import { fileURLToPath } from 'node:url';
import { brotliCompressSync, constants } from 'node:zlib';
import manifest from '../packages/embedded/package.json' with { type: 'json' };
import type { ImageEntry } from '../packages/embedded/src/empty-database.js';

const release = manifest.dependencies['@electric-sql/pglite'];

/** Stores the empty database that `openEmbedded` unpacks into a new folder, unless it is up to date. */
export async function writeImage(): Promise<void> {
  const name = `red-pglite-${release.replace(/\.\d+$/, '')}.br`;
  const image = fileURLToPath(new URL(`../packages/embedded/image/${name}`, import.meta.url));
  const digest = createHash('sha256')
    .update(release)
    .update(readFileSync(new URL(import.meta.url)));
  const marker = join(dirname(image), `.${digest.digest('hex')}`);
  if (existsSync(marker) && existsSync(image)) return;

  const directory = mkdtempSync(join(tmpdir(), 'red-image-'));
  try {
    const { PGlite } = await import('@electric-sql/pglite');
    await (await PGlite.create(directory)).close();
    const packed = pack(directory);
    rmSync(dirname(image), { recursive: true, force: true });
    mkdirSync(dirname(image), { recursive: true });
    // The image gets its name once it is complete, so nobody meets half of one.
    writeFileSync(`${marker}.${process.pid}`, packed);
    renameSync(`${marker}.${process.pid}`, image);
    writeFileSync(marker, '');
  } finally {
    rmSync(directory, { recursive: true });
  }
}

function pack(directory: string): Buffer {
  const entries: ImageEntry[] = [];
  const contents: Buffer[] = [];
  for (const name of readdirSync(directory, { recursive: true, encoding: 'utf8' }).sort()) {
    const [path, portable] = [join(directory, name), name.replaceAll(sep, '/')];
    const stats = statSync(path);
    entries.push(stats.isDirectory() ? [portable] : [portable, stats.size]);
    if (!stats.isDirectory()) contents.push(readFileSync(path));
  }
  // The window is large enough to find that the three databases are nearly the same.
  return brotliCompressSync(Buffer.concat([Buffer.from(`${JSON.stringify(entries)}\n`), ...contents]), {
    params: { [constants.BROTLI_PARAM_QUALITY]: 5, [constants.BROTLI_PARAM_LGWIN]: 24 },
  });
}
