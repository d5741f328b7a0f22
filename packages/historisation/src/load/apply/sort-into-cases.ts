import { groupBy } from '../../model/batches.js';
import type { TimelineRules } from '../../model/timeline/apply-statements.js';
import { caseOf } from '../../model/timeline/common-cases.js';
import type { IncomingStatement, Revision } from '../../model/timeline/key-history.js';
import type { Outcome } from '../tally/record-tally.js';
import type { Histories } from './history-reader.js';
import { outcomeOf } from './record-outcome.js';

/** Keys that the timeline rule treats alike, with its answer for the first of them. */
export interface Case<Key> {
  readonly keys: readonly Key[];
  readonly revision: Revision;
  readonly outcome: Outcome;
}

/** `statementOf` gives a key's one statement. They may differ only in their rows and lines. */
export function sortIntoCases<Key extends { readonly bsk: number }>(
  keys: readonly Key[],
  statementOf: (key: Key) => IncomingStatement,
  histories: Histories,
  rules: TimelineRules,
): { readonly cases: Case<Key>[]; readonly irregular: readonly Key[] } {
  const groups: ReadonlyMap<number | undefined, readonly Key[]> = histories.areEmpty
    ? new Map([[0, keys]])
    : groupBy(keys, (key) => caseOf(histories.of(key.bsk), statementOf(key), rules));
  const cases = [...groups].flatMap(([number, alike]) => {
    if (number === undefined) return [];
    const first = alike[0] as Key;
    const [history, statements] = [histories.of(first.bsk), [statementOf(first)]];
    const revision = histories.revise(history, statements);
    return {
      keys: alike,
      revision,
      outcome: outcomeOf(statements, 0, history.versions, revision, rules.sameRow),
    };
  });
  return { cases, irregular: groups.get(undefined) ?? [] };
}
