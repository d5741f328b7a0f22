import { readFileSync } from 'node:fs';
import { posix, resolve } from 'node:path';
import { defineConfig } from 'tsup';

// Runs once for each package, from its folder.
const subpaths = Object.keys(JSON.parse(readFileSync('package.json', 'utf8')).exports);

export default defineConfig({
  entry: subpaths.map((subpath) => posix.join('src', subpath, 'index.ts')),
  format: ['esm', 'cjs'],
  target: 'node20',
  external: [/^@red\//],
  // Without it the CommonJS build fails at call time on ESM-only dependencies.
  splitting: true,
  dts: process.env.RED_BUILD_TYPES !== 'no' && { compilerOptions: { baseUrl: resolve('../..') } },
  tsconfig: '../../tsconfig.json',
  clean: true,
  silent: true,
});
