import type { Database } from '@red/core';
import type { LoadOptions } from '@red/historisation';
import { businessDay } from '../calendar/calendar.js';
import { calendarOf, isLoadJob, type Job, pathIn, type Warehouse } from '../definition/warehouse.js';
import type { JobContext } from '../definition/warehouse-definition.js';
import type { JobEvent, JobLoad, JobOutcome } from './job-outcome.js';

/** A held run of a job, which `runJobs` is to release. */
export interface JobRelease {
  /** Where its file is, if it has one. */
  readonly path: string | undefined;
  readonly options: Pick<LoadOptions, 'release' | 'allowChanges' | 'user'>;
}

/** How a job was started this time, by `runJobs` or by a worker. */
export interface Trigger {
  /** The date that the caller gave, or the one for which the job's `waitFor` group is complete. */
  readonly businessDate?: string | undefined;
  readonly dateWasGiven?: boolean;
  /** Also tries the files that were set aside. */
  readonly retry?: boolean | undefined;
  /** The job loads this delivery, and nothing else. */
  readonly release?: JobRelease | undefined;
  /** The watcher started the job. It then does not wait for incomplete files, and is not logged if it finds no work. */
  readonly watched?: boolean | undefined;
  /** Asks the job to end at the next convenient point, such as between two files. */
  readonly stopping: AbortSignal;
  /** Cancels the job at once. */
  readonly signal: AbortSignal;
}

/** What one attempt at a job works with. A job makes further attempts after a transient failure. */
export interface Attempt extends Trigger {
  readonly db: Database;
  readonly warehouse: Warehouse;
  emit(event: JobEvent): void;
  /** Adds a load to the job's outcome, with its error if it failed. */
  report(load: JobLoad, error?: unknown): void;
  /** Adds a run that is no load to the job's outcome. */
  committed(run: number): void;
}

export type AttemptResult = Pick<JobOutcome, 'status' | 'reason' | 'remedies'>;

export function contextOf(
  { db, warehouse, businessDate, signal }: Attempt,
  job: Job,
  now: number,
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
