import { codecs } from '@red/core/internal';

/** Business time from `from` up to, but not including, `to`. Both are texts that sort by time. */
export interface Interval {
  readonly from: string;
  readonly to: string;
}

/** What one run says about one key for an interval. A `value` of `null` says that the key has no row. */
export interface Statement<Value> extends Interval {
  readonly value: Value | null;
  /** The business date of the delivery, or of the row. */
  readonly date: string;
  /** A decimal number. A statement without one ranks below those of its date that have one. */
  readonly sequence?: string | undefined;
  /** The technical time of the run. */
  readonly commit: string;
  /** When its delivery first arrived, as a text that sorts among the commits. Unset, it arrived with its commit. */
  readonly arrival?: string | undefined;
  /** A correction ranks above every delivered statement. */
  readonly correction?: boolean | undefined;
}

/** A part of a timeline, with the value that wins in it. `null` says that the key has no row there. */
export interface Slice<Value> extends Interval {
  readonly value: Value | null;
}

/** Compares moments or stamps, whose texts sort by time. */
export function compareTimes(left: string, right: string): number {
  return left < right ? -1 : left > right ? 1 : 0;
}

export function compareSequences(left: string | undefined, right: string | undefined): number {
  if (left === undefined || right === undefined)
    return Number(left !== undefined) - Number(right !== undefined);
  return codecs.numeric.compare(left, right);
}

export function byStart(left: Interval, right: Interval): number {
  return compareTimes(left.from, right.from);
}

export type Rank = Omit<Statement<unknown>, 'from' | 'to' | 'value'>;

/** Positive where `left` wins. */
export function compareRank(left: Rank, right: Rank): number {
  if (left.correction || right.correction) {
    return (
      Number(Boolean(left.correction)) - Number(Boolean(right.correction)) ||
      compareTimes(left.commit, right.commit)
    );
  }
  return (
    compareTimes(left.date, right.date) ||
    compareSequences(left.sequence, right.sequence) ||
    compareTimes(left.arrival ?? left.commit, right.arrival ?? right.commit) ||
    compareTimes(left.commit, right.commit)
  );
}

export function highestRank(ranks: readonly Rank[]): Rank {
  return ranks.reduce((highest, rank) => (compareRank(rank, highest) > 0 ? rank : highest));
}

/**
 * The time model's one rule. At each moment the last correction that covers it wins, else the delivered statement
 * with the greatest date, then sequence number, then first arrival, then commit. The result is in order of time, with
 * equal neighbours merged; a moment that no statement covers is in no slice.
 *
 * @example
 * timeline([{ from: '2026-03-01', to: '9999-12-31', date: '2026-03-01', commit: '1', value: 'a' }]);
 */
export function timeline<Value>(
  statements: readonly Statement<Value>[],
  equal: (left: Value, right: Value) => boolean = Object.is,
): Slice<Value>[] {
  const bounds = [...new Set(statements.flatMap(({ from, to }) => [from, to]))].sort();
  const positions = new Map(bounds.map((bound, index) => [bound, index]));

  // A step is the time between two neighbouring bounds. From the highest rank down, each statement takes those of its
  // steps that are still free. `skipTo` leads past the taken ones, so that no step is looked at again and again.
  const winners: (Statement<Value> | undefined)[] = [];
  const skipTo = bounds.map((_, index) => index);
  const nextFree = (start: number): number => {
    let step = start;
    while (skipTo[step] !== step) {
      skipTo[step] = skipTo[skipTo[step] as number] as number;
      step = skipTo[step] as number;
    }
    return step;
  };
  for (const statement of statements.toSorted((left, right) => compareRank(right, left))) {
    const end = positions.get(statement.to) as number;
    for (let step = nextFree(positions.get(statement.from) as number); step < end; step = nextFree(step)) {
      winners[step] = statement;
      skipTo[step] = step + 1;
    }
  }

  const slices: { from: string; to: string; value: Value | null }[] = [];
  winners.forEach((winner, step) => {
    const { value } = winner as Statement<Value>;
    const [from, to, last] = [bounds[step] as string, bounds[step + 1] as string, slices.at(-1)];
    const continues =
      last?.to === from &&
      (last.value === null || value === null ? last.value === value : equal(last.value, value));
    if (continues) last.to = to;
    else slices.push({ from, to, value });
  });
  return slices;
}
