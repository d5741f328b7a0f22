import { readdirSync, readFileSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { pathToFileURL } from 'node:url';
import { transform } from 'sucrase';
import { speedUpSpreads } from '../../scripts/rewrite-output.js';
import { root } from './child-process.js';

/** Sucrase leaves each line where it is, so stack traces are right without source maps. */
const onlyRemoveTypes = { transforms: ['typescript'], disableESTransforms: true, keepUnusedImports: true };

/** Compiles the packages' sources into one file in the folder, from which source-hooks.mjs serves them to the workers. */
export function compileSources(folder: string): void {
  const compiled = {};
  for (const name of readdirSync(join(root, 'packages'))) {
    const [src, manifest] = ['src', 'package.json'].map((part) => join(root, 'packages', name, part));
    for (const file of readdirSync(src, { recursive: true }).filter((each) => each.endsWith('.ts'))) {
      const path = join(src, file);
      const { code } = transform(readFileSync(path, 'utf8'), { ...onlyRemoveTypes, filePath: path });
      compiled[pathToFileURL(path).href] = speedUpSpreads(code);
    }
    compiled[pathToFileURL(manifest).href] = `export const { version } = ${readFileSync(manifest, 'utf8')}`;
  }
  process.env.RED_TEST_COMPILED_SOURCES = join(folder, 'sources.json');
  writeFileSync(process.env.RED_TEST_COMPILED_SOURCES, JSON.stringify(compiled));
}
