import { execFile } from 'node:child_process';
import { fileURLToPath } from 'node:url';
import { promisify } from 'node:util';

export const root = fileURLToPath(new URL('../..', import.meta.url));

/** Node's arguments for a child process that runs a TypeScript file against the sources. Start it in `root`. */
export const fromSources = (file, ...args) => ['--import', 'tsx', fileURLToPath(file), ...args];

/** Runs Node in the project's root and gives what it printed. */
export async function runNode(args, options = {}) {
  const { stdout } = await promisify(execFile)(process.execPath, args, { cwd: root, ...options });
  return stdout;
}
