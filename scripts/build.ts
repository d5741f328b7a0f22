import { createHash } from 'node:crypto';
import {
  existsSync,
  mkdirSync,
  mkdtempSync,
  readdirSync,
  readFileSync,
  renameSync,
  rmSync,
  writeFileSync,
} from 'node:fs';
import { join } from 'node:path';
import { fileURLToPath } from 'node:url';
import { writeImage } from './write-image.js';

// Builds the packages that are named, or all. One that is up to date is left alone, so installing, packing and
// testing can all ask for a build and share it.

process.chdir(fileURLToPath(new URL('..', import.meta.url)));
const all = readdirSync('packages');
const withTypes = process.env.RED_BUILD_TYPES !== 'no';

const sources = all.flatMap((name) =>
  readdirSync(`packages/${name}/src`, { recursive: true, encoding: 'utf8' })
    .filter((file) => file.endsWith('.ts'))
    .map((file) => join('packages', name, 'src', file)),
);
const settings = [
  'tsconfig.json',
  'tsup.config.ts',
  'package-lock.json',
  ...readdirSync('scripts').map((file) => `scripts/${file}`),
];
const hash = createHash('sha256');
for (const file of [...sources, ...settings, ...all.map((name) => `packages/${name}/package.json`)].sort())
  if (existsSync(file)) hash.update(`${file}\0`).update(readFileSync(file));
const digest = hash.digest('hex');

function isStale(name: string): boolean {
  const built = (file: string): boolean => existsSync(`packages/${name}/dist/${file}`);
  return !built(`.${digest}`) || (withTypes && !built('index.d.ts'));
}

const wanted = process.argv.length > 2 ? process.argv.slice(2) : all;
if (wanted.includes('embedded')) await writeImage();

const stale = wanted.filter(isStale);
if (stale.length > 0) {
  const [{ build }, { packageBuild }, { licencesOf }] = await Promise.all([
    import('tsup'),
    import('../tsup.config.js'),
    import('./inlined-libraries.js'),
  ]);
  // A folder replaces dist/ once it is complete, so nobody meets half a build.
  mkdirSync('node_modules/.cache', { recursive: true });
  const work = mkdtempSync('node_modules/.cache/red-build-');
  try {
    await Promise.all(
      stale.map(async (name) => {
        const copied = new Set<string>();
        for (const format of ['esm', 'cjs'] as const)
          await build(packageBuild(name, format, join(work, name), copied));
        if (copied.size > 0) writeFileSync(join(work, name, 'LICENSES.txt'), licencesOf(copied));
      }),
    );
    if (withTypes) (await import('./write-types.js')).writeTypes(sources, stale, work);
    for (const name of stale.filter(isStale)) {
      writeFileSync(join(work, name, `.${digest}`), '');
      rmSync(`packages/${name}/dist`, { recursive: true, force: true });
      renameSync(join(work, name), `packages/${name}/dist`);
    }
  } finally {
    rmSync(work, { recursive: true, force: true });
  }
  // Standard output stays free for `npm pack --json`.
  console.error(`built ${stale.map((name) => `@red/${name}`).join(', ')}`);
}
