import { onRunCommitted } from '@red/registry';
import { martStatus } from '@red/security-views';
import type { Job } from '../definition/warehouse.js';
import { describeFailure } from '../jobs/failures.js';
import { isContinuous, isWatched, type JobState } from '../jobs/job-state.js';
import type { Runner } from '../runner/runner.js';
import {
  completeDates,
  earliestNeededDate,
  latestDateSince,
  withoutFuture,
} from '../status/complete-dates.js';
import { type Loop, repeat } from './repeat.js';
import { type FolderState, watchFolder } from './watch-folder.js';

/** Marts are checked after each run, and also this often, because one can go stale when the date changes. */
const warehouseCheckInterval = 60_000;

/** Finds work for the jobs that no schedule starts: files that have landed, stale marts and complete groups. */
export interface Watcher {
  hasWork(job: Job, state: JobState): boolean;
  /** For a job with `waitFor`: the business date that it can run for now, if any. */
  dateFor(job: Job, state: JobState): string | undefined;
  /** For a job with `waitFor` and no schedule: the dates that need no run. Unset until the group has been checked. */
  doneDates(job: Job, state: JobState): readonly string[] | undefined;
  /** If the job's folder has files that are about to be complete: for how many milliseconds it has had them. */
  arrivingFor(job: string): number | undefined;
  /** The job takes over the work that has been found for it so far. */
  started(job: Job): void;
  /** Checks again whatever the job may have changed. */
  finished(job: Job): void;
  /** Resolves once `stopping` has fired and all is closed. */
  readonly ended: Promise<unknown>;
}

export async function startWatcher(
  runner: Runner,
  jobs: readonly Job[],
  wake: () => void,
  stopping: AbortSignal,
): Promise<Watcher> {
  const { db, warehouse } = runner;
  const onError = (error: unknown): void => runner.emit({ type: 'error', error: describeFailure(error) });
  const withWork = new Set<string>();
  /** Tables that got a run from outside their jobs, as when a held file is loaded by hand. */
  const loadedByHand = new Set<string | undefined>();
  const arriving = new Map<string, number | undefined>();
  const complete = new Map<string | undefined, readonly string[]>();

  function setHasWork({ name }: Job, hasWork: boolean): void {
    if (hasWork === withWork.has(name)) return;
    withWork[hasWork ? 'add' : 'delete'](name);
    if (hasWork) wake();
  }

  async function checkMartsAndGroups(): Promise<number> {
    try {
      const marts = jobs.filter((job) => job.kind === 'mart' && isWatched(job));
      const statuses = marts.length > 0 ? await martStatus(db) : [];
      for (const job of marts)
        setHasWork(
          job,
          statuses.some(({ name, stale }) => name === job.name && stale),
        );
      for (const group of new Set(jobs.flatMap(({ waitFor }) => waitFor ?? [])))
        complete.set(group, await completeDates(db, warehouse, group));
      if (complete.size > 0) wake();
    } catch (error) {
      onError(error);
    }
    return warehouseCheckInterval;
  }

  function doneDates(
    { waitFor, schedule }: Job,
    { doneDates, lastDate }: JobState,
  ): readonly string[] | undefined {
    const dates = complete.get(waitFor);
    if (waitFor === undefined || schedule !== undefined) return undefined;
    if (doneDates || !dates) return doneDates;
    // A new job starts with the latest complete date. One that was run by hand starts after the date of that run.
    const begun = withoutFuture(warehouse, waitFor, dates, Date.now());
    return lastDate === undefined ? begun.slice(0, -1) : dates.filter((date) => date <= lastDate);
  }

  function dateFor(job: Job, state: JobState): string | undefined {
    const { waitFor, schedule } = job;
    if (waitFor === undefined) return undefined;
    const dates = complete.get(waitFor) ?? [];
    if (schedule === undefined) {
      const done = new Set(doneDates(job, state));
      return dates.find((date) => !done.has(date));
    }
    if (state.dueAt === undefined) return undefined;
    return latestDateSince(warehouse, waitFor, dates, earliestNeededDate(warehouse, waitFor, state.dueAt));
  }

  let warehouseLoop: Loop | undefined;
  const subscription = await onRunCommitted(
    db,
    ({ table, parameters }) => {
      if (parameters.job === undefined) loadedByHand.add(table);
      warehouseLoop?.wake();
    },
    { signal: stopping, onError },
  );
  await checkMartsAndGroups();
  warehouseLoop = repeat(checkMartsAndGroups, stopping);
  const folders = new Map<Job, Loop>();
  for (const job of jobs) {
    if (job.kind !== 'folder' || !isWatched(job)) continue;
    const onScan = ({ hasWork, arrivingSince }: FolderState): void => {
      if (arriving.get(job.name) !== arrivingSince) wake();
      arriving.set(job.name, arrivingSince);
      setHasWork(job, hasWork);
    };
    // Until the first scan, the folder may hold anything, so the jobs after this one wait.
    arriving.set(job.name, performance.now());
    folders.set(job, watchFolder(runner.folder(job), onScan, stopping));
  }

  return {
    dateFor,
    doneDates,
    hasWork(job, state) {
      if (isContinuous(job)) return true;
      if (job.waitFor !== undefined) return dateFor(job, state) !== undefined;
      const mayBeFixed =
        job.kind === 'folder' && state.lastStatus === 'failed' && loadedByHand.has(job.table.name);
      return mayBeFixed || withWork.has(job.name);
    },
    arrivingFor(job) {
      const since = arriving.get(job);
      return since === undefined ? undefined : performance.now() - since;
    },
    started(job) {
      withWork.delete(job.name);
      if (job.kind === 'folder') loadedByHand.delete(job.table.name);
    },
    finished(job) {
      withWork.delete(job.name);
      folders.get(job)?.wake();
      warehouseLoop.wake();
    },
    ended: Promise.all([warehouseLoop, ...folders.values()].map(({ ended }) => ended)).then(
      subscription.stop,
    ),
  };
}
