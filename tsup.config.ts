import { readFileSync } from 'node:fs';
import { posix } from 'node:path';
import type { Format, Options } from 'tsup';
import { inlineLibraries } from './scripts/inlined-libraries.js';
import { markVariablesPure, requireInPlaceOfImport, speedUpSpreads } from './scripts/rewrite-output.js';

/** The files that worker threads run. */
const workers: Readonly<Record<string, Record<string, string>>> = {
  historisation: { 'red-hash-worker': 'packages/historisation/src/load/skip/red-hash-worker.ts' },
};

/**
 * How the JavaScript of one package is built. `scripts/build.ts` runs it, and adds the types, and the licences of the
 * libraries whose folders the build has added to `copied`.
 */
export function packageBuild(name: string, format: Format, outDir: string, copied: Set<string>): Options {
  const { exports } = JSON.parse(readFileSync(`packages/${name}/package.json`, 'utf8'));
  const entries = Object.keys(exports)
    .filter((subpath) => subpath !== './package.json')
    .map((subpath) => [
      posix.join(subpath, 'index'),
      posix.join('packages', name, 'src', subpath, 'index.ts'),
    ]);
  const rewrite = format === 'esm' ? markVariablesPure : requireInPlaceOfImport;
  return {
    entry: { ...Object.fromEntries(entries), ...workers[name] },
    outDir,
    format,
    target: 'node20',
    // The plugins decide what stays an import.
    noExternal: [/./],
    removeNodeProtocol: false,
    esbuildPlugins: inlineLibraries(name, format, copied),
    plugins: [{ name: 'rewrite-output', renderChunk: (code) => ({ code: rewrite(speedUpSpreads(code)) }) }],
    // Entries share their modules, and what is imported on first use gets a file of its own.
    splitting: true,
    // This has Rollup make the CommonJS. Sucrase, the default, overwrites an export with a private field of its name.
    treeshake: true,
    config: false,
    silent: true,
  };
}
