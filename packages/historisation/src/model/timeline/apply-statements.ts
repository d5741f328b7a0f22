import { impliedRunsWithin, nextFullRun, rowsShownFor } from './full-runs.js';
import { overlay } from './intervals.js';
import type { Version } from './key-history.js';
import {
  competes,
  type FullRun,
  type IncomingStatement,
  isBelieved,
  type KeyHistory,
  noHistory,
  type Revision,
  rankOf,
  type Stated,
  type StatingRun,
  type StoredStatement,
} from './key-history.js';
import type { SameRow } from './revise-versions.js';
import { none, type RowEquality, reviseVersions } from './revise-versions.js';
import type { Winners } from './timeline.js';
import {
  byStart,
  createsRow,
  existence,
  findWinners,
  highestRank,
  type Slice,
  type Statement,
} from './timeline.js';

/** What the timeline functions need to know of a table. */
export interface TimelineRules extends RowEquality {
  /** True if each row brings its own validity interval. */
  readonly ownValidity: boolean;
  readonly openEnd: string;
  /** True if the rows are equal by value in all columns. */
  readonly identical: SameRow;
  /** The row with NULL in its untracked columns. */
  trackedOnly(row: string): string;
  /** The row with these columns, given by id, as another row has them. Without one they become NULL. */
  withColumns(row: string, columns: Iterable<readonly [id: string, source: string | undefined]>): string;
}

/** A statement in the form that `timeline` takes. */
export function statementOf<Value>(
  { from, to, date, sequence, columns }: IncomingStatement,
  { commit, arrival }: Pick<Statement<Value>, 'commit' | 'arrival'>,
  value: Value | null,
  { openEnd }: TimelineRules,
): Statement<Value> {
  return { from, to, date, sequence, commit, arrival, value, columns, correction: date === openEnd };
}

export function rankStored<Value>(
  stored: StoredStatement,
  value: Value | null,
  rules: TimelineRules,
): Statement<Value> {
  return statementOf(stored, { commit: stored.knownFrom, arrival: stored.arrival }, value, rules);
}

export function statedBy({ row, line }: IncomingStatement, run: number): Stated | null {
  return row === undefined ? null : { row, statedRun: run, statedLine: line };
}

/**
 * A row with the columns of partial statements laid over it. It counts as stated by the best of them. Without a row to
 * start from, there is one only if they create it.
 */
export function withPartials(
  whole: Stated | null | undefined,
  partials: readonly (readonly [column: string, partial: Statement<Stated>])[],
  rules: TimelineRules,
): Stated | null {
  const base = whole ?? partials.find(([column]) => column === existence)?.[1].value ?? null;
  if (!base || partials.length === 0) return base;
  const row = rules.withColumns(
    base.row,
    partials.map(([column, { value }]) => [column, value?.row]),
  );
  return { ...(highestRank(partials.map(([, partial]) => partial)).value as Stated), row };
}

/** The row that a statement makes of the one before it. Unset stands for no row. */
export function rowAfter(
  before: string | undefined,
  { row, columns }: IncomingStatement,
  rules: TimelineRules,
): string | undefined {
  if (!columns || (before === undefined && createsRow({ columns }))) return row;
  return before === undefined
    ? before
    : rules.withColumns(
        before,
        columns.map((column) => [column, row]),
      );
}

/** True if the statement would leave this row, or the lack of one, as it is. */
export function showsStatement(
  shown: string | undefined,
  statement: IncomingStatement,
  rules: TimelineRules,
): boolean {
  const after = rowAfter(shown, statement, rules);
  return shown === undefined || after === undefined ? shown === after : rules.sameRow(shown, after);
}

/** Whether two statements of one run win and lose alike against full runs. Those have no sequence numbers to compare. */
function isAlike(left: IncomingStatement, right: IncomingStatement): boolean {
  return (
    left.date === right.date &&
    left.from === right.from &&
    left.to === right.to &&
    left.columns === right.columns &&
    (left.sequence === undefined) === (right.sequence === undefined)
  );
}

/** The index of an incoming statement, or what a stored partial one says. Other stored ones need no value. */
type Source = number | Stated;

function isIncoming(
  statement: Statement<Source> | undefined,
): statement is Statement<Source> & { value: number } {
  return typeof statement?.value === 'number';
}

export type StatementApplier = (history: KeyHistory, incoming: readonly IncomingStatement[]) => Revision;

/**
 * Gives the function that works out what a new run's statements do to a key.
 *
 * The key's history must have the believed versions from the start of the first incoming statement on, and the believed
 * stored statements from its date on. If the run has an `arrival`, the stored statements need theirs too. A run without
 * one arrived after all of them.
 *
 * A new run cannot change which of the older statements wins. Wherever it loses, the versions stay as they are. So this
 * needs the ranks of the older statements, and the rows of only the partial ones. Those need their `arrival` too.
 *
 * A partial statement that creates a row takes the other columns from statements below it, which no version shows. For
 * it the history must have all the stored statements, and `fullRuns` all the full runs.
 */
export function statementApplier(
  run: StatingRun,
  fullRuns: readonly FullRun[],
  rules: TimelineRules,
): StatementApplier {
  /** Where an incoming statement is among the winners. */
  function findWins(history: KeyHistory, incoming: readonly IncomingStatement[]): Winners<Source>[] {
    const statements = incoming.map((each, index) => statementOf<Source>(each, rankOf(run), index, rules));
    const rivalRuns = new Set([
      ...statements.map((statement) => nextFullRun(fullRuns, history, statement)),
      ...statements
        .filter(createsRow)
        .flatMap((statement) => impliedRunsWithin(fullRuns, history, statement)),
    ]);
    for (const stored of history.storedStatements.filter(competes))
      statements.push(rankStored(stored, stored.columns ? statedBy(stored, stored.openedRun) : null, rules));
    for (const full of rivalRuns) if (full) statements.push({ ...full.scope, ...rankOf(full), value: null });
    return findWinners(statements).filter(
      ({ whole, byColumn }) => isIncoming(whole) || [...byColumn.values()].some(isIncoming),
    );
  }

  /** The rows that the key gets where the run has a say. */
  function patchesOf(
    won: readonly Winners<Source>[],
    incoming: readonly IncomingStatement[],
    believed: readonly Version[],
  ): Slice<Stated>[] {
    const statedIn = ({ value }: Statement<Source>): Stated | null =>
      typeof value === 'number' ? statedBy(incoming[value] as IncomingStatement, run.id) : value;
    if (won.every(({ byColumn }) => byColumn.size === 0))
      return won.map(({ from, to, whole }) => ({ from, to, value: statedIn(whole as Statement<Source>) }));

    return overlay(won, believed).flatMap(({ from, to, left: winners, right: version }) => {
      if (!winners) return [];
      const { whole, byColumn } = winners;
      // Over an older whole row, the version has the older partial statements in it already.
      const startsAnew = isIncoming(whole) || (!version && isIncoming(byColumn.get(existence)));
      const partials = [...byColumn]
        .filter(([, partial]) => startsAnew || isIncoming(partial))
        .map(([column, partial]) => [column, { ...partial, value: statedIn(partial) }] as const);
      return [
        { from, to, value: withPartials(isIncoming(whole) ? statedIn(whole) : version, partials, rules) },
      ];
    });
  }

  // Most keys of a delivery have one statement for the same interval, and none stored. They share one result.
  let usual: { statement: IncomingStatement; won: Winners<Source>[] } | undefined;
  function wonBy(history: KeyHistory, incoming: readonly IncomingStatement[]): Winners<Source>[] {
    if (incoming.length > 1 || history.storedStatements.length > 0 || history.statementsByRun?.size)
      return findWins(history, incoming);
    const statement = incoming[0] as IncomingStatement;
    if (!usual || !isAlike(usual.statement, statement))
      usual = { statement, won: findWins(history, incoming) };
    return usual.won;
  }

  /** Whether the revised versions show exactly what a full run stated, so that its statements need no storing. */
  function isImplied(
    history: KeyHistory,
    incoming: readonly IncomingStatement[],
    revised: Revision,
  ): boolean {
    const closed = new Set(revised.closed);
    const kept = history.versions.filter((version) => isBelieved(version) && !closed.has(version));
    const shown = rowsShownFor([...kept, ...revised.opened].sort(byStart), run as FullRun, rules.ownValidity);
    return overlay(incoming, shown).every(({ left: each, right: version }) =>
      each?.row === undefined || !version
        ? (each?.row === undefined) === !version
        : rules.sameRow(each.row, version.row),
    );
  }

  return (history, incoming) => {
    if (incoming.length === 0 || incoming[0]?.kind === 'silent')
      return { closed: none, opened: none, changed: none, storedStatements: incoming };
    const won = wonBy(history, incoming);
    const believed = history === noHistory ? none : history.versions.filter(isBelieved).sort(byStart);
    const revised = reviseVersions(believed, patchesOf(won, incoming, believed), rules);
    const wonAtItsDate = !rules.ownValidity && won[0]?.from === run.date && won[0].byColumn.size === 0;
    const mustBeStored = !run.scope || !(wonAtItsDate || isImplied(history, incoming, revised));
    return mustBeStored ? { ...revised, storedStatements: incoming } : revised;
  };
}
