import { RedError, type Source } from '@red/core';
import type { IncrementalSource } from '@red/core/internal';
import type { LoadOptions } from '@red/historisation';
import { findRuns, type RunInfo, type RunSearch } from '@red/registry';
import { businessDay } from '../calendar/calendar.js';
import { calendarOf, type SourceJob, sourcesOf } from '../definition/warehouse.js';
import type { JobContext } from '../definition/warehouse-definition.js';
import { type Attempt, contextOf } from '../jobs/attempt.js';
import type { JobLoad } from '../jobs/job-outcome.js';
import { loadSource, momentAt } from './load-source.js';

const dayMilliseconds = 86_400_000;

/** Loads what a job's `source` function returns. */
export async function loadSourceJob(attempt: Attempt, job: SourceJob): Promise<JobLoad> {
  const { warehouse, businessDate } = attempt;
  // The date is fixed here, because fetching may go on past the end of the day.
  const now = Date.now();
  const day = businessDay(calendarOf(warehouse, job.table), now);
  const context = contextOf(attempt, job, now);
  const { tracked, readsDate } = trackDateReads(context);
  const source = await job.source(tracked);
  // A live source gives today's rows, unless its function has used the date to ask for others.
  if (attempt.dateWasGiven && context.businessDate < day && isLive(source) && !readsDate())
    throw new RedError(
      'INVALID_OPTIONS',
      `The source of job "${job.name}" gives the rows of today, which would be recorded for ${businessDate}. Nothing was loaded. ` +
        "Run it without a date, or have its source function use the context's businessDate to read as of that date. " +
        'It must take businessDate by name, not from a copy of the context.',
    );

  const options: LoadOptions = { businessDate, today: momentAt(warehouse, job, now), ifLoaded: 'skip' };
  if (attempt.release || !('cursorName' in source) || context.businessDate < day)
    return loadSource(attempt, job, source, options);
  return pollOrCompare(attempt, job, source, options, context.businessDate);
}

/**
 * Tracks whether a function reads the context's `businessDate` by name. `{ ...context }` also reads it, without using
 * it. Such a copy is recognised because it asks for the property's descriptor just before it reads the value.
 */
function trackDateReads(context: JobContext): { tracked: JobContext; readsDate(): boolean } {
  let [isRead, isCopying] = [false, false];
  const tracked = new Proxy(context, {
    getOwnPropertyDescriptor(target, name) {
      isCopying = name === 'businessDate';
      return Reflect.getOwnPropertyDescriptor(target, name);
    },
    get(target, name) {
      isRead ||= name === 'businessDate' && !isCopying;
      isCopying = false;
      return Reflect.get(target, name);
    },
  });
  return { tracked, readsDate: () => isRead };
}

function isLive(source: Source): boolean {
  return typeof source === 'object' && source !== null && ('cursorName' in source || 'live' in source);
}

/** Reads the changes since the cursor. That misses deletions and wrong timestamps, so at times it compares all rows. */
async function pollOrCompare(
  attempt: Attempt,
  job: SourceJob,
  source: IncrementalSource,
  options: LoadOptions,
  day: string,
): Promise<JobLoad> {
  const { db, warehouse } = attempt;
  const { compareEvery, table } = job;
  const poll = (more?: LoadOptions): Promise<JobLoad> =>
    loadSource(attempt, job, source, { ...options, ...more });
  // A full comparison would record events that have no date of their own a second time.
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
  const sharesFeed = sourcesOf(warehouse, { table: table.name, domain: job.domain }).length > 1;
  const keepMissing = job.options.keepMissing ?? (sharesFeed || undefined);
  try {
    return await poll({ parameters, compareAll: true, keepMissing });
  } catch (error) {
    // If the comparison fails or is held, the changes since the cursor are still loaded.
    if (!attempt.signal.aborted) await poll().then(attempt.report, () => {});
    throw error;
  }
}
