import { latest, overlay } from './intervals.js';
import { type Claim, covers, isBelieved, type KeyHistory } from './key-history.js';
import type { SameRow } from './revise-versions.js';
import { compareRank, compareSequences, type Interval } from './timeline.js';

/** How a source that is read by a cursor was read. */
export interface LiveReading {
  /** The business time of the load. */
  readonly now: string;
  /** The latest date of a full delivery from the same source. */
  readonly fullDate: string | undefined;
  /** Whether it has all that the source has, and no other source feeds the domain. */
  readonly isComplete: boolean;
  /** Whether earlier loads have read these rows, so that what history shows need not be stated again. */
  readonly isRereading: boolean;
  /** Retention keeps nothing before this. */
  readonly horizon: string | undefined;
}

/**
 * What a reading of a live source states on a key. Its last record is what the source holds now, whatever its stamp.
 * So it must not lose to a full delivery that was read before its transaction committed, nor, in a complete reading,
 * to a record that the source no longer has. It keeps its start, and takes the rank of what it has to overrule.
 */
export function liveClaims(
  given: readonly Claim[],
  history: KeyHistory,
  { now, fullDate, isComplete, isRereading, horizon }: LiveReading,
  {
    sameRow,
    openEnd,
    ownValidity,
  }: { readonly sameRow: SameRow; readonly openEnd: string; readonly ownValidity: boolean },
): readonly Claim[] {
  const claims = isRereading && horizon !== undefined && !ownValidity ? fromHorizon(given, horizon) : given;
  const last = claims.at(-1);
  if (!last || last.kind === 'silent') return claims;

  const believed = history.versions.filter(isBelieved);
  const same = (left: string | undefined, right: string | undefined): boolean =>
    left === undefined || right === undefined ? left === right : sameRow(left, right);
  const showsAtStart = ({ from, row }: Claim): boolean =>
    same(row, believed.find((version) => covers(version, from))?.row);
  const showsAll = (claim: Claim): boolean =>
    overlay<Interval, Interval & { row: string }>([claim], believed).every(
      ({ left, right }) => !left || same(claim.row, right?.row),
    );
  const isShown = ownValidity ? showsAll : showsAtStart;
  const stated = isRereading && claims.every(isShown) ? [] : claims;
  if (ownValidity || last.to !== openEnd) return stated;

  const evidence = history.evidence.filter(
    (item) => isBelieved(item) && item.kind !== 'silent' && item.date !== openEnd,
  );
  const hasNewer = evidence.some(
    ({ from, sequence, line }) =>
      line !== undefined &&
      (from > last.from || (from === last.from && compareSequences(sequence, last.sequence) > 0)),
  );
  if (hasNewer && !isComplete) return stated;

  // The newer record was true for a while, so this one holds again only from now on.
  const present = hasNewer
    ? { ...last, from: latest([now, last.from]), date: latest([now, last.date]) }
    : last;
  const rivals = [...evidence, ...(fullDate === undefined ? [] : [{ date: fullDate, sequence: undefined }])];
  const { date, sequence } = [present, ...rivals]
    .map((rival) => ({ date: rival.date, sequence: rival.sequence, commit: '' }))
    .reduce((most, rank) => (compareRank(rank, most) > 0 ? rank : most));
  if (showsAll(present)) return stated;
  return [...(present.from > last.from ? stated : claims.slice(0, -1)), { ...present, date, sequence }];
}

/** A source keeps rows that are older than the history here. */
function fromHorizon(claims: readonly Claim[], horizon: string): readonly Claim[] {
  return claims
    .filter(({ to }, index) => to > horizon && (claims[index + 1]?.from ?? to) > horizon)
    .map((claim) =>
      claim.from < horizon ? { ...claim, from: horizon, date: latest([horizon, claim.date]) } : claim,
    );
}
