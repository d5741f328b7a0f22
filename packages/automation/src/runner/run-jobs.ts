import { setTimeout } from 'node:timers/promises';
import type { Database } from '@red/core';
import { checkInput, invalidOptions } from '@red/core/internal';
import pLimit from 'p-limit';
import { z } from 'zod';
import { type JobNode, selectJobs } from '../definition/job-graph.js';
import type { Job, Warehouse } from '../definition/warehouse.js';
import type { JobRelease } from '../jobs/attempt.js';
import { describeFailure } from '../jobs/failures.js';
import { type Failure, type JobOutcome, type JobStatus, outcomeWithoutWork } from '../jobs/job-outcome.js';
import { isContinuous, isDue, type JobState } from '../jobs/job-state.js';
import type { Lease } from '../jobs/lease.js';
import { completeDates, earliestNeededDate, latestDateSince } from '../status/complete-dates.js';
import { executeJob } from './execute-job.js';
import { prepareToLease, withLockedJobs } from './locked-jobs.js';
import { planRelease } from './plan-release.js';
import { openRunner, type Runner, type RunnerOptions, runnerShape } from './runner.js';

/** The options of `runJobs`. */
export interface RunOptions extends RunnerOptions {
  /** The date for your own jobs, and for deliveries that have none of their own. Unset, today by the calendar. */
  readonly businessDate?: string | undefined;
  /** Also tries the files that were set aside. */
  readonly retry?: boolean | undefined;
  /** The id of a held run. Only its job runs, and loads that delivery unless it has changed. */
  readonly release?: number | undefined;
  /** Lets `release` load a source that is no file as it is now, unless it ends or rejects over a tenth more. */
  readonly allowChanges?: boolean | undefined;
  /** Who releases it, for the run log. */
  readonly user?: string | undefined;
}

/** The result of `runJobs`. */
export interface RunReport {
  /** Every job is done or idle. */
  readonly ok: boolean;
  /** In dependency order. */
  readonly jobs: readonly JobOutcome[];
}

const optionsSchema = z.strictObject({
  ...runnerShape,
  businessDate: z.iso.date().optional(),
  retry: z.boolean().optional(),
  release: z.int32().positive().optional(),
  allowChanges: z.boolean().optional(),
  user: z.string().optional(),
});
const leasePollInterval = 200;
const letsDependantsRun: readonly JobStatus[] = ['done', 'idle', 'partial'];

/** Runs each job once, in dependency order and in parallel where possible. A failure stops only the jobs after it. */
export async function runJobs(
  db: Database,
  warehouse: Warehouse,
  options: RunOptions = {},
): Promise<RunReport> {
  const given = checkInput(optionsSchema, options, 'The options of runJobs');
  const runner = await openRunner(db, warehouse, given);
  if (given.release !== undefined) return releaseHeldRun(runner, given.release, given);
  if (given.allowChanges || given.user !== undefined)
    throw invalidOptions('allowChanges and user are options of a release');
  const limit = pLimit(given.concurrency);
  const outcomes = new Map<string, Promise<JobOutcome | undefined>>();

  async function inOrder({ job, ancestors }: JobNode): Promise<JobOutcome | undefined> {
    const before = await Promise.all([...ancestors].map((name) => outcomes.get(name)));
    const blocker = before.find((each) => each && !letsDependantsRun.includes(each.status));
    if (!blocker || given.signal?.aborted) return limit(() => runOnce(runner, job, given));
    const reason = `It comes after "${blocker.job}", whose status is ${blocker.status}.`;
    return notRun(runner, job, 'blocked', reason);
  }

  const selected = selectJobs(runner.graph, given.jobs);
  for (const node of selected) {
    const isLast = node.job.kind === 'housekeeping' && node === selected.at(-1);
    const others = isLast ? Promise.all(outcomes.values()) : undefined;
    outcomes.set(node.job.name, others?.then(() => inOrder(node)) ?? inOrder(node));
  }
  const jobs = (await Promise.all(outcomes.values())).filter((outcome) => outcome !== undefined);
  return reportOf(runner, jobs);
}

async function reportOf({ alerts }: Runner, jobs: readonly JobOutcome[]): Promise<RunReport> {
  await alerts.sent();
  return { ok: jobs.every(({ status }) => status === 'done' || status === 'idle'), jobs };
}

/** The job ends as after any load, so the jobs after it are no longer blocked, and a worker runs them. */
async function releaseHeldRun(runner: Runner, run: number, options: RunOptions): Promise<RunReport> {
  const { job, release, businessDate } = await planRelease(runner, run, options);
  return reportOf(runner, [
    (await runOnce(runner, job, { ...options, businessDate }, release)) as JobOutcome,
  ]);
}

function notRun(runner: Runner, job: Job, status: JobStatus, reason: string, error?: Failure): JobOutcome {
  const outcome = {
    ...outcomeWithoutWork(job.name, status, reason, Date.now()),
    ...(error && { remedies: error.remedies, error }),
  };
  runner.emit({ type: 'ended', job: job.name, outcome });
  return outcome;
}

/** Waits until no worker has the job, and runs it. Returns nothing for housekeeping that is neither due nor named. */
async function runOnce(
  runner: Runner,
  job: Job,
  options: RunOptions,
  release?: JobRelease,
): Promise<JobOutcome | undefined> {
  const { signal = new AbortController().signal, retry } = options;
  const onlyIfDue = job.kind === 'housekeeping' && !options.jobs;
  const dateWasGiven = options.businessDate !== undefined && !release;
  let { businessDate } = options;
  try {
    if (job.waitFor !== undefined && !release && !signal.aborted) {
      const wanted = businessDate ?? earliestNeededDate(runner.warehouse, job.waitFor, Date.now());
      const complete = await completeDates(runner.db, runner.warehouse, job.waitFor);
      businessDate = dateWasGiven
        ? complete.find((date) => date === wanted)
        : latestDateSince(runner.warehouse, job.waitFor, complete, wanted);
      if (!businessDate)
        return notRun(runner, job, 'waiting', `Group "${job.waitFor}" is not complete for ${wanted}.`);
    }

    while (!signal.aborted) {
      const lease = await withLockedJobs(runner, async (jobs): Promise<Lease | 'busy' | 'not due'> => {
        await prepareToLease(runner, jobs);
        const state = jobs.states.get(job.name) as JobState;
        if (onlyIfDue && !isDue(state, jobs.now)) return 'not due';
        return state.lease
          ? 'busy'
          : jobs.takeLease(job, (dateWasGiven || release !== undefined) && !onlyIfDue);
      });
      if (lease === 'not due') return undefined;
      if (lease === 'busy' && isContinuous(job))
        return notRun(runner, job, 'idle', 'Another process runs it.');
      const trigger = { businessDate, dateWasGiven, retry, release, signal, stopping: signal };
      if (lease !== 'busy') return await executeJob(runner, job, lease, trigger);
      await setTimeout(leasePollInterval);
    }
    return onlyIfDue ? undefined : notRun(runner, job, 'cancelled', 'It was cancelled before it started.');
  } catch (thrown) {
    const error = describeFailure(thrown);
    return notRun(runner, job, 'failed', error.message, error);
  }
}
