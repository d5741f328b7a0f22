import { groupBy } from '../../model/batches.js';
import type { TimelineRules } from '../../model/timeline/apply-statements.js';
import { caseOf } from '../../model/timeline/common-cases.js';
import type { IncomingStatement, Revision } from '../../model/timeline/key-history.js';
import type { Outcome } from '../tally/record-tally.js';
import type { Histories } from './history-reader.js';
import { outcomesOf } from './record-outcome.js';

/** Keys that the timeline rule treats alike, with its answer for one such key. */
export interface Case<Key> {
  readonly keys: readonly Key[];
  readonly statements: readonly IncomingStatement[];
  readonly revision: Revision;
  /** One for each statement. */
  readonly outcomes: readonly Outcome[];
}

/** The rule's answers so far, by the number of the case. They hold for one `Histories`. */
export type Answers = Map<number, Omit<Case<never>, 'keys'>>;

/** The keys' statements may differ only in their rows and lines or, if they `areDated`, also in their dates and sequences. */
export function sortIntoCases<Key extends { readonly bsk: number }>(
  keys: readonly Key[],
  statementsOf: (key: Key) => readonly IncomingStatement[],
  areDated: boolean,
  histories: Histories,
  rules: TimelineRules,
  answers: Answers = new Map(),
): { readonly cases: Case<Key>[]; readonly irregular: readonly Key[] } {
  function numberOf(key: Key): number | undefined {
    const statements = statementsOf(key);
    if (areDated && histories.dependsOnDate((statements[0] as IncomingStatement).date)) return undefined;
    return caseOf(histories.of(key.bsk), statements, rules);
  }
  const groups: ReadonlyMap<number | undefined, readonly Key[]> =
    histories.areEmpty && !areDated ? new Map([[0, keys]]) : groupBy(keys, numberOf);
  const cases = [...groups].flatMap(([number, alike]) => {
    if (number === undefined) return [];
    const known = answers.get(number);
    if (known) return { keys: alike, ...known };
    const first = alike[0] as Key;
    const [history, statements] = [histories.of(first.bsk), statementsOf(first)];
    const revision = histories.revise(history, statements);
    const outcomes = outcomesOf(statements, history.versions, revision, rules);
    answers.set(number, { statements, revision, outcomes });
    return { keys: alike, statements, revision, outcomes };
  });
  return { cases, irregular: groups.get(undefined) ?? [] };
}
