import type { TimelineRules } from '../../model/timeline/apply-statements.js';
import { rowAfter } from '../../model/timeline/apply-statements.js';
import { firstEndingAfter } from '../../model/timeline/intervals.js';
import {
  covers,
  type IncomingStatement,
  type Revision,
  type Version,
} from '../../model/timeline/key-history.js';
import type { SameRow } from '../../model/timeline/revise-versions.js';
import type { Interval } from '../../model/timeline/timeline.js';
import { type Outcome, outcomes } from '../tally/record-tally.js';

/** What each statement did to its key. Both lists are in order of time. */
export function outcomesOf(
  statements: readonly IncomingStatement[],
  versions: readonly Version[],
  revision: Revision,
  rules: TimelineRules,
): Outcome[] {
  if (!statements.some(({ columns }) => columns))
    return statements.map((_, index) => outcomeOf(statements, index, versions, revision, rules.sameRow));

  // A partial statement counts as the whole row that it makes of the one before it.
  let previous: IncomingStatement | undefined;
  const whole = statements.map((statement) => {
    const version = firstEndingAfter(versions, statement.from);
    const stored = version && version.from <= statement.from ? version.row : undefined;
    const follows =
      previous &&
      covers(previous, statement.from) &&
      (previous.from === statement.from || continues(versions, revision.changed, previous, statement));
    previous = { ...statement, row: rowAfter(follows ? previous?.row : stored, statement, rules) };
    return previous;
  });
  return whole.map(({ from, row }, index) => {
    const before = whole[index - 1];
    // Several of them can take effect on one date.
    const effect = firstEndingAfter(revision.changed, from);
    const sharesDate = before?.from === from || whole[index + 1]?.from === from;
    if (!sharesDate || !effect || effect.from > from)
      return outcomeOf(whole, index, versions, revision, rules.sameRow);
    const follows =
      before &&
      (before.from === from ||
        continues(versions, revision.changed, before, whole[index] as IncomingStatement));
    return outcomeBetween(
      follows ? before.row : versions.find((version) => covers(version, from))?.row,
      row,
      rules.sameRow,
    );
  });
}

function outcomeBetween(before: string | undefined, after: string | undefined, sameRow: SameRow): Outcome {
  if (after === undefined) return before === undefined ? outcomes.unchanged : outcomes.deleted;
  if (before === undefined) return outcomes.added;
  return sameRow(before, after) ? outcomes.unchanged : outcomes.changed;
}

/**
 * Says whether the statement at `index` added, changed or deleted its key, or left it unchanged. It is compared with the
 * version that it replaced or, in a change feed, with the key's previous record. Both lists are in order of time.
 */
function outcomeOf(
  statements: readonly IncomingStatement[],
  index: number,
  versions: readonly Version[],
  { changed }: Revision,
  sameRow: SameRow,
): Outcome {
  const incoming = statements[index] as IncomingStatement;
  const previous = index > 0 ? statements[index - 1] : undefined;
  let before: string | undefined;
  if (previous && covers(previous, incoming.from) && continues(versions, changed, previous, incoming)) {
    before = previous.row;
  } else {
    const effect = firstEndingAfter(changed, incoming.from);
    const next = statements[index + 1];
    if (!effect || effect.from >= (next && next.from < incoming.to ? next.from : incoming.to))
      return outcomes.unchanged;
    const start = effect.from > incoming.from ? effect.from : incoming.from;
    const displaced = firstEndingAfter(versions, start);
    if (!displaced || displaced.from > start) return outcomes.added;
    return incoming.row === undefined ? outcomes.deleted : outcomes.changed;
  }
  return outcomeBetween(before, incoming.row, sameRow);
}

/** True when the previous record took effect right up to this one, and no stored version starts or ends between them. */
function continues(
  versions: readonly Version[],
  changed: readonly Interval[],
  previous: IncomingStatement,
  incoming: IncomingStatement,
): boolean {
  const effect = firstEndingAfter(changed, previous.from);
  if (!effect || effect.from > previous.from || effect.to < incoming.from) return false;
  const version = firstEndingAfter(versions, previous.from);
  return !version || (version.from > previous.from ? version.from : version.to) > incoming.from;
}
