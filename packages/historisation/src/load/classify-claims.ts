import { firstIndex } from '../model/timeline/intervals.js';
import {
  covers,
  type IncomingStatement,
  type Revision,
  type Version,
} from '../model/timeline/key-history.js';
import type { SameRow } from '../model/timeline/revise-versions.js';
import type { Interval } from '../model/timeline/timeline.js';
import { type Outcome, outcomes } from './record-ledger.js';

function firstReaching<Item extends Interval>(items: readonly Item[], moment: string): Item | undefined {
  const first = items[0];
  return !first || first.to > moment ? first : items[firstIndex(items, ({ to }) => to > moment)];
}

/**
 * What the claim at `index` did to its key; claims and versions are in order of time. It is compared with the
 * version that it displaced or, in a change feed, with the key's previous record where that made a difference.
 */
export function classifyStatement(
  incomingStatements: readonly IncomingStatement[],
  index: number,
  believed: readonly Version[],
  { changed }: Revision,
  sameRow: SameRow,
): Outcome {
  const incoming = incomingStatements[index] as IncomingStatement;
  const previous = index > 0 ? incomingStatements[index - 1] : undefined;
  let before: string | undefined;
  if (previous && covers(previous, incoming.from) && continues(believed, changed, previous, incoming)) {
    before = previous.row;
  } else {
    const effect = firstReaching(changed, incoming.from);
    const next = incomingStatements[index + 1];
    if (!effect || effect.from >= (next && next.from < incoming.to ? next.from : incoming.to))
      return outcomes.unchanged;
    const start = effect.from > incoming.from ? effect.from : incoming.from;
    const displaced = firstReaching(believed, start);
    if (!displaced || displaced.from > start) return outcomes.added;
    return incoming.row === undefined ? outcomes.deleted : outcomes.changed;
  }
  if (incoming.row === undefined) return before === undefined ? outcomes.unchanged : outcomes.deleted;
  if (before === undefined) return outcomes.added;
  return sameRow(before, incoming.row) ? outcomes.unchanged : outcomes.changed;
}

/** Whether the previous record changed the timeline right up to this one, with no step of history in between. */
function continues(
  believed: readonly Version[],
  changed: readonly Interval[],
  previous: IncomingStatement,
  incoming: IncomingStatement,
): boolean {
  const effect = firstReaching(changed, previous.from);
  if (!effect || effect.from > previous.from || effect.to < incoming.from) return false;
  const version = firstReaching(believed, previous.from);
  return !version || (version.from > previous.from ? version.from : version.to) > incoming.from;
}
