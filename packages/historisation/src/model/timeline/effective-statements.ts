import type { TimelineRules } from './apply-statements.js';
import type { StoredStatement } from './key-history.js';
import type { Interval, Statement } from './timeline.js';
import { WinningStatements } from './winning-statements.js';

/** A key's stored statements that can decide anything: the best whole ones, and the best partial ones for each column. */
export class EffectiveStatements {
  readonly #rules: TimelineRules;
  readonly #whole: WinningStatements;
  readonly #byColumn = new Map<string, WinningStatements>();

  /** None of the items may be silent. */
  constructor(items: readonly StoredStatement[], rules: TimelineRules) {
    this.#rules = rules;
    this.#whole = new WinningStatements(
      items.filter(({ columns }) => !columns),
      rules,
    );
    for (const column of new Set(items.flatMap(({ columns }) => columns ?? []))) {
      const naming = items.filter(({ columns }) => columns?.includes(column));
      this.#byColumn.set(column, new WinningStatements(naming, rules));
    }
  }

  /** The stored statements that decide where this one wins, and the moment from which it always loses. */
  rivalsOf(statement: Statement<unknown>): { rivals: StoredStatement[]; until: string } {
    const { rivals, until } = this.#whole.rivalsOf(statement);
    return { rivals: rivals.concat(this.#partialsIn({ from: statement.from, to: until })), until };
  }

  winnersIn(window: Interval): StoredStatement[] {
    return this.#whole.winnersIn(window).concat(this.#partialsIn(window));
  }

  add(item: StoredStatement): void {
    for (const group of this.#groupsOf(item)) group.add(item);
  }

  remove(item: StoredStatement): void {
    for (const group of this.#groupsOf(item)) group.remove(item);
  }

  #partialsIn(window: Interval): StoredStatement[] {
    return [...new Set([...this.#byColumn.values()].flatMap((group) => group.winnersIn(window)))];
  }

  #groupsOf({ columns }: StoredStatement): WinningStatements[] {
    if (!columns) return [this.#whole];
    return columns.map((column) => {
      const group = this.#byColumn.get(column) ?? new WinningStatements([], this.#rules);
      this.#byColumn.set(column, group);
      return group;
    });
  }
}
