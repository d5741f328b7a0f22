import { randomBytes } from 'node:crypto';
import { writeFileSync } from 'node:fs';
import { open, realpath, rename, rm, stat } from 'node:fs/promises';
import { dirname, join } from 'node:path';
import { RedError } from '@red/core';
import { isError, throwIfCancelled } from '@red/core/internal';

/** Appends to a file. It is synchronous, so that a slow disk slows the database down. */
export type Append = (data: string | Uint8Array) => void;

function failure(path: string, cause: unknown): RedError {
  const reason = isError(cause) && 'code' in cause ? cause.code : cause;
  return new RedError(
    'EXPORT_FAILED',
    `The file ${path} could not be written (${reason}). An earlier file of that name is unchanged. ` +
      'Name a file in a folder that exists, that you may write to, and that has room.',
    { cause },
  );
}

/**
 * Makes a file that only its owner can read. It is written under a hidden name, and gets its own once it is whole and
 * on disk. So `path` never holds half a file, and an earlier file stays if `write` fails.
 */
export async function writeWholeFile<Result>(
  path: string,
  signal: AbortSignal | undefined,
  write: (append: Append) => Promise<Result>,
): Promise<Result & { bytes: number }> {
  function fail(cause: unknown): never {
    throw failure(path, cause);
  }
  // A link stays a link, and the file that it points to is replaced.
  const earlier = await stat(path).catch(() => undefined);
  if (earlier && !earlier.isFile()) fail('it is a folder, a pipe or a device');
  const target = earlier ? await realpath(path).catch(fail) : path;
  const draft = join(dirname(target), `.red-${randomBytes(8).toString('hex')}.part`);
  const file = await open(draft, 'wx', 0o600).catch(fail);
  try {
    const result = await write((data) => {
      try {
        writeFileSync(file.fd, data);
      } catch (cause) {
        fail(cause);
      }
    });
    await file.sync().catch(fail);
    const { size } = await file.stat();
    await file.close();
    throwIfCancelled(signal);
    await rename(draft, target).catch(fail);
    return { ...result, bytes: size };
  } catch (error) {
    await file.close();
    await rm(draft, { force: true });
    throw error;
  }
}
