import { compareText, dayInZone, millisecondsOfTimestamp } from '@red/core/internal';
import type { OwnershipPeriods } from '../records/privacy-records.js';
import type { RowLayout } from '../table/row-layout.js';
import { earliest } from '../timeline/intervals.js';
import type { Interval } from '../timeline/timeline.js';

// A child's key can pass from one person to another. These rules say whose it was at a business time.

/** A business moment; or `ever`, for what may be of any time; or `always`, for what is of all times. */
export type When = string;
export const [ever, always]: [When, When] = ['ever', 'always'];

/** A believed version in which a key names somebody else. */
export interface OthersPeriod extends Interval {
  readonly domain: string;
}

/** Erasure takes what is `doubtful`, and export leaves it out. */
export type Verdict = 'theirs' | 'doubtful' | 'not theirs';

type Span = OwnershipPeriods['spans'][number];
const maxSpans = 8;

/** Adds a row that names the subject through this reference. A link whose rows are gone has no `start`. */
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
  const added = [...own, { domain, first: from, last: from }].sort((left, right) =>
    compareText(left.first, right.first),
  );
  return { ...next, spans: [...spans.filter((span) => span.domain !== domain), ...joinNearest(added)] };
}

/** Each delivery may bring another start. Joining the two that lie closest is least likely to span another's time. */
function joinNearest(spans: readonly Span[]): readonly Span[] {
  if (spans.length <= maxSpans) return spans;
  const dayOf = (moment: string): number => Date.parse(moment.slice(0, 10));
  const gaps = spans.slice(1).map(({ first }, index) => dayOf(first) - dayOf((spans[index] as Span).last));
  const place = gaps.indexOf(Math.min(...gaps));
  return spans.toSpliced(place, 2, { ...(spans[place] as Span), last: (spans[place + 1] as Span).last });
}

/** A key stays with its owner until a row names the next, and before its first row it is its first owner's. */
export function verdictAt(
  { spans, undated, shared }: OwnershipPeriods,
  others: readonly OthersPeriod[],
  when: When,
): Verdict {
  if (when === ever || when === always) {
    if (others.length === 0) return shared ? 'doubtful' : 'theirs';
    return when === ever ? 'doubtful' : 'not theirs';
  }
  const intervenes = (first: string, last: string, domain?: string): boolean =>
    others.some(
      (other) => other.from <= last && other.to > first && (domain ?? other.domain) === other.domain,
    );

  // What has expired came before all that is stored.
  let verdict: Verdict = undated && !intervenes('', when) ? (shared ? 'doubtful' : 'theirs') : 'not theirs';
  for (const { domain, first, last } of spans) {
    if (when < first) {
      if (intervenes('', first, domain)) continue;
      if (!shared) return 'theirs';
    } else {
      if (intervenes(earliest([when, last]), when, domain)) continue;
      // Within a span, only others' rows show when the key was theirs.
      if (!intervenes(when < last ? first : last, when)) return 'theirs';
    }
    if (verdict === 'not theirs') verdict = 'doubtful';
  }
  return verdict;
}

/** A child's moment on its parent's axis. On an axis of timestamps a day has two ends. */
export function onAxisOf(parent: RowLayout, child: RowLayout, when: When): When[] {
  const { businessTime, timeZone } = child.table;
  if (when === ever || when === always || businessTime === parent.table.businessTime) return [when];
  if (businessTime === 'timestamp') return [dayInZone(millisecondsOfTimestamp(when), parent.table.timeZone)];
  return ['00:00:00', '23:59:59.999999'].map((time) => {
    const moment = parent.time.read(`${when} ${time}`, { timeZone });
    return typeof moment === 'string' ? moment : ever;
  });
}
