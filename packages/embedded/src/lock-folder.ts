import { randomBytes } from 'node:crypto';
import { mkdirSync, readdirSync, readFileSync, renameSync, rmdirSync, rmSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { RedError } from '@red/core';
import { isDead, type Owner, thisProcess } from './owner.js';
import { openOwnerSocket, ownerSocketIsClosed } from './owner-socket.js';

// The lock is a directory that holds its owner's files. It is prepared under another name and then renamed, which
// fails if a non-empty lock exists. Each owner's files have unique names, so a process that removes a dead owner's
// files can never remove those of the next owner, even if many do it at once.

export const lockName = 'red.lock';
const maxAttempts = 20;

const held = new Set<() => void>();

function releaseAll(): void {
  for (const release of held) release();
}

/** Locks the folder, or fails at once with `FOLDER_LOCKED`. Returns the function that releases the lock. */
export async function lockFolder(folder: string): Promise<() => void> {
  const id = randomBytes(12).toString('hex');
  const lock = join(folder, lockName);
  const prepared = `${lock}.${id}`;
  let closeSocket: (() => void) | undefined;
  try {
    mkdirSync(prepared);
    closeSocket = await openOwnerSocket(prepared, `${id}.socket`);
    const owner = JSON.stringify(thisProcess(closeSocket !== undefined));
    writeFileSync(join(prepared, `${id}.json`), owner, { flush: true });
    await moveIntoPlace(prepared, lock, folder);
  } catch (error) {
    closeSocket?.();
    rmSync(prepared, { recursive: true, force: true });
    throw error;
  }

  const release = (): void => {
    if (!held.delete(release)) return;
    if (held.size === 0) process.off('exit', releaseAll);
    closeSocket?.();
    removeLock(lock, [`${id}.socket`, `${id}.json`]);
  };
  // Release on exit too. Another machine could never take over a lock that a script has left behind.
  if (held.size === 0) process.on('exit', releaseAll);
  held.add(release);
  return release;
}

async function moveIntoPlace(prepared: string, lock: string, folder: string): Promise<void> {
  for (let attempt = 1; ; attempt++) {
    try {
      return renameSync(prepared, lock);
    } catch (error) {
      if (attempt === maxAttempts) throw error;
    }
    const { names, id, owner } = readLock(lock);
    if (owner && !(await isDead(owner, () => ownerSocketIsClosed(lock, `${id}.socket`)))) {
      throw new RedError(
        'FOLDER_LOCKED',
        `The database in ${folder} is open in process ${owner.pid} on ${owner.host}. Nothing was changed. ` +
          `Close it there, or use a server to share it. Only if that process is gone, delete ${lock}.`,
        { details: { folder, pid: owner.pid, host: owner.host } },
      );
    }
    removeLock(lock, names);
  }
}

function readLock(lock: string): { names: string[]; id?: string; owner?: Owner } {
  try {
    const names = readdirSync(lock);
    const id = names.find((name) => /^\w+\.json$/.test(name))?.slice(0, -'.json'.length);
    if (id === undefined) return { names };
    return { names, id, owner: JSON.parse(readFileSync(join(lock, `${id}.json`), 'utf8')) };
  } catch (error) {
    // It was released meanwhile.
    if ((error as NodeJS.ErrnoException).code === 'ENOENT') return { names: [] };
    throw error;
  }
}

function removeLock(lock: string, names: readonly string[]): void {
  try {
    for (const name of names) rmSync(join(lock, name), { force: true });
    rmdirSync(lock);
  } catch {
    // Either a new owner has taken the lock, or the next process that opens the folder removes it.
  }
}
