import { type Stats, statSync } from 'node:fs';
import { mkdir, readdir, stat } from 'node:fs/promises';
import { join } from 'node:path';
import { isDelivery } from '@red/connectors/internal';
import { RedError } from '@red/core';
import pLimit from 'p-limit';
import type { FolderJob } from '../definition/warehouse.js';
import { looksCutOff } from './cut-off.js';
import type { Sighting } from './write-tracker.js';

export interface FolderFile extends Sighting {
  readonly path: string;
  readonly modifiedAt: number;
  /** When it was last written, or moved here. A copy may keep an old time of modification. */
  readonly arrivedAt: number;
  /** Whether its marker is there, and is not left over from an earlier file of this name. */
  readonly marked: boolean;
}

/** Most temporary names have an unknown ending, such as `.part`. These do not. */
const temporaryName = /^~|\.(?:tmp|temp|part|partial)\./i;

function signatureOf({ size, mtimeMs, ctimeMs }: Stats): string {
  return `${size} ${mtimeMs} ${ctimeMs}`;
}

export function sizeIn(signature: string): number {
  return Number.parseInt(signature, 10);
}

/** Nothing if the file is gone. */
export function signatureNow(path: string): string | undefined {
  const stats = statSync(path, { throwIfNoEntry: false });
  return stats && signatureOf(stats);
}

export function isUnchanged({ path, signature }: FolderFile): boolean {
  return signatureNow(path) === signature;
}

/** The deliveries in a landing folder, which is created if it is missing. */
export async function listFiles(folder: string, { match, marker }: FolderJob): Promise<FolderFile[]> {
  // A file may go, or be a link to nowhere. Any other failure must not make it look gone.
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
    throw new RedError(
      'SOURCE_FAILED',
      `The landing folder cannot be read (${(cause as Error).message}). Nothing was loaded. Check its path and rights.`,
      { cause },
    );
  }
}
