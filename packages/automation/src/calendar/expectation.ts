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

/** A delivery for every working day. */
export interface Expectation {
  /** It is due this many working days after its date. 0 unless set. */
  readonly lagDays?: number | undefined;
  /** The time on that business day. Unset, its end. */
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
  // A business day ends on the next day of the calendar.
  return instantOn(calendar, by !== undefined && by >= calendar.rollover ? day : addDays(day, 1), time);
}

/** The date whose delivery comes on the last working day, as of an instant. It may not be due yet. */
export function currentDate(calendar: Calendar, { lagDays = 0 }: Expectation, at: Date | number): string {
  return addWorkingDays(calendar, lastWorkingDay(calendar, businessDay(calendar, at)), -lagDays);
}

/** The latest date whose delivery is due at an instant. */
export function dueDate(calendar: Calendar, expectation: Expectation, at: Date | number): string {
  const date = currentDate(calendar, expectation, at);
  return deadline(calendar, expectation, date) <= Number(at) ? date : addWorkingDays(calendar, date, -1);
}
