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
