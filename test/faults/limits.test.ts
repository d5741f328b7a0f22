import { execFile } from 'node:child_process';
import { promisify } from 'node:util';
import { expect, test } from 'vitest';
import { bundleChild } from '../support/bundle-child.js';
import { root } from '../support/child-process.js';

test('input past each stated limit is refused in a heap of 256 MB, with little work', {
  timeout: 300_000,
}, async () => {
  const script = await bundleChild(new URL('./limits.child.ts', import.meta.url));
  // A direct child would report this process's peak memory as its own.
  const command = ['-c', '"$@"; exit', 'sh', process.execPath, '--max-old-space-size=256', script];
  const { stdout: printed } = await promisify(execFile)('sh', command, { cwd: root, timeout: 280_000 });
  const results = printed.trim().split('\n').map(JSON.parse);
  expect(results.length).toBeGreaterThan(30);
  expect(results.filter(({ outcome, expected }) => outcome !== expected)).toEqual([]);
  // Processor time, which a busy machine does not lengthen, and memory with what is outside the heap.
  expect(results.filter(({ seconds, megabytes }) => seconds > 15 || megabytes > 1024)).toEqual([]);
});
