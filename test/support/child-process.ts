import { execFile } from 'node:child_process';
import { fileURLToPath } from 'node:url';
import { promisify } from 'node:util';

export const root = fileURLToPath(new URL('../..', import.meta.url));

/** Without this flag V8 spends seconds optimising PGlite's WebAssembly, which a short-lived process never wins back. */
export const quickStart = '--liftoff-only';

/** Node's arguments to run a TypeScript file against the sources, in `root`. `bundleChild` makes one that starts faster. */
export const fromSources = (file) => ['--import', 'tsx', fileURLToPath(file)];

/** Runs Node in the project's root and gives what it printed. */
export async function runNode(args, options = {}) {
  const { stdout } = await promisify(execFile)(process.execPath, [quickStart, ...args], {
    cwd: root,
    ...options,
  });
  return stdout;
}
