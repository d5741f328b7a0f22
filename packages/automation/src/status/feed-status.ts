import { addDays, businessDay, type Calendar, isWorkingDay } from '../calendar/calendar.js';
import { dueDate, type Expectation } from '../calendar/expectation.js';

/** From best to worst. */
const states = ['up to date', 'missing dates', 'late', 'held', 'failed'] as const;
export type State = (typeof states)[number];

export interface Trouble {
  readonly state: 'held' | 'failed';
  readonly reason: string;
}

/** What is known of one table in one domain. */
export interface FeedFacts {
  /** The business days for which a delivery stands. Those in the future do not count. */
  readonly dates: Iterable<string>;
  /** Unset, one delivery at any time will do. With `false` none is needed. */
  readonly expect?: Expectation | false | undefined;
  /** Of attempts that nothing has made good. */
  readonly trouble?: Trouble | undefined;
}

export interface FeedStatus {
  readonly state: State;
  readonly lastDate?: string | undefined;
  /** The latest date that is due. */
  readonly dueDate?: string | undefined;
  /** Working days that are due and have no delivery, in rising order. */
  readonly missingDates: readonly string[];
  readonly reason?: string | undefined;
}

const longestLookBack = 366;

/** The status of a table in one domain at an instant, as a pure function. */
export function feedStatus(
  calendar: Calendar,
  { dates, expect, trouble }: FeedFacts,
  at: Date | number,
): FeedStatus {
  const today = businessDay(calendar, at);
  const all = [...dates];
  // A date that has not begun would hide every overdue one before it.
  const delivered = new Set(all.filter((date) => date <= today));
  const sorted = [...delivered].sort();
  const lastDate = sorted.at(-1);
  const due = expect ? dueDate(calendar, expect, at) : undefined;

  const missingDates: string[] = [];
  if (expect && due) {
    const since = expect.since ?? ([sorted[0] ?? due, addDays(due, -longestLookBack)].sort()[1] as string);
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
  if (newest === undefined) return { ...facts, state: 'up to date' };
  if (newest > (lastDate ?? ''))
    return { ...facts, state: 'late', reason: `The delivery for ${newest} is overdue.` };
  const more = missingDates.length > 1 ? `, the latest of ${missingDates.length} such dates` : '';
  return { ...facts, state: 'missing dates', reason: `There is no delivery for ${newest}${more}.` };
}

export function worstState(given: readonly State[]): State {
  return states.findLast((state) => given.includes(state)) ?? 'up to date';
}
