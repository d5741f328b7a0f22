import { setTimeout } from 'node:timers/promises';
import type { Database } from '@red/core';
import { checkInput } from '@red/core/internal';
import pLimit from 'p-limit';
import { z } from 'zod';
import { type JobNode, selectJobs } from '../definition/job-graph.js';
import { checkWarehouse, type Job, type Warehouse } from '../definition/warehouse.js';
import { describeFailure } from '../jobs/failures.js';
import { type JobOutcome, type JobStatus, outcomeWithoutWork } from '../jobs/job-outcome.js';
import { isDue } from '../jobs/job-state.js';
import { completeDates, earliestWanted, withoutFuture } from '../status/complete-dates.js';
import type { Claim, JobState } from '../storage/automation-store.js';
import { executeJob } from './execute-job.js';
import { tidyBoard, withBoard } from './locked-jobs.js';
import { openRunner, type Runner, type RunnerOptions, runnerShape } from './runner.js';

export interface RunOptions extends RunnerOptions {
  /** For jobs, and for deliveries that have no date of their own. Unset, today by the calendar. */
  readonly businessDate?: string | undefined;
  /** Also tries the files that were set aside. */
  readonly retry?: boolean | undefined;
}

export interface RunReport {
  /** Every job is done or idle. */
  readonly ok: boolean;
  /** Each after those that it depends on. */
  readonly jobs: readonly JobOutcome[];
}

const optionsSchema = z.strictObject({
  ...runnerShape,
  businessDate: z.iso.date().optional(),
  retry: z.boolean().optional(),
});
const claimPause = 200;
const letsDependantsRun: readonly JobStatus[] = ['done', 'idle', 'partial'];

/** Runs each job once, in dependency order and side by side where they can. A failure stops only its dependants. */
export async function runJobs(
  db: Database,
  warehouse: Warehouse,
  options: RunOptions = {},
): Promise<RunReport> {
  checkWarehouse(warehouse);
  const given = checkInput(optionsSchema, options, 'The options of runJobs');
  const runner = await openRunner(db, warehouse, given);
  const limit = pLimit(given.concurrency);
  const outcomes = new Map<string, Promise<JobOutcome | undefined>>();

  async function inOrder({ job, ancestors }: JobNode): Promise<JobOutcome | undefined> {
    const before = await Promise.all([...ancestors].map((name) => outcomes.get(name)));
    const stopper = before.find((each) => each && !letsDependantsRun.includes(each.status));
    if (!stopper || given.signal?.aborted) return limit(() => runOnce(runner, job, given));
    return notRun(
      runner,
      job,
      'blocked',
      `It comes after "${stopper.job}", whose status is ${stopper.status}.`,
    );
  }

  const selected = selectJobs(runner.graph, given.jobs);
  for (const node of selected) {
    const isLast = node.job.kind === 'housekeeping' && node === selected.at(-1);
    outcomes.set(
      node.job.name,
      isLast ? Promise.all(outcomes.values()).then(() => inOrder(node)) : inOrder(node),
    );
  }
  const jobs = (await Promise.all(outcomes.values())).filter((outcome) => outcome !== undefined);
  return { ok: jobs.every(({ status }) => status === 'done' || status === 'idle'), jobs };
}

function notRun(
  runner: Runner,
  job: Job,
  status: JobStatus,
  reason: string,
  more?: Partial<JobOutcome>,
): JobOutcome {
  const outcome = { ...outcomeWithoutWork(job.name, status, reason, Date.now()), ...more };
  runner.emit({ type: 'ended', job: job.name, outcome });
  return outcome;
}

/** Gives nothing for housekeeping that is neither due nor asked for. */
async function runOnce(runner: Runner, job: Job, options: RunOptions): Promise<JobOutcome | undefined> {
  const { signal = new AbortController().signal, retry } = options;
  const onlyIfDue = job.kind === 'housekeeping' && !options.jobs;
  let { businessDate } = options;
  try {
    if (job.waitFor !== undefined && !signal.aborted) {
      const wanted = businessDate ?? earliestWanted(runner.warehouse, job.waitFor, Date.now());
      const complete = await completeDates(runner.db, runner.warehouse, job.waitFor);
      businessDate = options.businessDate
        ? complete.find((date) => date === wanted)
        : withoutFuture(runner.warehouse, job.waitFor, complete, Date.now()).findLast(
            (date) => date >= wanted,
          );
      if (!businessDate)
        return notRun(runner, job, 'waiting', `Group "${job.waitFor}" is not complete for ${wanted}.`);
    }

    while (!signal.aborted) {
      const claim = await withBoard(runner, async (board): Promise<Claim | 'busy' | 'not due'> => {
        await tidyBoard(runner, board);
        const state = board.states.get(job.name) as JobState;
        if (onlyIfDue && !isDue(state, board.now)) return 'not due';
        return state.claim ? 'busy' : board.claim(job, options.businessDate !== undefined && !onlyIfDue);
      });
      if (claim === 'not due') return undefined;
      if (claim !== 'busy')
        return await executeJob(runner, job, claim, {
          businessDate,
          dateWasGiven: options.businessDate !== undefined,
          retry,
          signal,
          stopping: signal,
        });
      await setTimeout(claimPause);
    }
    return onlyIfDue ? undefined : notRun(runner, job, 'cancelled', 'It was cancelled before it started.');
  } catch (thrown) {
    const error = describeFailure(thrown);
    return notRun(runner, job, 'failed', error.message, { error });
  }
}
