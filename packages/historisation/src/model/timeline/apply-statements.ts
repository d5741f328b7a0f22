import { nextFullRun, rowsShownFor } from './full-runs.js';
import { overlay } from './intervals.js';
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
import { none, type RowEquality, reviseVersions } from './revise-versions.js';
import { byStart, type Slice, type Statement, timeline } from './timeline.js';

/** What the timeline functions need to know of a table. */
export interface TimelineRules extends RowEquality {
  /** True if each row brings its own validity interval. */
  readonly ownValidity: boolean;
  readonly openEnd: string;
  /** The row with NULL in its untracked columns. */
  trackedOnly(row: string): string;
}

/** A statement in the form that `timeline` takes. */
export function statementOf<Value>(
  { from, to, date, sequence }: IncomingStatement,
  { commit, arrival }: Pick<Statement<Value>, 'commit' | 'arrival'>,
  value: Value | null,
  { openEnd }: TimelineRules,
): Statement<Value> {
  return { from, to, date, sequence, commit, arrival, value, correction: date === openEnd };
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

/** Whether two statements of one run win and lose alike against full runs. Those have no sequence numbers to compare. */
function isAlike(left: IncomingStatement, right: IncomingStatement): boolean {
  return (
    left.date === right.date &&
    left.from === right.from &&
    left.to === right.to &&
    (left.sequence === undefined) === (right.sequence === undefined)
  );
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
 * needs the ranks of the older statements, but not their rows.
 */
export function statementApplier(
  run: StatingRun,
  fullRuns: readonly FullRun[],
  rules: TimelineRules,
): StatementApplier {
  /** Where the incoming statements win. The value of a slice is the index of its statement. */
  function findWins(history: KeyHistory, incoming: readonly IncomingStatement[]): Slice<number>[] {
    const statements = incoming.map((each, index) => statementOf(each, rankOf(run), index, rules));
    const laterFullRuns = new Set(statements.map((statement) => nextFullRun(fullRuns, history, statement)));
    for (const stored of history.storedStatements)
      if (competes(stored)) statements.push(rankStored<number>(stored, null, rules));
    for (const full of laterFullRuns)
      if (full) statements.push({ ...full.scope, ...rankOf(full), value: null });
    return timeline(statements).filter(({ value }) => value !== null);
  }

  // Most keys of a delivery have one statement for the same interval, and none stored. They share one result.
  let usual: { statement: IncomingStatement; won: Slice<number>[] } | undefined;
  function wonBy(history: KeyHistory, incoming: readonly IncomingStatement[]): Slice<number>[] {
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
    const patches = won.map(({ from, to, value }) => ({
      from,
      to,
      value: statedBy(incoming[value as number] as IncomingStatement, run.id),
    }));
    const believed = history === noHistory ? none : history.versions.filter(isBelieved).sort(byStart);
    const revised = reviseVersions(believed, patches, rules);
    const wonAtItsDate = !rules.ownValidity && won[0]?.from === run.date;
    const mustBeStored = !run.scope || !(wonAtItsDate || isImplied(history, incoming, revised));
    return mustBeStored ? { ...revised, storedStatements: incoming } : revised;
  };
}
