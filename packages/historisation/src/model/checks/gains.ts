import { groupBy } from '../batches.js';
import { firstEndingAfter, overlay } from '../timeline/intervals.js';
import { isBelieved, type Version } from '../timeline/key-history.js';
import { byStart, type Interval } from '../timeline/timeline.js';

// A check blames a run only for what the run brought. A key that had a bad value before, and keeps it, does not count.

/** What a check looks at in a row. Nothing means that the row passes, as with a NULL in a unique column. */
export type ValueOfRow = (row: string) => string | undefined;

/** A key has a value for some business time. */
export interface Holding extends Interval {
  readonly bsk: number;
  readonly value: string;
}

/** A holding that a run has brought about. */
export interface Gain extends Holding {
  readonly row: string;
  /** The line of the run's record that stated it, if that is known. */
  readonly line: number | undefined;
}

/**
 * The periods in which a run gave a key a value that it did not have there before, and that it still has. `versions` are
 * the key's believed ones, and those that the run opened or closed. The result is in order of time.
 */
export function gainsOf(
  bsk: number,
  versions: readonly Version[],
  run: number,
  valueOfRow: ValueOfRow,
): Gain[] {
  const sorted = versions.toSorted(byStart);
  const opened = sorted.filter(({ openedRun }) => openedRun === run);
  const closed = sorted.filter(({ closedRun }) => closedRun === run);
  const brought = overlay(opened, closed).flatMap(({ from, to, left, right }): Gain | [] => {
    const value = left && valueOfRow(left.row);
    if (!left || value === undefined || (right && valueOfRow(right.row) === value)) return [];
    return {
      bsk,
      from,
      to,
      value,
      row: left.row,
      line: left.statedRun === run ? left.statedLine : undefined,
    };
  });
  // A later run of the same transaction may have replaced it.
  return overlay(brought, sorted.filter(isBelieved)).flatMap(({ from, to, left, right }) =>
    left && right && valueOfRow(right.row) === left.value ? { ...left, from, to } : [],
  );
}

/** What a key's believed versions hold apart from its gains. */
export function keptHoldings(
  bsk: number,
  versions: readonly Version[],
  gains: readonly Gain[],
  valueOfRow: ValueOfRow,
): Holding[] {
  return overlay(versions.filter(isBelieved).sort(byStart), gains).flatMap(({ from, to, left, right }) => {
    const value = left && !right ? valueOfRow(left.row) : undefined;
    return value === undefined ? [] : { bsk, from, to, value };
  });
}

/**
 * The gains of a value that is not free: another key has kept it for some of that time, or has gained it no later. So of
 * two keys that gain a value on different dates the first may have it, as if they had come in two loads.
 */
export function contestedGains(gains: readonly Gain[], kept: readonly Holding[]): Gain[] {
  const keptByValue = groupBy(kept, ({ value }) => value);
  return [...groupBy(gains, ({ value }) => value)].flatMap(([value, same]) => {
    const others = keptByValue.get(value) ?? [];
    // Whatever is in a list twice overlaps itself.
    const [taken, shared] = [overlaps([...others, ...others]), overlaps(same)];
    let since = '';
    return same.filter(({ bsk, from, to }, index) => {
      const before = same[index - 1];
      if (before?.bsk !== bsk || before.to !== from) since = from;
      const [nextTaken, nextShared] = [firstEndingAfter(taken, from), firstEndingAfter(shared, since)];
      return (nextTaken && nextTaken.from < to) || (nextShared && nextShared.from <= since);
    });
  });
}

/** The periods that at least two of the intervals cover, in order and disjoint. */
function overlaps(intervals: readonly Interval[]): Interval[] {
  const found: { from: string; to: string }[] = [];
  let reached = '';
  for (const { from, to } of intervals.toSorted(byStart)) {
    const end = to < reached ? to : reached;
    const last = found.at(-1);
    if (last && from <= last.to) last.to = end > last.to ? end : last.to;
    else if (from < end) found.push({ from, to: end });
    if (to > reached) reached = to;
  }
  return found;
}
