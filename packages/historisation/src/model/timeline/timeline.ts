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
  /**
   * Set for a *partial* statement: the properties of its value that it states. It leaves the others as they are. With
   * `'*'` among them, it also states that the row exists.
   */
  readonly columns?: readonly string[] | undefined;
}

/** A partial statement names this like a column if it also states that the row exists. */
export const existence = '*';

/** True for a partial statement that makes a row where there is none. */
export function createsRow({ columns }: Pick<Statement<unknown>, 'columns'>): boolean {
  return columns?.includes(existence) ?? false;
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

export type Rank = Omit<Statement<unknown>, 'from' | 'to' | 'value' | 'columns'>;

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

export function highestRank<Ranked extends Rank>(ranks: readonly Ranked[]): Ranked {
  return ranks.reduce((highest, rank) => (compareRank(rank, highest) > 0 ? rank : highest));
}

/** The statements that decide an interval. */
export interface Winners<Value> extends Interval {
  /** The best whole row or absence. */
  readonly whole: Statement<Value> | undefined;
  /** For each column, the best partial statement that names it, where that ranks above `whole`. */
  readonly byColumn: ReadonlyMap<string, Statement<Value>>;
}

const noColumns: ReadonlyMap<string, never> = new Map<string, never>();

/** For each step between two neighbouring bounds, the first of these statements that covers it. */
function firstCovering<Value>(
  statements: readonly Statement<Value>[],
  positions: ReadonlyMap<string, number>,
): (Statement<Value> | undefined)[] {
  // Each statement takes those of its steps that are still free. `skipTo` leads past the taken ones, so that no step is
  // looked at again and again.
  const covering: (Statement<Value> | undefined)[] = [];
  const skipTo = [...positions.values()];
  const nextFree = (start: number): number => {
    let step = start;
    while (skipTo[step] !== step) {
      skipTo[step] = skipTo[skipTo[step] as number] as number;
      step = skipTo[step] as number;
    }
    return step;
  };
  for (const statement of statements) {
    const end = positions.get(statement.to) as number;
    for (let step = nextFree(positions.get(statement.from) as number); step < end; step = nextFree(step)) {
      covering[step] = statement;
      skipTo[step] = step + 1;
    }
  }
  return covering;
}

/** The time model's one rule, as far as it needs no values. The result is in order of time. */
export function findWinners<Value>(statements: readonly Statement<Value>[]): Winners<Value>[] {
  const bounds = [...new Set(statements.flatMap(({ from, to }) => [from, to]))].sort();
  const positions = new Map(bounds.map((bound, index) => [bound, index]));
  const bestFirst = statements.toSorted((left, right) => compareRank(right, left));
  const bestAmong = (passes: (statement: Statement<Value>) => unknown): (Statement<Value> | undefined)[] =>
    firstCovering(bestFirst.filter(passes), positions);
  const wholes = bestAmong(({ columns }) => !columns);
  const named = [...new Set(statements.flatMap(({ columns }) => columns ?? []))].map(
    (column) => [column, bestAmong(({ columns }) => columns?.includes(column))] as const,
  );

  const found: {
    from: string;
    to: string;
    whole: Winners<Value>['whole'];
    byColumn: Winners<Value>['byColumn'];
  }[] = [];
  for (let step = 0; step < bounds.length - 1; step++) {
    const whole = wholes[step];
    const above = named.flatMap(([column, best]) => {
      const partial = best[step];
      return partial && (!whole || compareRank(partial, whole) >= 0) ? [[column, partial] as const] : [];
    });
    if (!whole && above.length === 0) continue;
    const [from, to, last] = [bounds[step] as string, bounds[step + 1] as string, found.at(-1)];
    const continues =
      last?.to === from &&
      last.whole === whole &&
      last.byColumn.size === above.length &&
      above.every(([column, partial]) => last.byColumn.get(column) === partial);
    if (continues) last.to = to;
    else found.push({ from, to, whole, byColumn: above.length > 0 ? new Map(above) : noColumns });
  }
  return found;
}

/**
 * The time model's one rule. At each moment, corrections rank first, the last committed on top. Delivered statements
 * follow by date, then sequence number, then first arrival, then commit. The best whole row or absence wins, and the
 * partial statements above it replace the columns that they name. The result is in order of time, with equal
 * neighbours merged; a moment that no statement covers is in no slice.
 *
 * @example
 * timeline([{ from: '2026-03-01', to: '9999-12-31', date: '2026-03-01', commit: '1', value: 'a' }]);
 */
export function timeline<Value>(
  statements: readonly Statement<Value>[],
  equal: (left: Value, right: Value) => boolean = Object.is,
): Slice<Value>[] {
  const slices: { from: string; to: string; value: Value | null }[] = [];
  for (const { from, to, whole, byColumn } of findWinners(statements)) {
    const base = whole?.value ?? byColumn.get(existence)?.value ?? null;
    const replaced = [...byColumn]
      .filter(([column]) => column !== existence)
      .map(([column, { value }]) => [column, Object(value)[column]]);
    const value =
      base === null || replaced.length === 0 ? base : { ...base, ...Object.fromEntries(replaced) };
    const last = slices.at(-1);
    const continues =
      last?.to === from &&
      (last.value === null || value === null ? last.value === value : equal(last.value, value));
    if (continues) last.to = to;
    else slices.push({ from, to, value });
  }
  return slices;
}
