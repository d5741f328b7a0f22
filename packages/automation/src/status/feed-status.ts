import type { Remedy } from '@red/core';
import { addDays, businessDay, type Calendar, isWorkingDay } from '../calendar/calendar.js';
import { dueDate, type Expectation } from '../calendar/expectation.js';
import { daysBetween, exceededPause, usualRhythm } from './usual-rhythm.js';

/** From best to worst. */
const states = ['up to date', 'files waiting', 'missing dates', 'late', 'held', 'failed'] as const;
/** The state of a table or a group. A group has the worst state of its members. */
export type State = (typeof states)[number];

export interface FeedProblem extends Pick<FeedStatus, 'remedies' | 'job'> {
  readonly state: 'held' | 'failed';
  readonly reason: string;
}

/** The input of `feedStatus`: what is known about one table in one domain. */
export interface FeedFacts {
  /** The business days that have a delivery which has not been reversed. Future days do not count. */
  readonly dates: Iterable<string>;
  /** Unset, deliveries are expected about as often as they have come so far. With `false` none is needed. */
  readonly expect?: Expectation | false | undefined;
  /** The day on which the last date was loaded. Without `expect`, a feed that runs days behind is then not late for that. */
  readonly lastArrival?: string | undefined;
  /** The instants of its recent loads, in milliseconds. Without `expect`, a feed that has many each day is judged in hours. */
  readonly arrivals?: readonly number[] | undefined;
  /** How many files have arrived that no job is about to load. */
  readonly waitingFiles?: number | undefined;
  /** A held or failed load that has not been put right. */
  readonly trouble?: FeedProblem | undefined;
}

/** Whether one table, in one domain, has the deliveries that are due. */
export interface FeedStatus {
  readonly state: State;
  readonly lastDate?: string | undefined;
  /** The latest date that is due. */
  readonly dueDate?: string | undefined;
  /** Working days that are due and have no delivery, in ascending order. */
  readonly missingDates: readonly string[];
  readonly reason?: string | undefined;
  /** What the reason advises, if anything. */
  readonly remedies?: readonly Remedy[] | undefined;
  /** If the state is `held` or `failed`: the job that tried the load, unless it was tried by hand. */
  readonly job?: string | undefined;
}

const maxLookBackDays = 366;

/** Works out the status of a table in one domain at an instant. It reads no database. */
export function feedStatus(
  calendar: Calendar,
  { dates, expect, trouble, lastArrival = '', arrivals = [], waitingFiles = 0 }: FeedFacts,
  at: Date | number,
): FeedStatus {
  const today = businessDay(calendar, at);
  const all = [...dates];
  // Future dates are ignored: as the last delivery, one would hide that earlier dates are overdue.
  const delivered = new Set(all.filter((date) => date <= today));
  const sorted = [...delivered].sort();
  const lastDate = sorted.at(-1);
  const due = expect ? dueDate(calendar, expect, at) : undefined;

  const missingDates: string[] = [];
  if (expect && due) {
    const since = expect.since ?? ([sorted[0] ?? due, addDays(due, -maxLookBackDays)].sort()[1] as string);
    for (let date = since; date <= due; date = addDays(date, 1))
      if (isWorkingDay(calendar, date) && !delivered.has(date)) missingDates.push(date);
  }

  const facts = { lastDate, dueDate: due, missingDates };
  const newest = missingDates.at(-1);
  if (trouble) return { ...facts, ...trouble };
  if (lastDate === undefined && expect === undefined) {
    const reason = all.length > 0 ? 'Only future dates are loaded.' : 'Nothing is loaded yet.';
    return { ...facts, state: 'late', reason };
  }
  const silence = expect === undefined && (quietDays(sorted, lastArrival, today) ?? quietHours(arrivals, at));
  if (silence)
    return { ...facts, state: 'late', reason: `It has gone quiet: it usually has a delivery ${silence}.` };
  if (newest === undefined && waitingFiles > 0) {
    const files = waitingFiles === 1 ? 'A file has' : `${waitingFiles} files have`;
    return { ...facts, state: 'files waiting', reason: `${files} arrived that no job has loaded yet.` };
  }
  if (newest === undefined) return { ...facts, state: 'up to date' };
  if (newest > (lastDate ?? ''))
    return { ...facts, state: 'late', reason: `The delivery for ${newest} is overdue.` };
  const more = missingDates.length > 1 ? `, the latest of ${missingDates.length} such dates` : '';
  return { ...facts, state: 'missing dates', reason: `There is no delivery for ${newest}${more}.` };
}

function quietDays(dates: readonly string[], lastArrival: string, today: string): string | undefined {
  const [rhythm, lastDate = ''] = [usualRhythm(dates), dates.at(-1)];
  if (!rhythm || daysBetween(lastArrival > lastDate ? lastArrival : lastDate, today) <= rhythm.maxSilence)
    return undefined;
  return `${rhythm.gap === 1 ? 'every day' : `at least every ${rhythm.gap} days`}, and has none after ${lastDate}`;
}

function quietHours(arrivals: readonly number[], at: Date | number): string | undefined {
  const pause = exceededPause(arrivals, Number(at));
  if (pause === undefined) return undefined;
  const last = arrivals.reduce((latest, each) => (each <= Number(at) ? Math.max(latest, each) : latest), 0);
  return `${pause === 1 ? 'every hour' : `at least every ${pause} hours`}, and has none after ${new Date(last).toISOString()}`;
}

export function worstState(given: readonly State[]): State {
  return states.findLast((state) => given.includes(state)) ?? 'up to date';
}
