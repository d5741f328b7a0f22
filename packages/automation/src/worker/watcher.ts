import { onRunCommitted } from '@red/registry';
import { martStatus } from '@red/security-views';
import type { Job } from '../definition/warehouse.js';
import { describeFailure } from '../jobs/failures.js';
import { isProbed } from '../jobs/job-state.js';
import type { Runner } from '../runner/runner.js';
import { completeDates, earliestWanted, withoutFuture } from '../status/complete-dates.js';
import type { JobState } from '../storage/automation-store.js';
import { type Repetition, repeat } from './repeat.js';
import { type Finding, watchFolder } from './watch-folder.js';

/** A mart also goes stale when the day changes, which no run announces. */
const warehousePause = 60_000;

/** Finds work for the jobs that no schedule starts: files that have landed, stale marts and complete groups. */
export interface Lookout {
  hasWork(job: Job, state: JobState): boolean;
  /** The date that a job which waits for a group can run for now, if any. */
  dateFor(job: Job, state: JobState): string | undefined;
  /** For a job without a schedule that waits for a group, the dates that need no run. Unset until those are known. */
  doneDates(job: Job, state: JobState): readonly string[] | undefined;
  /** For how many milliseconds a folder has had files that are about to be loaded, if it has any. */
  arrivingFor(job: string): number | undefined;
  /** What was found so far is this run's to do. */
  started(job: Job): void;
  /** Looks again at what a job may have changed. */
  finished(job: Job): void;
  /** Resolves once `stopping` has fired and all is closed. */
  readonly ended: Promise<unknown>;
}

export async function openLookout(
  runner: Runner,
  jobs: readonly Job[],
  wake: () => void,
  stopping: AbortSignal,
): Promise<Lookout> {
  const { db, warehouse } = runner;
  const onError = (error: unknown): void => runner.emit({ type: 'error', error: describeFailure(error) });
  const wanted = new Set<string>();
  /** Tables that got a run from outside their jobs, as when a held file is loaded by hand. */
  const loadedByHand = new Set<string | undefined>();
  const arriving = new Map<string, number | undefined>();
  const complete = new Map<string | undefined, readonly string[]>();

  function found({ name }: Job, hasWork: boolean): void {
    if (hasWork === wanted.has(name)) return;
    wanted[hasWork ? 'add' : 'delete'](name);
    if (hasWork) wake();
  }

  async function lookAtWarehouse(): Promise<number> {
    try {
      const marts = jobs.filter((job) => job.kind === 'mart' && isProbed(job));
      const statuses = marts.length > 0 ? await martStatus(db) : [];
      for (const job of marts)
        found(
          job,
          statuses.some(({ name, stale }) => name === job.name && stale),
        );
      for (const group of new Set(jobs.flatMap(({ waitFor }) => waitFor ?? [])))
        complete.set(group, await completeDates(db, warehouse, group));
      if (complete.size > 0) wake();
    } catch (error) {
      onError(error);
    }
    return warehousePause;
  }

  function doneDates(
    { waitFor, schedule }: Job,
    { doneDates, lastDate }: JobState,
  ): readonly string[] | undefined {
    const dates = complete.get(waitFor);
    if (waitFor === undefined || schedule !== undefined) return undefined;
    if (doneDates || !dates) return doneDates;
    // At first it begins with the latest date that it finds, or after the one that it was run for.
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
    const earliest = earliestWanted(warehouse, waitFor, state.dueAt);
    return withoutFuture(warehouse, waitFor, dates, Date.now()).findLast((date) => date >= earliest);
  }

  let runs: Repetition | undefined;
  const subscription = await onRunCommitted(
    db,
    ({ table, parameters }) => {
      if (parameters.job === undefined) loadedByHand.add(table);
      runs?.wake();
    },
    { signal: stopping, onError },
  );
  await lookAtWarehouse();
  runs = repeat(lookAtWarehouse, stopping);
  const folders = new Map<Job, Repetition>();
  for (const job of jobs) {
    if (job.kind !== 'folder' || !isProbed(job)) continue;
    const onFinding = ({ hasWork, arrivingSince }: Finding): void => {
      if (arriving.get(job.name) !== arrivingSince) wake();
      arriving.set(job.name, arrivingSince);
      found(job, hasWork);
    };
    // Until the first look, anything may be there.
    arriving.set(job.name, performance.now());
    folders.set(job, watchFolder(runner, job, onFinding, stopping));
  }

  return {
    dateFor,
    doneDates,
    hasWork(job, state) {
      if (job.waitFor !== undefined) return dateFor(job, state) !== undefined;
      const mayBeMended =
        job.kind === 'folder' && state.lastStatus === 'failed' && loadedByHand.has(job.table.name);
      return mayBeMended || wanted.has(job.name);
    },
    arrivingFor(job) {
      const since = arriving.get(job);
      return since === undefined ? undefined : performance.now() - since;
    },
    started(job) {
      wanted.delete(job.name);
      if (job.kind === 'folder') loadedByHand.delete(job.table.name);
    },
    finished(job) {
      wanted.delete(job.name);
      folders.get(job)?.wake();
      runs.wake();
    },
    ended: Promise.all([runs, ...folders.values()].map(({ ended }) => ended)).then(subscription.stop),
  };
}
