import { RedError, type Source } from '@red/core';
import type { IncrementalSource } from '@red/core/internal';
import type { LoadOptions } from '@red/historisation';
import { findRuns, type RunInfo, type RunSearch } from '@red/registry';
import { businessDay } from '../calendar/calendar.js';
import { calendarOf, isLoadJob, type SourceJob } from '../definition/warehouse.js';
import { type Attempt, contextOf } from '../jobs/attempt.js';
import type { JobLoad } from '../jobs/job-outcome.js';
import { loadSource, momentAt } from './load-source.js';

const dayMilliseconds = 86_400_000;

/** Loads what a job's `source` function gives. */
export async function loadFromSource(attempt: Attempt, job: SourceJob): Promise<JobLoad> {
  const { runner, businessDate } = attempt;
  // Fetching may outlast the day for which it was asked.
  const now = Date.now();
  const day = businessDay(calendarOf(runner.warehouse, job.table), now);
  const context = contextOf(attempt, job, now);
  let readsDate = false;
  const source = await job.source({
    ...context,
    get businessDate() {
      readsDate = true;
      return context.businessDate;
    },
  });
  if (attempt.dateWasGiven && context.businessDate < day && isLive(source) && !readsDate)
    throw new RedError(
      'INVALID_OPTIONS',
      `The source of job "${job.name}" gives the rows of today, which would be recorded for ${businessDate}. Nothing was loaded. ` +
        "Run it without a date, or have its source function use the context's businessDate to read as of that date.",
    );

  const options: LoadOptions = {
    businessDate,
    today: momentAt(runner.warehouse, job, now),
    ifLoaded: 'skip',
  };
  if (!('cursorName' in source) || context.businessDate < day)
    return loadSource(attempt, job, source, options);
  return pollOrCompare(attempt, job, source, options, context.businessDate);
}

function isLive(source: Source): boolean {
  return typeof source === 'object' && source !== null && ('cursorName' in source || 'live' in source);
}

/** No cursor finds deleted rows or wrong stamps, so from time to time all of the source is compared. */
async function pollOrCompare(
  attempt: Attempt,
  job: SourceJob,
  source: IncrementalSource,
  options: LoadOptions,
  day: string,
): Promise<JobLoad> {
  const { db, warehouse } = attempt.runner;
  const { compareEvery, table } = job;
  const poll = (more?: LoadOptions): Promise<JobLoad> =>
    loadSource(attempt, job, source, { ...options, ...more });
  // Events without a date of their own would all happen once more.
  if (compareEvery === false || (table.events && !job.options.dateColumn)) return poll();

  const lastRun = async (search: RunSearch): Promise<RunInfo | undefined> =>
    (await findRuns(db, { ...search, table: table.name, status: ['done', 'held', 'reversed'], limit: 1 }))[0];
  const last = await lastRun({ parameters: { job: job.name, comparison: true } });
  const age = last ? Date.now() - Date.parse(last.startedAt) : Number.POSITIVE_INFINITY;
  const isNewDay = compareEvery === undefined && String(last?.parameters.day) < day;
  if (age < (compareEvery ?? dayMilliseconds) && !isNewDay) return poll();

  const parameters = { comparison: true, day };
  // A job's first load reads everything anyway.
  if (!last && !(await lastRun({ parameters: { job: job.name } }))) return poll({ parameters });
  const sharesFeed = warehouse.jobs.some(
    (other) =>
      other !== job && isLoadJob(other) && other.table.name === table.name && other.domain === job.domain,
  );
  const keepMissing = job.options.keepMissing ?? (sharesFeed || undefined);
  try {
    return await poll({ parameters, compareAll: true, keepMissing });
  } catch (error) {
    // A comparison that cannot be loaded must not keep the changes out.
    if (!attempt.signal.aborted) await poll().then(attempt.report, () => {});
    throw error;
  }
}
