import { randomBytes } from 'node:crypto';
import { mkdirSync, readdirSync, readFileSync, renameSync, rmdirSync, rmSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { RedError } from '@red/core';
import { beaconIsOut, lightBeacon } from './beacon.js';
import { isDead, type Owner, thisProcess } from './owner.js';

// The lock is a directory with its owner's files. It is prepared aside and renamed into place, which fails while
// a directory there has anything in it. Each owner's files have names of their own, so that clearing away a dead
// owner can never remove a successor, however many processes do it at once.

export const lockName = 'red.lock';
const maxAttempts = 20;

const held = new Set<() => void>();

function releaseAll(): void {
  for (const release of held) release();
}

/** Takes the folder for this caller alone, or fails at once. Gives the function that releases it. */
export async function lockFolder(folder: string): Promise<() => void> {
  const id = randomBytes(12).toString('hex');
  const lock = join(folder, lockName);
  const prepared = `${lock}.${id}`;
  let putOutBeacon: (() => void) | undefined;
  try {
    mkdirSync(prepared);
    putOutBeacon = await lightBeacon(prepared, `${id}.socket`);
    const owner = JSON.stringify(thisProcess(putOutBeacon !== undefined));
    writeFileSync(join(prepared, `${id}.json`), owner, { flush: true });
    await moveIntoPlace(prepared, lock, folder);
  } catch (error) {
    putOutBeacon?.();
    rmSync(prepared, { recursive: true, force: true });
    throw error;
  }

  const release = (): void => {
    if (!held.delete(release)) return;
    if (held.size === 0) process.off('exit', releaseAll);
    putOutBeacon?.();
    clear(lock, [`${id}.socket`, `${id}.json`]);
  };
  // A script that forgets to close leaves a folder that can be moved to another machine.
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
    if (owner && !(await isDead(owner, () => beaconIsOut(lock, `${id}.socket`)))) {
      throw new RedError(
        'FOLDER_LOCKED',
        `The database in ${folder} is open in process ${owner.pid} on ${owner.host}. Nothing was changed. ` +
          `Close it there, or use a server to share it. Only if that process is gone, delete ${lock}.`,
        { details: { folder, pid: owner.pid, host: owner.host } },
      );
    }
    clear(lock, names);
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

function clear(lock: string, names: readonly string[]): void {
  try {
    for (const name of names) rmSync(join(lock, name), { force: true });
    rmdirSync(lock);
  } catch {
    // A successor has moved in, or else the next one to open the folder clears it.
  }
}
