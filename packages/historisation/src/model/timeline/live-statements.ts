import type { TimelineRules } from './apply-statements.js';
import { showsStatement } from './apply-statements.js';
import { latest, overlay } from './intervals.js';
import { competes, covers, type IncomingStatement, isBelieved, type KeyHistory } from './key-history.js';
import { compareSequences, highestRank, type Interval } from './timeline.js';

/** One reading of a live source, such as a table that is polled with a cursor. */
export interface LiveReading {
  /** The business time of the load. */
  readonly now: string;
  /** The latest date of a full delivery from the same source. */
  readonly fullDate: string | undefined;
  /** True if the reading has all rows of the source, and no other source feeds the domain. */
  readonly isComplete: boolean;
  /** True if earlier loads have read these rows. What history already shows is then not stated again. */
  readonly isRereading: boolean;
  /** Retention keeps nothing before this. */
  readonly horizon: string | undefined;
}

/**
 * The statements that a reading of a live source makes on a key. The last record is what the source holds now, whatever
 * its date. By that date alone it could lose in two cases:
 *
 * - to a full delivery with a later date, which was read before the record's transaction committed;
 * - in a complete reading, to a newer record that the source no longer has, as after a restore.
 *
 * So the last statement takes the rank of the highest statement that it must beat.
 */
export function liveStatements(
  given: readonly IncomingStatement[],
  history: KeyHistory,
  { now, fullDate, isComplete, isRereading, horizon }: LiveReading,
  rules: TimelineRules,
): readonly IncomingStatement[] {
  const { openEnd, ownValidity } = rules;
  const incoming = isRereading && horizon !== undefined && !ownValidity ? fromHorizon(given, horizon) : given;
  const last = incoming.at(-1);
  if (!last || last.kind === 'silent') return incoming;

  const believed = history.versions.filter(isBelieved);
  const shows = (row: string | undefined, each: IncomingStatement): boolean =>
    (row !== undefined || !each.columns) && showsStatement(row, each, rules);
  const showsAtStart = (each: IncomingStatement): boolean =>
    shows(believed.find((version) => covers(version, each.from))?.row, each);
  const showsAll = (each: IncomingStatement): boolean =>
    overlay<Interval, Interval & { row: string }>([each], believed).every(
      ({ left, right }) => !left || shows(right?.row, each),
    );
  const isShown = ownValidity ? showsAll : showsAtStart;
  const stated = isRereading && incoming.every(isShown) ? [] : incoming;
  if (ownValidity || last.to !== openEnd) return stated;

  const storedStatements = history.storedStatements.filter((item) => competes(item) && item.date !== openEnd);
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
  const fullRun = fullDate === undefined ? [] : [{ date: fullDate, sequence: undefined }];
  const { date, sequence } = highestRank(
    [present, ...storedStatements, ...fullRun].map(({ date, sequence }) => ({ date, sequence, commit: '' })),
  );
  if (showsAll(present)) return stated;
  return [...(present.from > last.from ? stated : incoming.slice(0, -1)), { ...present, date, sequence }];
}

/** Cuts statements off at the horizon, since a source may still have rows from before it. */
function fromHorizon(incoming: readonly IncomingStatement[], horizon: string): readonly IncomingStatement[] {
  return incoming
    .filter(({ to }, index) => to > horizon && (incoming[index + 1]?.from ?? to) > horizon)
    .map((each) =>
      each.from < horizon ? { ...each, from: horizon, date: latest([horizon, each.date]) } : each,
    );
}
