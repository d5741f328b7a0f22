import { rankStored, type TimelineRules } from './apply-statements.js';
import { firstIndex } from './intervals.js';
import type { StoredStatement } from './key-history.js';
import { compareRank, type Interval, type Slice, type Statement, timeline } from './timeline.js';

type Stored = Statement<StoredStatement>;

/** The winners that a statement competes with, from index `start` up to `end`. From `until` on, it always loses. */
interface Rivals {
  readonly start: number;
  readonly end: number;
  readonly until: string;
}

/**
 * Stored statements that hide each other wholly, with the timeline of those that win among them. A new statement is
 * compared only with the winners that it overlaps, so a key with thousands of statements is as fast as one with a few.
 * All decisions are still made by `timeline`.
 */
export class WinningStatements {
  readonly #rules: TimelineRules;
  /** In rising order of rank. */
  readonly #ranked: Stored[];
  #winners: Slice<Stored>[];

  /** None of the items may be silent. */
  constructor(items: readonly StoredStatement[], rules: TimelineRules) {
    this.#rules = rules;
    this.#ranked = items.map((item) => this.#rank(item)).sort(compareRank);
    this.#winners = timeline(this.#ranked.map((stored) => ({ ...stored, value: stored })));
  }

  /** The stored statements that decide where this one wins, and the moment from which it always loses. */
  rivalsOf(statement: Statement<unknown>): { rivals: StoredStatement[]; until: string } {
    const { start, end, until } = this.#rivals(statement);
    return { rivals: this.#itemsOf(start, end), until };
  }

  winnersIn({ from, to }: Interval): StoredStatement[] {
    const start = firstIndex(this.#winners, (slice) => slice.to > from);
    const end = firstIndex(this.#winners, (slice) => slice.from >= to);
    return this.#itemsOf(start, end);
  }

  add(item: StoredStatement): void {
    const stored = this.#rank(item);
    const place = firstIndex(this.#ranked, (other) => compareRank(other, stored) > 0);
    this.#ranked.splice(place, 0, stored);
    const rivals = this.#rivals(stored);
    this.#decide(rivals, { from: stored.from, to: rivals.until }, [stored]);
  }

  remove(item: StoredStatement): void {
    const rank = this.#rank(item);
    let place = firstIndex(this.#ranked, (other) => compareRank(other, rank) >= 0);
    while ((this.#ranked[place] as Stored).value !== item) place++;
    const [removed] = this.#ranked.splice(place, 1) as [Stored];
    const rivals = this.#rivals(removed);
    const window = { from: removed.from, to: rivals.until };
    // Where it won, a lower statement takes over. The search ends at the first that covers the whole window.
    const lower: Stored[] = [];
    let index = firstIndex(this.#ranked, (other) => compareRank(other, rank) > 0);
    while (--index >= 0) {
      const other = this.#ranked[index] as Stored;
      if (other.from < window.to && other.to > window.from) lower.push(other);
      if (other.from <= window.from && other.to >= window.to) break;
    }
    this.#decide(rivals, window, lower, removed);
  }

  #rank(item: StoredStatement): Stored {
    return { ...rankStored(item, item, this.#rules), columns: undefined };
  }

  #rivals(statement: Statement<unknown>): Rivals {
    const start = firstIndex(this.#winners, ({ to }) => to > statement.from);
    for (let end = start; ; end++) {
      const slice = this.#winners[end];
      if (!slice || slice.from >= statement.to) return { start, end, until: statement.to };
      const winner = slice.value as Stored;
      if (winner.to >= statement.to && compareRank(winner, statement) > 0)
        return { start, end: end + 1, until: slice.from > statement.from ? slice.from : statement.from };
    }
  }

  /** Works out the winners in this range again, with the added statements competing inside the window. */
  #decide({ start, end }: Rivals, window: Interval, added: readonly Stored[], removed?: Stored): void {
    const staying = this.#winners.slice(start, end).filter(({ value }) => value !== removed);
    const statements = [
      ...staying.map((slice) => ({ ...(slice.value as Stored), ...slice })),
      ...added.map((stored) => ({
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
