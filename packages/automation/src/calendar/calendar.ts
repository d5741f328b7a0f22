import { checkInput, dayInZone, instantOfWallClock, isTimeZone } from '@red/core/internal';
import { z } from 'zod';

const weekdays = ['sun', 'mon', 'tue', 'wed', 'thu', 'fri', 'sat'] as const;
/** A day of the week, as `workingDays` names it. */
export type Weekday = (typeof weekdays)[number];

/** The settings of a business calendar. */
export interface CalendarDefinition {
  /** `'UTC'` unless set. Cron schedules run in it too. */
  readonly timeZone?: string | undefined;
  /** Monday to Friday unless set. */
  readonly workingDays?: readonly Weekday[] | undefined;
  /** ISO dates. */
  readonly holidays?: readonly string[] | undefined;
  /** The time at which a business day begins, such as `'06:00'`. Until then it is still the day before. */
  readonly rollover?: string | undefined;
}

/** A checked business calendar, with its defaults filled in. */
export interface Calendar {
  readonly timeZone: string;
  readonly workingDays: readonly Weekday[];
  readonly holidays: readonly string[];
  readonly rollover: string;
}

export const timeOfDay = z.string().regex(/^(?:[01]\d|2[0-3]):[0-5]\d$/, "write a time such as '06:00'");

export const calendarSchema = z.strictObject({
  timeZone: z.string().refine(isTimeZone, "name a time zone such as 'Europe/Vienna'").default('UTC'),
  workingDays: z.array(z.enum(weekdays)).min(1).default(['mon', 'tue', 'wed', 'thu', 'fri']),
  holidays: z.array(z.iso.date()).max(10_000).default([]),
  rollover: timeOfDay.default('00:00'),
});

/** Checks a calendar, and fills in its defaults. */
export function defineCalendar(definition: CalendarDefinition = {}): Calendar {
  return checkInput(calendarSchema, definition, 'The calendar', 'INVALID_DEFINITION');
}

/** The calendar of a warehouse that defines none: every day is a working day. */
export function everyDay(timeZone: string = 'UTC'): Calendar {
  return { timeZone, workingDays: weekdays, holidays: [], rollover: '00:00' };
}

export function addDays(date: string, days: number): string {
  return new Date(Date.parse(date) + days * 86_400_000).toISOString().slice(0, 10);
}

/** Whether an ISO date is one of the calendar's working days, and no holiday. */
export function isWorkingDay({ workingDays, holidays }: Calendar, date: string): boolean {
  return workingDays.includes(weekdays[new Date(date).getUTCDay()] as Weekday) && !holidays.includes(date);
}

/** The ISO date that lies `days` working days after `date`, or before it if `days` is negative. */
export function addWorkingDays(calendar: Calendar, date: string, days: number): string {
  let day = date;
  for (let left = Math.abs(days); left > 0; ) {
    day = addDays(day, Math.sign(days));
    if (isWorkingDay(calendar, day)) left--;
  }
  return day;
}

/** The date itself if it is a working day, else the last one before it. */
export function lastWorkingDay(calendar: Calendar, date: string): string {
  return addWorkingDays(calendar, addDays(date, 1), -1);
}

/** The first instant at which the clocks show this time or a later one. Daylight saving may skip or repeat a time. */
export function instantOn({ timeZone }: Calendar, date: string, time: string): number {
  for (let wallClock = Date.parse(`${date}T${time}Z`); ; wallClock += 60_000) {
    const instant = instantOfWallClock(wallClock, timeZone);
    if (instant !== undefined) return instant;
  }
}

/** The business day that an instant belongs to, as an ISO date. It need not be a working day. */
export function businessDay(calendar: Calendar, at: Date | number): string {
  const instant = Number(at);
  // Start a day ahead: clocks that are set back across midnight show the old date again after the new day has begun.
  let day = addDays(dayInZone(instant, calendar.timeZone), 1);
  while (instantOn(calendar, day, calendar.rollover) > instant) day = addDays(day, -1);
  return day;
}
