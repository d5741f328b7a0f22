import { readFileSync } from 'node:fs';
import { posix } from 'node:path';
import type { Options } from 'tsup';
import { inlineLibraries } from './scripts/inlined-libraries.js';

/** The files that worker threads run. */
const workers: Readonly<Record<string, Record<string, string>>> = {
  historisation: { 'red-hash-worker': 'packages/historisation/src/load/skip/red-hash-worker.ts' },
};

/** How the JavaScript of one package is built. `scripts/build.ts` runs it, and adds the types. */
export function packageBuild(name: string, outDir: string): Options {
  const { exports } = JSON.parse(readFileSync(`packages/${name}/package.json`, 'utf8'));
  const entries = Object.keys(exports)
    .filter((subpath) => subpath !== './package.json')
    .map((subpath) => [
      posix.join(subpath, 'index'),
      posix.join('packages', name, 'src', subpath, 'index.ts'),
    ]);
  return {
    entry: { ...Object.fromEntries(entries), ...workers[name] },
    outDir,
    format: ['esm', 'cjs'],
    target: 'node20',
    // Every bare name, also where tsconfig.json has a path for it.
    external: [/^@?\w[^:]*$(?<!\.ts)/],
    ...inlineLibraries(name),
    // Without it the CommonJS build fails at call time on ESM-only dependencies.
    splitting: true,
    // This has Rollup make the CommonJS. Sucrase, the default, overwrites an export with a private field of its name.
    treeshake: true,
    config: false,
    silent: true,
  };
}
