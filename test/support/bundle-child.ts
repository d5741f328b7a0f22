import { mkdtempSync, symlinkSync } from 'node:fs';
import { join } from 'node:path';
import { fileURLToPath } from 'node:url';
import { build } from 'tsup';
import { inject } from 'vitest';
import { root } from './child-process.js';

const bundles = new Map<string, Promise<string>>();

/** Builds a script with the sources into plain JavaScript, for a child that must start often or in little memory. */
export function bundleChild(file: URL): Promise<string> {
  if (!bundles.has(file.href)) bundles.set(file.href, bundle(file));
  return bundles.get(file.href);
}

async function bundle(file: URL): Promise<string> {
  const folder = mkdtempSync(join(inject('scratch'), 'child-'));
  const outDir = join(folder, 'dist');
  await build({
    entry: { child: fileURLToPath(file) },
    outDir,
    config: false,
    format: 'esm',
    outExtension: () => ({ js: '.mjs' }),
    // PGlite finds its engine beside its own files.
    noExternal: [/^(?!@electric-sql\/)/],
    external: [/^@electric-sql\//],
    banner: { js: "const require = process.getBuiltinModule('module').createRequire(import.meta.url);" },
    silent: true,
  });
  symlinkSync(join(root, 'node_modules'), join(folder, 'node_modules'), 'junction');
  symlinkSync(join(root, 'packages/embedded/image'), join(folder, 'image'), 'junction');
  return join(outDir, 'child.mjs');
}
