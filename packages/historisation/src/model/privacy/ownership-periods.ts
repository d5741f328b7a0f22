import { compareText, dayInZone, millisecondsOfTimestamp } from '@red/core/internal';
import type { OwnershipPeriods } from '../records/privacy-records.js';
import type { Reading } from '../records/records.js';
import type { RowLayout } from '../table/row-layout.js';
import { earliest } from '../timeline/intervals.js';
import type { Interval } from '../timeline/timeline.js';

// A child row can pass from one person to another: a sale is Ann's in March and Bob's from April. These rules say who
// owned its key at a business time.

/** The business time at which a row starts, or one of the two special values below. */
export type RowTime = string;
/** For a record whose time cannot be read. It may belong to anyone who has ever owned the key. */
export const unknownTime: RowTime = 'unknown';
/** For what exists at all times, such as the key itself. It is the subject's only if nobody else owned the key. */
export const allTime: RowTime = 'all';

/** The time of a currently believed version that refers to another person than the subject. */
export interface OtherOwnerPeriod extends Interval {
  readonly domain: string;
}

/** Who owned a key. Erasure takes the rows of an `unsure` owner, and export leaves them out. */
type Owner = 'subject' | 'unsure' | 'other';

type Span = OwnershipPeriods['spans'][number];
const maxSpans = 8;

/** Adds a row that refers to the subject through `reference`. `start` is unset if only the row's link is left. */
export function extendPeriods(
  periods: OwnershipPeriods | undefined,
  reference: string,
  start?: { readonly domain: string; readonly from: string },
): OwnershipPeriods {
  const { references = [], spans = [] } = periods ?? {};
  const next = { ...periods, references: [...new Set([...references, reference])], spans };
  if (!start) return { ...next, undated: true };
  const { domain, from } = start;
  const own = spans.filter((span) => span.domain === domain);
  if (own.some(({ first, last }) => first <= from && from <= last)) return next;
  const added = [...own, { domain, first: from, last: from }].sort((a, b) => compareText(a.first, b.first));
  return { ...next, spans: [...spans.filter((span) => span.domain !== domain), ...joinNearest(added)] };
}

/** Limits the number of spans. Joining the two closest ones is least likely to cover another owner's time. */
function joinNearest(spans: readonly Span[]): readonly Span[] {
  if (spans.length <= maxSpans) return spans;
  const dayOf = (moment: string): number => Date.parse(moment.slice(0, 10));
  const gaps = spans.slice(1).map(({ first }, index) => dayOf(first) - dayOf((spans[index] as Span).last));
  const place = gaps.indexOf(Math.min(...gaps));
  return spans.toSpliced(place, 2, { ...(spans[place] as Span), last: (spans[place + 1] as Span).last });
}

/**
 * Who owned a key at a time. A key stays with one owner until a row refers to the next. Before its first row, it
 * belongs to its first owner.
 */
export function ownerAt(
  { spans, undated, shared }: OwnershipPeriods,
  others: readonly OtherOwnerPeriod[],
  when: RowTime,
): Owner {
  if (when === unknownTime || when === allTime) {
    if (others.length === 0) return shared ? 'unsure' : 'subject';
    return when === unknownTime ? 'unsure' : 'other';
  }
  const otherOwnerWithin = (first: string, last: string, domain?: string): boolean =>
    others.some(
      (other) => other.from <= last && other.to > first && (domain ?? other.domain) === other.domain,
    );

  // Undated rows were removed by retention or a purge, so they count as older than all stored rows.
  let verdict: Owner = undated && !otherOwnerWithin('', when) ? (shared ? 'unsure' : 'subject') : 'other';
  for (const { domain, first, last } of spans) {
    if (when < first) {
      if (otherOwnerWithin('', first, domain)) continue;
      if (!shared) return 'subject';
    } else {
      if (otherOwnerWithin(earliest([when, last]), when, domain)) continue;
      // A span does not list each of the subject's rows. So if another owner's row came earlier in it, the key may or
      // may not have returned to the subject.
      if (!otherOwnerWithin(when < last ? first : last, when)) return 'subject';
    }
    if (verdict === 'other') verdict = 'unsure';
  }
  return verdict;
}

/** Converts a child's time to its parent's kind of business time. A date gives two timestamps: its first and last. */
export function onAxisOf(parent: RowLayout, child: RowLayout, when: RowTime): RowTime[] {
  const { businessTime, timeZone } = child.table;
  if (when === unknownTime || when === allTime || businessTime === parent.table.businessTime) return [when];
  if (businessTime === 'timestamp') return [dayInZone(millisecondsOfTimestamp(when), parent.table.timeZone)];
  return ['00:00:00', '23:59:59.999999'].map((time) => {
    const moment = parent.time.read(`${when} ${time}`, { timeZone });
    return typeof moment === 'string' ? moment : unknownTime;
  });
}

/** The business time of a record that could not be parsed: its run's date, unless each record has its own time. */
export function timeOfRecord(
  { ownValidity }: RowLayout,
  run: Pick<Reading, 'dateColumn'> & { readonly date: string },
): RowTime {
  return ownValidity || run.dateColumn ? unknownTime : run.date;
}
