import { type FSWatcher, watch } from 'node:fs';
import { setTimeout } from 'node:timers/promises';
import { pathIn } from '../definition/warehouse.js';
import { type LandingFolder, readyFiles, scanFolder } from '../landing/scan-folder.js';
import { type Loop, repeat } from './repeat.js';

export interface FolderState {
  readonly hasWork: boolean;
  /** When the first file was seen that will be complete within the `quiet` time, by `performance.now()`. */
  readonly arrivingSince?: number | undefined;
}

/** A network share may send no events, so the folder is scanned at least this often. */
const maxPause = 5000;
/** The pause while complete files wait to be loaded, perhaps by another worker. */
const busyPause = 250;
/** Limits the scans while a file is being written, which sends an event for every write. */
const minPause = 50;

/** Scans a landing folder whenever it changes, and passes the result to `onScan`. */
export function watchFolder(
  folder: LandingFolder,
  onScan: (state: FolderState) => void,
  stopping: AbortSignal,
): Loop {
  const { warehouse, job } = folder;
  let watcher: FSWatcher | undefined;

  /** Called for every scan, because an old watcher gets no events from a folder that was removed and recreated. */
  function listen(): boolean {
    const old = watcher;
    try {
      watcher = watch(pathIn(warehouse, job.folder), () => loop.wake()).on('error', () => {});
    } catch {
      watcher = undefined;
    }
    old?.close();
    return watcher !== undefined;
  }

  async function scanOnce(): Promise<number> {
    const start = performance.now();
    const listening = listen();
    const scan = await scanFolder(folder).catch(() => undefined);
    if (!scan) {
      // Starting the job makes it meet the same error, and log it.
      onScan({ hasWork: true });
      return maxPause;
    }
    const { pending, gone } = scan;
    const arriving = pending.filter(({ wait }) => wait <= job.quiet).map(({ firstSeen }) => firstSeen);
    const hasWork = gone.length > 0 || readyFiles(pending).length > 0;
    onScan({ hasWork, arrivingSince: arriving.sort((left, right) => left - right)[0] });
    // The scan has just created the folder, so it can be watched now.
    if (!listening && listen()) return 0;

    // However large the folder is, scanning takes at most a fifth of the time.
    const rest = Math.max(minPause, 4 * (performance.now() - start));
    await setTimeout(Math.min(rest, maxPause), undefined, { signal: stopping }).catch(() => {});
    const next = pending.reduce((least, { wait }) => Math.min(least, wait || busyPause), maxPause);
    return Math.max(0, next - rest);
  }

  const loop = repeat(scanOnce, stopping);
  return { wake: loop.wake, ended: loop.ended.then(() => watcher?.close()) };
}
