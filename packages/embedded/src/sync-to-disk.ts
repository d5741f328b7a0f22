import { closeSync, fstatSync, fsyncSync, mkdirSync, openSync, readdirSync, statSync } from 'node:fs';
import { dirname, join } from 'node:path';
import type { Extension, PGlite } from '@electric-sql/pglite';

/** Emscripten's file system over `node:fs`. It is no part of PGlite's API, which is why the version is pinned. */
interface NodeFileSystem {
  stream_ops: { fsync?(stream: { nfd: number }): number };
  tryFSOperation(operation: () => void): void;
}

/** Windows and some network disks cannot sync a directory. Postgres ignores that error too. */
function syncDescriptor(descriptor: number): void {
  try {
    fsyncSync(descriptor);
  } catch (error) {
    const isUnsupported = ['EPERM', 'EINVAL', 'EBADF'].includes((error as NodeJS.ErrnoException).code ?? '');
    if (!isUnsupported || !fstatSync(descriptor).isDirectory()) throw error;
  }
}

/** For a directory, this syncs its list of names. Windows syncs only a file that is open for writing. */
export function syncPath(path: string): void {
  const descriptor = openSync(path, statSync(path).isDirectory() ? 'r' : 'r+');
  try {
    syncDescriptor(descriptor);
  } finally {
    closeSync(descriptor);
  }
}

export function syncTree(directory: string): void {
  for (const name of readdirSync(directory, { recursive: true, encoding: 'utf8' }))
    syncPath(join(directory, name));
  syncPath(directory);
}

/** Creates a directory and those above it, and syncs their names. */
export function makeDirectory(path: string): void {
  const topmost = mkdirSync(path, { recursive: true });
  if (topmost === undefined) return;
  for (let made = path; made.length >= topmost.length; made = dirname(made)) syncPath(dirname(made));
}

/** Adds fsync to Emscripten's file system for Node, which has none, so that commits reach the disk. */
export const withFsync: Extension = {
  name: 'with fsync',
  setup: async (_engine, options) => ({
    emscriptenOpts: {
      ...options,
      preRun: [
        ...(options.preRun ?? []),
        ({ NODEFS }: { NODEFS: NodeFileSystem }) => {
          NODEFS.stream_ops.fsync = ({ nfd }) => {
            NODEFS.tryFSOperation(() => syncDescriptor(nfd));
            return 0;
          };
        },
      ],
    },
  }),
};

/** PGlite turns fsync off with `-F`. Without that flag the WAL would use fdatasync, which Emscripten ignores. */
export function startParamsWithFsync({ defaultStartParams }: typeof PGlite): string[] {
  return [...defaultStartParams.filter((parameter) => parameter !== '-F'), '-c', 'wal_sync_method=fsync'];
}
