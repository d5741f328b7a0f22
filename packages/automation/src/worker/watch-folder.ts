import { type FSWatcher, watch } from 'node:fs';
import { setTimeout } from 'node:timers/promises';
import { type FolderJob, pathIn } from '../definition/warehouse.js';
import type { Runner } from '../jobs/runner.js';
import { readyFiles, surveyFolder } from '../landing/survey-folder.js';
import { type Repetition, repeat } from './repeat.js';

/** A share may give no events, so the folder is also looked at this often. */
const longestPause = 5000;
/** A file that is being written gives an event for every write. */
const shortestPause = 50;

/** Tells `found` again and again whether the folder's job has work. */
export function watchFolder(
  runner: Runner,
  job: FolderJob,
  found: (hasWork: boolean) => void,
  stopping: AbortSignal,
): Repetition {
  let watcher: FSWatcher | undefined;
  function unwatch(): void {
    watcher?.close();
    watcher = undefined;
  }

  function listen(): void {
    try {
      watcher = watch(pathIn(runner.warehouse, job.folder), repetition.wake).on('error', unwatch);
      // What came since the survey gave no event.
      repetition.wake();
    } catch {
      // There are no events here, and looking must do.
    }
  }

  async function look(): Promise<number> {
    try {
      const { pending, gone } = await surveyFolder(runner, job);
      if (!watcher) listen();
      found(gone.length > 0 || readyFiles(pending).length > 0);
      const waits = pending.map(({ wait }) => wait).filter((wait) => wait > 0);
      await setTimeout(shortestPause);
      return Math.max(0, waits.reduce((least, wait) => Math.min(least, wait), longestPause) - shortestPause);
    } catch {
      // The job meets the same failure, and puts it on record.
      unwatch();
      found(true);
      return longestPause;
    }
  }

  const repetition = repeat(look, stopping);
  return { wake: repetition.wake, ended: repetition.ended.then(unwatch) };
}
