import { inBatches } from '../../model/batches.js';
import { negated, sum, type Total, type TotalCheck } from '../../model/checks/totals.js';
import { sizes } from '../../model/sizes.js';
import { nextMicrosecond } from '../../model/timeline/next-microsecond.js';
import { keysIn } from '../../model/timeline/touched-keys.js';
import type { Viewpoint } from '../../store/ports/check-store.js';
import type { Target } from '../admit/open-targets.js';

// A load remembers each total, so that the next adds up only the keys that can have changed it. The total is kept with
// the fingerprints, because it is outdated by the same events: an erasure, retention, a purge or a new definition.

/** The total of a date, as known at a stamp. */
interface Remembered {
  readonly date: string;
  readonly stamp: string;
  readonly total: string;
}

const datesInOnePass = 25;

/** The check's total on each of these dates, as known before the load and now. */
export async function findTotals(
  target: Target,
  check: TotalCheck,
  dates: readonly string[],
): Promise<Total[]> {
  const { layout, stores, domain, run } = target;
  const [position] = layout.positionsOf(check.column === undefined ? [] : [check.column]);
  const viewpoints = (on: string): Viewpoint[] => [{ on, before: run.stamp }, { on }];
  const [place, signature] = [`${domain}\t${check.name}`, `total ${layout.table.version}`];
  const [stored, stamp] = await Promise.all([
    stores.fingerprints.read(place, signature),
    stores.control.lastStamp(),
  ]);
  const last: Remembered | undefined = stored && JSON.parse(Buffer.concat(stored.segments).toString());

  const totals: Total[] = [];
  const date = dates[0] as string;
  const keys = last && dates.length === 1 ? await keysChangedSince(target, last, date) : undefined;
  if (last && keys) {
    const then = { on: last.date, before: nextMicrosecond(last.stamp) };
    const sums = await stores.checks.sums(domain, keys, position, [then, ...viewpoints(date)]);
    const [earlier, before, after] = sums as [string, string, string];
    const ofOthers = sum([last.total, negated(earlier)]);
    totals.push({ date, before: sum([ofOthers, before]), after: sum([ofOthers, after]) });
  } else {
    for (const batch of inBatches(dates, datesInOnePass)) {
      const sums = await stores.checks.sums(domain, undefined, position, batch.flatMap(viewpoints));
      for (const [at, date] of batch.entries())
        totals.push({ date, before: sums[2 * at] as string, after: sums[2 * at + 1] as string });
    }
  }

  const { date: lastDate, after: total } = totals.at(-1) as Total;
  const segments = [Buffer.from(JSON.stringify({ date: lastDate, stamp, total }))];
  stores.fingerprints.write(place, signature, 0, { run: run.id, seed: 0, segments });
  return totals;
}

/** The keys that a run has touched since, or whose row changes between the two dates. Nothing if a pass is needed. */
async function keysChangedSince(
  { layout, stores, domain, run }: Target,
  last: Remembered,
  date: string,
): Promise<number[] | undefined> {
  // It was taken for an earlier load of this transaction, and already includes this one.
  if (last.stamp >= run.stamp) return undefined;
  const [earlier, later] = [last.date, date].sort() as [string, string];
  const touched = await stores.control.touchedKeys({
    domain,
    committedAfter: last.stamp,
    overlapping: earlier < later ? [layout.time.next(earlier), later] : undefined,
  });
  const count = touched.reduce((keys, [start, end]) => keys + end - start, 0);
  return count <= sizes.maxKeysToProbe ? keysIn(touched) : undefined;
}
