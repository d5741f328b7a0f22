import { type Stats, statSync } from 'node:fs';
import { mkdir, readdir, stat } from 'node:fs/promises';
import { join } from 'node:path';
import { isDelivery } from '@red/connectors/internal';
import { RedError } from '@red/core';
import pLimit from 'p-limit';
import type { FolderJob } from '../definition/warehouse.js';
import { looksCutOff } from './cut-off.js';
import type { ObservedFile } from './write-tracker.js';

export interface FolderFile extends ObservedFile {
  readonly path: string;
  readonly modifiedAt: number;
  /** When the file was last written or moved here. Unlike `modifiedAt`, a copy cannot keep an old value of it. */
  readonly arrivedAt: number;
  /** Whether the file's marker exists, and is not left over from an earlier file of this name. */
  readonly marked: boolean;
}

/** Temporary names with a known ending, such as `a.tmp.csv`. Others, such as `a.part`, are no delivery anyway. */
const temporaryName = /^~|\.(?:tmp|temp|part|partial)\./i;

/** Changes with every write, and when another file takes the name. */
function signatureOf({ size, mtimeMs, ctimeMs }: Stats): string {
  return `${size} ${mtimeMs} ${ctimeMs}`;
}

export function sizeIn(signature: string): number {
  return Number.parseInt(signature, 10);
}

/** Unset if the file is gone. */
export function signatureNow(path: string): string | undefined {
  const stats = statSync(path, { throwIfNoEntry: false });
  return stats && signatureOf(stats);
}

export function isUnchanged({ path, signature }: FolderFile): boolean {
  return signatureNow(path) === signature;
}

/** The deliveries in a landing folder, which is created if it is missing. */
export async function listFiles(folder: string, { match, marker }: FolderJob): Promise<FolderFile[]> {
  // A file may have been removed, or be a broken link. Any other error is thrown, so that the file does not look gone.
  const statOf = (path: string): Promise<Stats | undefined> =>
    stat(path).catch((error: NodeJS.ErrnoException) =>
      ['ENOENT', 'ELOOP'].includes(error.code ?? '') ? undefined : Promise.reject(error),
    );

  async function describe(name: string): Promise<FolderFile | undefined> {
    const path = join(folder, name);
    const stats = await statOf(path);
    if (!stats?.isFile()) return undefined;
    const mark = marker === undefined ? undefined : await statOf(path + marker);
    return {
      name,
      path,
      size: stats.size,
      signature: signatureOf(stats),
      looksCutOff: () => looksCutOff(path, stats.size),
      modifiedAt: Math.floor(stats.mtimeMs),
      arrivedAt: Math.floor(stats.ctimeMs),
      marked: mark !== undefined && mark.ctimeMs >= stats.mtimeMs,
    };
  }

  try {
    await mkdir(folder, { recursive: true });
    const names = (await readdir(folder)).filter(
      (name) =>
        isDelivery(name) &&
        isDelivery(name, match) &&
        !temporaryName.test(name) &&
        !(marker && name.endsWith(marker)),
    );
    return (await pLimit(16).map(names, describe)).filter((file) => file !== undefined);
  } catch (cause) {
    const message = `The landing folder cannot be read (${(cause as Error).message}). Nothing was loaded. Check its path and rights.`;
    throw new RedError('SOURCE_FAILED', message, { cause });
  }
}
