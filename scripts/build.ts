import { execFile } from 'node:child_process';
import { readdirSync } from 'node:fs';
import { createRequire } from 'node:module';
import { availableParallelism } from 'node:os';
import { promisify } from 'node:util';
import pLimit from 'p-limit';

// Types resolve to the sources, so the packages can be built in any order.
const tsup = createRequire(import.meta.url).resolve('tsup/dist/cli-default.js');
const names = process.argv.length > 2 ? process.argv.slice(2) : readdirSync('packages');

await pLimit(availableParallelism()).map(names, async (name: string): Promise<void> => {
  await promisify(execFile)(process.execPath, [tsup, '--config', '../../tsup.config.ts'], {
    cwd: `packages/${name}`,
  });
  console.log(`built @red/${name}`);
});
