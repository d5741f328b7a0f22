import { storedStatement, type TimelineRules } from './apply-statements.js';
import { firstIndex } from './intervals.js';
import type { StoredStatement } from './key-history.js';
import { compareRank, type Interval, type Slice, type Statement, timeline } from './timeline.js';

type Stored = Statement<StoredStatement>;

/** The stretch of the winners that a statement is up against. From `until` on, it loses throughout. */
interface Contest {
  readonly start: number;
  readonly end: number;
  readonly until: string;
}

/**
 * A key's stored statements, with the timeline of those that win among them. A further statement needs to meet only
 * the winners where it lies, so a key with thousands costs no more than one with a few. `timeline` makes every decision.
 */
export class EffectiveStatements {
  readonly #rules: TimelineRules;
  /** In rising order of rank. */
  readonly #ranked: Stored[];
  #winners: Slice<Stored>[];

  /** None of the items may be silent. */
  constructor(items: readonly StoredStatement[], rules: TimelineRules) {
    this.#rules = rules;
    this.#ranked = items.map((item) => storedStatement(item, item, rules)).sort(compareRank);
    this.#winners = timeline(this.#ranked.map((stored) => ({ ...stored, value: stored })));
  }

  /** The items that decide where this statement wins, and the moment from which it wins no more. */
  rivalsOf(statement: Statement<unknown>): { rivals: StoredStatement[]; until: string } {
    const { start, end, until } = this.#contest(statement);
    return { rivals: this.#itemsOf(start, end), until };
  }

  winnersIn({ from, to }: Interval): StoredStatement[] {
    return this.#itemsOf(
      firstIndex(this.#winners, (slice) => slice.to > from),
      firstIndex(this.#winners, (slice) => slice.from >= to),
    );
  }

  add(item: StoredStatement): void {
    const stored = storedStatement(item, item, this.#rules);
    const place = firstIndex(this.#ranked, (other) => compareRank(other, stored) > 0);
    this.#ranked.splice(place, 0, stored);
    const contest = this.#contest(stored);
    this.#decide(contest, { from: stored.from, to: contest.until }, [stored]);
  }

  remove(item: StoredStatement): void {
    const rank = storedStatement(item, item, this.#rules);
    let place = firstIndex(this.#ranked, (other) => compareRank(other, rank) >= 0);
    while ((this.#ranked[place] as Stored).value !== item) place++;
    const [removed] = this.#ranked.splice(place, 1) as [Stored];
    const contest = this.#contest(removed);
    const window = { from: removed.from, to: contest.until };
    // Where it won, one that ranks no higher takes over. None below one that covers the whole window can.
    const beneath: Stored[] = [];
    let index = firstIndex(this.#ranked, (other) => compareRank(other, rank) > 0);
    while (--index >= 0) {
      const other = this.#ranked[index] as Stored;
      if (other.from < window.to && other.to > window.from) beneath.push(other);
      if (other.from <= window.from && other.to >= window.to) break;
    }
    this.#decide(contest, window, beneath, removed);
  }

  #contest(statement: Statement<unknown>): Contest {
    const start = firstIndex(this.#winners, ({ to }) => to > statement.from);
    for (let end = start; ; end++) {
      const slice = this.#winners[end];
      if (!slice || slice.from >= statement.to) return { start, end, until: statement.to };
      const winner = slice.value as Stored;
      if (winner.to >= statement.to && compareRank(winner, statement) > 0)
        return { start, end: end + 1, until: slice.from > statement.from ? slice.from : statement.from };
    }
  }

  /** Lets the newcomers compete, within the window, with the winners of a contest. */
  #decide({ start, end }: Contest, window: Interval, newcomers: readonly Stored[], removed?: Stored): void {
    const staying = this.#winners.slice(start, end).filter(({ value }) => value !== removed);
    const statements = [
      ...staying.map((slice) => ({ ...(slice.value as Stored), ...slice })),
      ...newcomers.map((stored) => ({
        ...stored,
        from: stored.from > window.from ? stored.from : window.from,
        to: stored.to < window.to ? stored.to : window.to,
        value: stored,
      })),
    ];
    const decided = timeline(statements.filter(({ from, to }) => from < to));
    // Too many arguments would overflow the stack.
    if (decided.length < 1000) this.#winners.splice(start, end - start, ...decided);
    else this.#winners = this.#winners.slice(0, start).concat(decided, this.#winners.slice(end));
  }

  #itemsOf(start: number, end: number): StoredStatement[] {
    return [...new Set(this.#winners.slice(start, end).map(({ value }) => value?.value as StoredStatement))];
  }
}
