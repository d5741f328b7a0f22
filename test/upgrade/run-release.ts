import { copyFileSync, mkdtempSync, rmSync, symlinkSync, writeFileSync } from 'node:fs';
import { tmpdir } from 'node:os';
import { join, resolve } from 'node:path';
import { runNode } from '../support/child-process.js';

/** Runs `write.child.ts` with the packages of a release, which is a checkout that has been built. */
export async function runRelease(release, task) {
  const cwd = mkdtempSync(join(tmpdir(), 'red-release-'));
  try {
    for (const name of ['story.ts', 'questions.ts', 'write.child.ts'])
      copyFileSync(new URL(name, import.meta.url), join(cwd, name));
    writeFileSync(join(cwd, 'package.json'), '{ "type": "module" }');
    symlinkSync(resolve(release, 'node_modules'), join(cwd, 'node_modules'), 'junction');
    const args = ['--import', 'tsx', 'write.child.ts', JSON.stringify({ folder: cwd, ...task })];
    return JSON.parse(await runNode(args, { cwd, maxBuffer: 2 ** 26 }));
  } finally {
    rmSync(cwd, { recursive: true });
  }
}
