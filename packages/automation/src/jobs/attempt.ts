import { businessDay } from '../calendar/calendar.js';
import { calendarOf, isLoadJob, type Job, pathIn } from '../definition/warehouse.js';
import type { JobContext } from '../definition/warehouse-definition.js';
import type { Runner } from '../runner/runner.js';
import type { JobLoad, JobStatus } from './job-outcome.js';

/** How a job is to run this time. */
export interface Occasion {
  /** Given by the caller, or the date for which the awaited group is complete. */
  readonly businessDate?: string | undefined;
  /** Whether it is the caller's. */
  readonly dateWasGiven?: boolean;
  /** Also tries the files that were set aside. */
  readonly retry?: boolean | undefined;
  /** Something has been looking for work, so there is no need to wait for files, nor to log finding none. */
  readonly probed?: boolean | undefined;
  /** Asks the job to end at the next convenient point. */
  readonly stopping: AbortSignal;
  /** Cancels it. */
  readonly signal: AbortSignal;
}

/** What the work of a job gets. */
export interface Attempt extends Occasion {
  readonly runner: Runner;
  /** Enters a load in the outcome, with the error that ended it, if any. */
  report(load: JobLoad, error?: unknown): void;
  committed(run: number): void;
}

export interface Verdict {
  readonly status: JobStatus;
  readonly reason?: string | undefined;
}

export function contextOf(
  { runner: { db, warehouse }, businessDate, signal }: Attempt,
  job: Job,
  now: number = Date.now(),
): JobContext {
  const calendar = calendarOf(warehouse, isLoadJob(job) ? job.table : undefined);
  return {
    db,
    job: job.name,
    businessDate: businessDate ?? businessDay(calendar, now),
    signal,
    path: (relative) => pathIn(warehouse, relative),
  };
}
