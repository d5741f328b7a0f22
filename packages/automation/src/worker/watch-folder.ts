import { type FSWatcher, watch } from 'node:fs';
import { setTimeout } from 'node:timers/promises';
import { type FolderJob, pathIn } from '../definition/warehouse.js';
import { readyFiles, surveyFolder } from '../landing/scan-folder.js';
import type { Runner } from '../runner/runner.js';
import { type Repetition, repeat } from './repeat.js';

export interface Finding {
  readonly hasWork: boolean;
  /** Since when, by `performance.now()`, files have been there that are loaded within the quiet time. */
  readonly arrivingSince?: number | undefined;
}

/** A share may give no events, so the folder is also looked at this often. */
const longestPause = 5000;
/** While files are being loaded, perhaps by another worker. */
const busyPause = 250;
/** A file that is being written gives an event for every write. */
const shortestPause = 50;

/** Tells `found` again and again what the folder holds for its job. */
export function watchFolder(
  runner: Runner,
  job: FolderJob,
  found: (finding: Finding) => void,
  stopping: AbortSignal,
): Repetition {
  let watcher: FSWatcher | undefined;

  /** Anew each time, since a watcher is deaf to a folder that was removed and made again. */
  function listen(): boolean {
    const old = watcher;
    try {
      watcher = watch(pathIn(runner.warehouse, job.folder), () => repetition.wake()).on('error', () => {});
    } catch {
      watcher = undefined;
    }
    old?.close();
    return watcher !== undefined;
  }

  async function look(): Promise<number> {
    const start = performance.now();
    const listening = listen();
    const survey = await surveyFolder(runner, job).catch(() => undefined);
    if (!survey) {
      // The job meets the same failure, and puts it on record.
      found({ hasWork: true });
      return longestPause;
    }
    const { pending, gone } = survey;
    const arriving = pending.filter(({ wait }) => wait <= job.quiet).map(({ firstSeen }) => firstSeen);
    const hasWork = gone.length > 0 || readyFiles(pending).length > 0;
    found({ hasWork, arrivingSince: arriving.sort((left, right) => left - right)[0] });
    // The survey has created the folder.
    if (!listening && listen()) return 0;

    // However large the folder, looking takes at most a fifth of the time.
    const rest = Math.max(shortestPause, 4 * (performance.now() - start));
    await setTimeout(Math.min(rest, longestPause), undefined, { signal: stopping }).catch(() => {});
    const next = pending.reduce((least, { wait }) => Math.min(least, wait || busyPause), longestPause);
    return Math.max(0, next - rest);
  }

  const repetition = repeat(look, stopping);
  return { wake: repetition.wake, ended: repetition.ended.then(() => watcher?.close()) };
}
