import { z } from 'zod';
import {
  addDays,
  addWorkingDays,
  businessDay,
  type Calendar,
  instantOn,
  lastWorkingDay,
  timeOfDay,
} from './calendar.js';

/** When the deliveries of a source are due. One is expected for every working day. */
export interface Expectation {
  /** A delivery is due this many working days after its business date. 0 unless set. */
  readonly lagDays?: number | undefined;
  /** The time of day at which it is due, such as `'08:00'`. Unset, the end of the business day. */
  readonly by?: string | undefined;
  /** The first date that is expected. Unset, that of the first delivery, and at most a year back. */
  readonly since?: string | undefined;
}

export const expectationSchema = z.strictObject({
  lagDays: z.int().min(0).max(366).optional(),
  by: timeOfDay.optional(),
  since: z.iso.date().optional(),
});

function deadline(calendar: Calendar, { lagDays = 0, by }: Expectation, date: string): number {
  const day = addWorkingDays(calendar, date, lagDays);
  const time = by ?? calendar.rollover;
  // A time before the rollover, and the end of the business day, fall on the next calendar date.
  return instantOn(calendar, by !== undefined && by >= calendar.rollover ? day : addDays(day, 1), time);
}

/** The business date whose delivery is expected on the latest working day as of `at`. It may not be due yet. */
export function currentDate(calendar: Calendar, { lagDays = 0 }: Expectation, at: Date | number): string {
  return addWorkingDays(calendar, lastWorkingDay(calendar, businessDay(calendar, at)), -lagDays);
}

/** The latest business date whose delivery is due at the instant `at`. */
export function dueDate(calendar: Calendar, expectation: Expectation, at: Date | number): string {
  const date = currentDate(calendar, expectation, at);
  return deadline(calendar, expectation, date) <= Number(at) ? date : addWorkingDays(calendar, date, -1);
}
