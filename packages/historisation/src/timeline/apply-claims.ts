import { nextFullRun, witnessedRows } from './full-runs.js';
import { overlay } from './intervals.js';
import {
  type Claim,
  type Evidence,
  type FullRun,
  isBelieved,
  type KeyHistory,
  noHistory,
  type Revision,
  rankOf,
  type Stated,
  type StatingRun,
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
  { from, to, date, sequence }: Claim,
  { commit, arrival }: Pick<Statement<Value>, 'commit' | 'arrival'>,
  value: Value | null,
  { openEnd }: TimelineRules,
): Statement<Value> {
  return { from, to, date, sequence, commit, arrival, value, correction: date === openEnd };
}

export function storedStatement<Value>(
  evidence: Evidence,
  value: Value | null,
  rules: TimelineRules,
): Statement<Value> {
  return statementOf(evidence, { commit: evidence.knownFrom, arrival: evidence.arrival }, value, rules);
}

export function statedBy({ row, line }: Claim, run: number): Stated | null {
  return row === undefined ? null : { row, statedRun: run, statedLine: line };
}

/** Whether two claims of one run meet the full runs alike. Any sequence number outranks those of its date. */
function isAlike(left: Claim, right: Claim): boolean {
  return (
    left.date === right.date &&
    left.from === right.from &&
    left.to === right.to &&
    (left.sequence === undefined) === (right.sequence === undefined)
  );
}

export type ClaimApplier = (history: KeyHistory, claims: readonly Claim[]) => Revision;

const none: readonly never[] = [];

/**
 * Gives the function that works out what a new run's claims do to a key. The key's history must hold the believed
 * versions that reach the first claim, and the standing evidence from the first claim's date on. If the run has an
 * `arrival`, the evidence needs its own too; any other run arrived after all of it.
 *
 * A new run can only take over from earlier statements. So wherever one of those still wins, the believed versions
 * stay, and its value need not be known.
 */
export function claimApplier(
  run: StatingRun,
  fullRuns: readonly FullRun[],
  rules: TimelineRules,
): ClaimApplier {
  /** Where each claim wins, by its index. */
  function contest(history: KeyHistory, claims: readonly Claim[]): Slice<number>[] {
    const statements = claims.map((claim, index) => statementOf(claim, rankOf(run), index, rules));
    const rivals = new Set(statements.map((statement) => nextFullRun(fullRuns, history, statement)));
    for (const evidence of history.evidence) {
      if (evidence.kind === 'silent' || !isBelieved(evidence)) continue;
      statements.push(storedStatement<number>(evidence, null, rules));
    }
    for (const rival of rivals) if (rival) statements.push({ ...rival.scope, ...rankOf(rival), value: null });
    return timeline(statements).filter(({ value }) => value !== null);
  }

  // Most keys of a delivery have one claim of the same extent and no evidence, so their contest is the same.
  let usual: { claim: Claim; won: Slice<number>[] } | undefined;
  function wonBy(history: KeyHistory, claims: readonly Claim[]): Slice<number>[] {
    if (claims.length > 1 || history.evidence.length > 0 || history.evidenceByRun?.size)
      return contest(history, claims);
    const claim = claims[0] as Claim;
    if (!usual || !isAlike(usual.claim, claim)) usual = { claim, won: contest(history, claims) };
    return usual.won;
  }

  /** Whether the revised timeline shows exactly what a full delivery claimed. */
  function isWitnessed(history: KeyHistory, claims: readonly Claim[], revised: Revision): boolean {
    const closed = new Set(revised.closed);
    const kept = history.versions.filter((version) => isBelieved(version) && !closed.has(version));
    const shown = witnessedRows(
      [...kept, ...revised.opened].sort(byStart),
      run as FullRun,
      rules.ownValidity,
    );
    return overlay(claims, shown).every(({ left: claim, right: version }) =>
      claim?.row === undefined || !version
        ? (claim?.row === undefined) === !version
        : rules.sameRow(claim.row, version.row),
    );
  }

  return (history, claims) => {
    if (claims.length === 0 || claims[0]?.kind === 'silent') {
      return { closed: none, opened: none, changed: none, evidence: claims };
    }
    const won = wonBy(history, claims);
    const patches = won.map(({ from, to, value }) => ({
      from,
      to,
      value: statedBy(claims[value as number] as Claim, run.id),
    }));
    const believed = history === noHistory ? none : history.versions.filter(isBelieved).sort(byStart);
    const revised = reviseVersions(believed, patches, rules);
    const wonAtItsDate = !rules.ownValidity && won[0]?.from === run.date;
    const needsEvidence = !run.scope || !(wonAtItsDate || isWitnessed(history, claims, revised));
    return needsEvidence ? { ...revised, evidence: claims } : revised;
  };
}
