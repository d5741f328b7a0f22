import { existsSync, readFileSync, statfsSync } from 'node:fs';

const sharedMemory = '/dev/shm';
const minFreeBytes = 8 * 2 ** 30;

/**
 * Moves the temporary files of this process and its children into memory, where Linux offers enough of it. The tests'
 * databases create and sync many small files. A `TMPDIR` that is set stays.
 */
export function keepTemporaryFilesInMemory(): void {
  if (process.env.TMPDIR || !existsSync(sharedMemory) || !existsSync('/proc/mounts')) return;
  const { bavail, bsize } = statfsSync(sharedMemory);
  // Some tests install programs there and run them.
  const refusesPrograms = / \/dev\/shm .*\bnoexec\b/.test(readFileSync('/proc/mounts', 'utf8'));
  if (bavail * bsize >= minFreeBytes && !refusesPrograms) process.env.TMPDIR = sharedMemory;
}
