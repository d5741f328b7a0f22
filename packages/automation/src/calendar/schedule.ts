import { Cron } from 'croner';
import { z } from 'zod';

/** Milliseconds, or text such as `'500ms'`, `'30s'`, `'5m'`, `'2h'` or `'1d'`. */
export type Duration = number | string;

const units: Record<string, number> = { ms: 1, s: 1000, m: 60_000, h: 3_600_000, d: 86_400_000 };

function intervalOf(text: string): number | undefined {
  const [, count, unit] = /^(\d{1,6})(ms|s|m|h|d)$/.exec(text) ?? [];
  return unit ? Number(count) * (units[unit] as number) : undefined;
}

export function durationUpTo(days: number): z.ZodType<number> {
  return z.preprocess(
    (given) => (typeof given === 'string' ? (intervalOf(given) ?? given) : given),
    z
      .int("expected milliseconds, or a duration such as '30s'")
      .min(0)
      .max(days * 86_400_000),
  );
}

export const durationSchema = durationUpTo(1);

function isSchedule(text: string): boolean {
  try {
    // Croner would accept a timestamp, as a schedule that runs only once.
    return !text.includes(':') && nextDueTime(text, 'UTC', Date.now()) !== undefined;
  } catch {
    return false;
  }
}

export const scheduleSchema = z
  .string()
  .refine(
    isSchedule,
    "expected an interval such as '5m', or a cron pattern that comes round, such as '0 2 * * *'",
  );

/** Intervals count from 1970, so that jobs with the same interval fall due together and run in dependency order. */
export function nextDueTime(schedule: string, timezone: string, after: number): number | undefined {
  const interval = intervalOf(schedule);
  if (interval === undefined) return new Cron(schedule, { timezone }).nextRun(new Date(after))?.getTime();
  return interval > 0 ? (Math.floor(after / interval) + 1) * interval : undefined;
}

/** A new job with an interval is due at once. One with a cron pattern waits for its first match. */
export function firstDueTime(schedule: string, timeZone: string, now: number): number | undefined {
  return intervalOf(schedule) === undefined ? nextDueTime(schedule, timeZone, now) : now;
}
