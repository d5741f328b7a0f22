import { firstIndex } from '../timeline/intervals.js';
import { type Claim, covers, type Revision, type Version } from '../timeline/key-history.js';
import type { SameRow } from '../timeline/revise-versions.js';
import type { Interval } from '../timeline/timeline.js';
import { type Outcome, outcomes } from './record-ledger.js';

function firstReaching<Item extends Interval>(items: readonly Item[], moment: string): Item | undefined {
  const first = items[0];
  return !first || first.to > moment ? first : items[firstIndex(items, ({ to }) => to > moment)];
}

/**
 * What the claim at `index` did to its key; claims and versions are in order of time. It is compared with the
 * version that it displaced or, in a change feed, with the key's previous record where that made a difference.
 */
export function classifyClaim(
  claims: readonly Claim[],
  index: number,
  believed: readonly Version[],
  { changed }: Revision,
  sameRow: SameRow,
): Outcome {
  const claim = claims[index] as Claim;
  const previous = index > 0 ? claims[index - 1] : undefined;
  let before: string | undefined;
  if (previous && covers(previous, claim.from) && continues(believed, changed, previous, claim)) {
    before = previous.row;
  } else {
    const effect = firstReaching(changed, claim.from);
    const next = claims[index + 1];
    if (!effect || effect.from >= (next && next.from < claim.to ? next.from : claim.to))
      return outcomes.unchanged;
    const start = effect.from > claim.from ? effect.from : claim.from;
    const displaced = firstReaching(believed, start);
    if (!displaced || displaced.from > start) return outcomes.added;
    return claim.row === undefined ? outcomes.deleted : outcomes.changed;
  }
  if (claim.row === undefined) return before === undefined ? outcomes.unchanged : outcomes.deleted;
  if (before === undefined) return outcomes.added;
  return sameRow(before, claim.row) ? outcomes.unchanged : outcomes.changed;
}

/** Whether the previous record changed the timeline right up to this one, with no step of history in between. */
function continues(
  believed: readonly Version[],
  changed: readonly Interval[],
  previous: Claim,
  claim: Claim,
): boolean {
  const effect = firstReaching(changed, previous.from);
  if (!effect || effect.from > previous.from || effect.to < claim.from) return false;
  const version = firstReaching(believed, previous.from);
  return !version || (version.from > previous.from ? version.from : version.to) > claim.from;
}
