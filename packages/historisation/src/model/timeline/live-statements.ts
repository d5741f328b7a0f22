import { latest, overlay } from './intervals.js';
import { covers, type IncomingStatement, isBelieved, type KeyHistory } from './key-history.js';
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
export function liveStatements(
  given: readonly IncomingStatement[],
  history: KeyHistory,
  { now, fullDate, isComplete, isRereading, horizon }: LiveReading,
  {
    sameRow,
    openEnd,
    ownValidity,
  }: { readonly sameRow: SameRow; readonly openEnd: string; readonly ownValidity: boolean },
): readonly IncomingStatement[] {
  const incomingStatements =
    isRereading && horizon !== undefined && !ownValidity ? fromHorizon(given, horizon) : given;
  const last = incomingStatements.at(-1);
  if (!last || last.kind === 'silent') return incomingStatements;

  const believed = history.versions.filter(isBelieved);
  const same = (left: string | undefined, right: string | undefined): boolean =>
    left === undefined || right === undefined ? left === right : sameRow(left, right);
  const showsAtStart = ({ from, row }: IncomingStatement): boolean =>
    same(row, believed.find((version) => covers(version, from))?.row);
  const showsAll = (incoming: IncomingStatement): boolean =>
    overlay<Interval, Interval & { row: string }>([incoming], believed).every(
      ({ left, right }) => !left || same(incoming.row, right?.row),
    );
  const isShown = ownValidity ? showsAll : showsAtStart;
  const stated = isRereading && incomingStatements.every(isShown) ? [] : incomingStatements;
  if (ownValidity || last.to !== openEnd) return stated;

  const storedStatements = history.storedStatements.filter(
    (item) => isBelieved(item) && item.kind !== 'silent' && item.date !== openEnd,
  );
  const hasNewer = storedStatements.some(
    ({ from, sequence, line }) =>
      line !== undefined &&
      (from > last.from || (from === last.from && compareSequences(sequence, last.sequence) > 0)),
  );
  if (hasNewer && !isComplete) return stated;

  // The newer record was true for a while, so this one holds again only from now on.
  const present = hasNewer
    ? { ...last, from: latest([now, last.from]), date: latest([now, last.date]) }
    : last;
  const rivals = [
    ...storedStatements,
    ...(fullDate === undefined ? [] : [{ date: fullDate, sequence: undefined }]),
  ];
  const { date, sequence } = [present, ...rivals]
    .map((rival) => ({ date: rival.date, sequence: rival.sequence, commit: '' }))
    .reduce((most, rank) => (compareRank(rank, most) > 0 ? rank : most));
  if (showsAll(present)) return stated;
  return [
    ...(present.from > last.from ? stated : incomingStatements.slice(0, -1)),
    { ...present, date, sequence },
  ];
}

/** A source keeps rows that are older than the history here. */
function fromHorizon(
  incomingStatements: readonly IncomingStatement[],
  horizon: string,
): readonly IncomingStatement[] {
  return incomingStatements
    .filter(({ to }, index) => to > horizon && (incomingStatements[index + 1]?.from ?? to) > horizon)
    .map((incoming) =>
      incoming.from < horizon
        ? { ...incoming, from: horizon, date: latest([horizon, incoming.date]) }
        : incoming,
    );
}
