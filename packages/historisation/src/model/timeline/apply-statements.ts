import { nextFullRun, witnessedRows } from './full-runs.js';
import { overlay } from './intervals.js';
import {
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
import { type RowEquality, reviseVersions } from './revise-versions.js';
import { byStart, type Slice, type Statement, timeline } from './timeline.js';

/** What the timeline functions need to know of a table. */
export interface TimelineRules extends RowEquality {
  readonly ownValidity: boolean;
  readonly openEnd: string;
  /** The row with NULL in its untracked columns. */
  trackedOnly(row: string): string;
}

export function statementOf<Value>(
  { from, to, date, sequence }: IncomingStatement,
  { commit, arrival }: Pick<Statement<Value>, 'commit' | 'arrival'>,
  value: Value | null,
  { openEnd }: TimelineRules,
): Statement<Value> {
  return { from, to, date, sequence, commit, arrival, value, correction: date === openEnd };
}

export function storedStatement<Value>(
  storedStatements: StoredStatement,
  value: Value | null,
  rules: TimelineRules,
): Statement<Value> {
  return statementOf(
    storedStatements,
    { commit: storedStatements.knownFrom, arrival: storedStatements.arrival },
    value,
    rules,
  );
}

export function statedBy({ row, line }: IncomingStatement, run: number): Stated | null {
  return row === undefined ? null : { row, statedRun: run, statedLine: line };
}

/** Whether two claims of one run meet the full runs alike. Any sequence number outranks those of its date. */
function isAlike(left: IncomingStatement, right: IncomingStatement): boolean {
  return (
    left.date === right.date &&
    left.from === right.from &&
    left.to === right.to &&
    (left.sequence === undefined) === (right.sequence === undefined)
  );
}

export type StatementApplier = (
  history: KeyHistory,
  incomingStatements: readonly IncomingStatement[],
) => Revision;

const none: readonly never[] = [];

/**
 * Gives the function that works out what a new run's claims do to a key. The key's history must hold the believed
 * versions that reach the first claim, and the standing evidence from the first claim's date on. If the run has an
 * `arrival`, the evidence needs its own too; any other run arrived after all of it.
 *
 * A new run can only take over from earlier statements. So wherever one of those still wins, the believed versions
 * stay, and its value need not be known.
 */
export function statementApplier(
  run: StatingRun,
  fullRuns: readonly FullRun[],
  rules: TimelineRules,
): StatementApplier {
  /** Where each claim wins, by its index. */
  function contest(history: KeyHistory, incomingStatements: readonly IncomingStatement[]): Slice<number>[] {
    const statements = incomingStatements.map((incoming, index) =>
      statementOf(incoming, rankOf(run), index, rules),
    );
    const rivals = new Set(statements.map((statement) => nextFullRun(fullRuns, history, statement)));
    for (const storedStatements of history.storedStatements) {
      if (storedStatements.kind === 'silent' || !isBelieved(storedStatements)) continue;
      statements.push(storedStatement<number>(storedStatements, null, rules));
    }
    for (const rival of rivals) if (rival) statements.push({ ...rival.scope, ...rankOf(rival), value: null });
    return timeline(statements).filter(({ value }) => value !== null);
  }

  // Most keys of a delivery have one claim of the same extent and no evidence, so their contest is the same.
  let usual: { incoming: IncomingStatement; won: Slice<number>[] } | undefined;
  function wonBy(history: KeyHistory, incomingStatements: readonly IncomingStatement[]): Slice<number>[] {
    if (incomingStatements.length > 1 || history.storedStatements.length > 0 || history.statementsByRun?.size)
      return contest(history, incomingStatements);
    const incoming = incomingStatements[0] as IncomingStatement;
    if (!usual || !isAlike(usual.incoming, incoming))
      usual = { incoming, won: contest(history, incomingStatements) };
    return usual.won;
  }

  /** Whether the revised timeline shows exactly what a full delivery claimed. */
  function isWitnessed(
    history: KeyHistory,
    incomingStatements: readonly IncomingStatement[],
    revised: Revision,
  ): boolean {
    const closed = new Set(revised.closed);
    const kept = history.versions.filter((version) => isBelieved(version) && !closed.has(version));
    const shown = witnessedRows(
      [...kept, ...revised.opened].sort(byStart),
      run as FullRun,
      rules.ownValidity,
    );
    return overlay(incomingStatements, shown).every(({ left: incoming, right: version }) =>
      incoming?.row === undefined || !version
        ? (incoming?.row === undefined) === !version
        : rules.sameRow(incoming.row, version.row),
    );
  }

  return (history, incomingStatements) => {
    if (incomingStatements.length === 0 || incomingStatements[0]?.kind === 'silent') {
      return { closed: none, opened: none, changed: none, storedStatements: incomingStatements };
    }
    const won = wonBy(history, incomingStatements);
    const patches = won.map(({ from, to, value }) => ({
      from,
      to,
      value: statedBy(incomingStatements[value as number] as IncomingStatement, run.id),
    }));
    const believed = history === noHistory ? none : history.versions.filter(isBelieved).sort(byStart);
    const revised = reviseVersions(believed, patches, rules);
    const wonAtItsDate = !rules.ownValidity && won[0]?.from === run.date;
    const mustBeStored = !run.scope || !(wonAtItsDate || isWitnessed(history, incomingStatements, revised));
    return mustBeStored ? { ...revised, storedStatements: incomingStatements } : revised;
  };
}
