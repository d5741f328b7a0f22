/** With fewer dates than this, a table may just have been filled by hand. */
const minDates = 4;
const maxGaps = 30;
/** Among this many gaps, a longest one that stands alone was an outage. */
const minGapsToIgnoreOne = 15;
/** Until its dates span two weeks, a feed may still turn out to pause at weekends, so it gets a long one. */
const youngFeed = { days: 14, silence: 4 };

/** How often a feed delivers, by its own past. */
export interface Rhythm {
  /** The longest usual number of days from one delivery to the next. */
  readonly gap: number;
  /** After more days than this without a delivery, it has gone quiet. */
  readonly maxSilence: number;
}

export function daysBetween(from: string, to: string): number {
  return (Date.parse(to) - Date.parse(from)) / 86_400_000;
}

/** `dates` are distinct and ascending. It gives nothing if they are too few to tell. */
export function usualRhythm(dates: readonly string[]): Rhythm | undefined {
  if (dates.length < minDates) return undefined;
  const recent = dates.slice(-maxGaps - 1);
  const gaps = recent.slice(1).map((date, index) => daysBetween(recent[index] as string, date));
  const gap = gaps.toSorted((left, right) => right - left)[
    gaps.length >= minGapsToIgnoreOne ? 1 : 0
  ] as number;
  const isYoung = daysBetween(recent[0] as string, recent.at(-1) as string) < youngFeed.days;
  return { gap, maxSilence: Math.max(Math.ceil(gap * 1.5), isYoung ? youngFeed.silence : 0) };
}

const hour = 3_600_000;
/** How far back the times of a feed's loads count. */
export const arrivalDays = 35;
/** A feed with longer pauses than this is judged in days. */
const maxHourlyGap = 18;

/**
 * For a feed that delivers around the clock: its longest usual pause in hours, if it is now silent for half as long
 * again, and an hour more for a change of the clocks. `arrivals` are instants.
 */
export function exceededPause(arrivals: readonly number[], at: number): number | undefined {
  const past = arrivals.filter((each) => each <= at).sort((left, right) => left - right);
  const [first = at, last = at] = [past[0], past.at(-1)];
  if (last - first < youngFeed.days * 24 * hour) return undefined;
  const hours = past.map((each) => Math.floor(each / hour));
  const gaps = hours.slice(1).map((each, index) => each - (hours[index] as number));
  // Any two weeks have two weekends, so the longest gap may be ignored as an outage.
  const gap = Math.max(1, gaps.sort((left, right) => right - left)[1] ?? Number.POSITIVE_INFINITY);
  return gap <= maxHourlyGap && at - last > (Math.ceil(gap * 1.5) + 1) * hour ? gap : undefined;
}
