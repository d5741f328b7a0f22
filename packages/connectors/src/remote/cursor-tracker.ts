import { advise, instantOfWallClock, remedy } from '@red/core/internal';
import { type CursorMemo, readMemo } from './cursor-memo.js';
import { type CursorOptions, secondsOf } from './cursor-options.js';
import { type Position, positionOf, positionText } from './position.js';
import { remoteError } from './remote-error.js';
import type { SourceActivity } from './source-activity.js';

const defaultOverlap = {
  number: 1_000,
  instant: 15 * 60,
  // Local clocks repeat an hour each autumn.
  'local time': 75 * 60,
  date: 86_400,
};
const yearOne = Date.parse('0001-01-01T00:00Z') / 1000;
/** From 2001 to 2096. */
const epochSeconds = { min: 1_000_000_000n, max: 4_000_000_000n };
/** A row's timestamp can be older than its transaction. So while writers are open, a first cursor stays this far behind. */
const firstCursorLagSeconds = 3_600n;
/** A numeric cursor follows a large jump only when this many rows are past it. */
const rowsToConfirm = 16;

interface TrackerContext {
  readonly memo?: CursorMemo;
  /** The zone of local times. Unless it `isDeclared` for this source, they may also be in the server's zone. */
  readonly zone?: { readonly name: string; readonly isDeclared: boolean };
}

/** Decides where one read begins, and what the new cursor is after it. */
export class CursorTracker {
  /** Rows at this position or later are read. Undefined means all rows. */
  readonly from: Position | undefined;
  readonly #label: string;
  readonly #options: CursorOptions;
  readonly #memo: CursorMemo;
  readonly #zone: Required<TrackerContext>['zone'];
  readonly #committed: string | undefined;
  #activity: SourceActivity;
  #kind: Position['kind'] | undefined;
  /** The greatest positions so far, in descending order. */
  readonly #greatest: bigint[] = [];

  constructor(
    label: string,
    options: CursorOptions,
    committed: string | undefined,
    startTime: number,
    { memo = readMemo(undefined), zone = { name: 'UTC', isDeclared: false } }: TrackerContext = {},
  ) {
    this.#label = label;
    this.#options = options;
    this.#memo = memo;
    this.#zone = zone;
    this.#committed = committed;
    this.#activity = { now: startTime / 1000 };
    const start = this.#checkedPosition(committed);
    if (start) this.#greatest.push(start.at);
    // An earlier read reached this position, so it counts even if this read finds nothing new.
    const waiting = positionOf(memo.waiting?.cursor);
    if (start && waiting?.kind === start.kind && waiting.at > start.at) this.#greatest.unshift(waiting.at);
    this.from = this.startAfter(start);
  }

  /** If the server's clock and ours disagree, the earlier one counts. */
  setActivity(activity: SourceActivity): void {
    this.#activity = { ...activity, now: Math.min(activity.now, this.#activity.now) };
  }

  /** Takes a row's value of the cursor column into account, and gives its position. */
  observe(value: unknown): bigint | undefined {
    const position = this.#checkedPosition(value);
    if (!position) return undefined;
    const { kind, at } = position;
    const greatest = this.#greatest;
    if (at <= (greatest[rowsToConfirm - 1] ?? at - 1n)) return at;
    // Ignore a time after the start of this read. A cursor there would skip the changes before it.
    if (kind !== 'number' && at > this.#positionOfInstant(this.#activity.now)) return at;
    const index = greatest.findIndex((other) => other < at);
    greatest.splice(index < 0 ? greatest.length : index, 0, at);
    greatest.splice(rowsToConfirm);
    return at;
  }

  /** Where the next read begins: the cursor less the overlap. */
  startAfter(cursor: Position | undefined): Position | undefined {
    if (!cursor) return undefined;
    const at = cursor.at - this.#overlap(cursor);
    return cursor.kind === 'number' || at >= yearOne ? { kind: cursor.kind, at } : undefined;
  }

  /** Unless transactions are open, the next read begins no lower than this. */
  floor(): bigint | undefined {
    const [kind, at] = [this.#kind, this.#greatest[rowsToConfirm - 1]];
    return kind && at !== undefined ? at - this.#overlap({ kind, at }) : undefined;
  }

  cursor(): string | undefined {
    const { cursor } = this.outcome();
    return cursor && positionText(cursor);
  }

  /** The new cursor. While open transactions may have written rows, it stays where it was before they began. */
  outcome(): { readonly cursor: Position | undefined; readonly waiting?: CursorMemo['waiting'] } {
    const reached = this.#reached();
    const { writers = [], knowsAllStarts } = this.#activity;
    if (!reached || writers.length === 0) return { cursor: reached };

    const { cursor: last, waiting } = this.#memo;
    const stillWaits = waiting?.writers.some((id) => writers.includes(id));
    const safe = positionOf((stillWaits ? undefined : waiting?.cursor) ?? this.#committed ?? last);
    if (safe?.kind !== reached.kind && knowsAllStarts && reached.kind !== 'number')
      return { cursor: roundedDown(reached.kind, reached.at - firstCursorLagSeconds) };
    return {
      cursor: safe?.kind !== reached.kind ? undefined : safe.at < reached.at ? safe : reached,
      waiting: stillWaits ? waiting : { cursor: positionText(reached), writers: [...writers] },
    };
  }

  #reached(): Position | undefined {
    const [kind, greatest] = [this.#kind, this.#greatest];
    if (!kind || greatest[0] === undefined) return undefined;
    if (kind === 'number') {
      // A few numbers far above all others may be mistakes, and a cursor there would skip all later changes.
      const belowJump = greatest.findLast(
        (at, index) => index > 0 && isLargeJump(greatest[index - 1] as bigint, at),
      );
      return { kind, at: belowJump ?? greatest[0] };
    }
    const { now, oldestOpen = now } = this.#activity;
    const limit = this.#positionOfInstant(Math.min(now, oldestOpen));
    return roundedDown(kind, greatest[0] < limit ? greatest[0] : limit);
  }

  /** Converts an instant to a position. If a local time may be in two zones, the western one counts, which is earlier. */
  #positionOfInstant(seconds: number): bigint {
    if (this.#kind === 'instant') return BigInt(Math.floor(seconds));
    const { name, isDeclared } = this.#zone;
    const noon = (Math.floor(seconds / 86_400) + 0.5) * 86_400_000;
    const zoneOffset = (noon - (instantOfWallClock(noon, name) ?? noon)) / 1000;
    const offset = isDeclared ? zoneOffset : Math.min(zoneOffset, this.#activity.offset ?? zoneOffset);
    return BigInt(Math.floor(seconds + offset));
  }

  #checkedPosition(value: unknown): Position | undefined {
    const position = positionOf(value);
    if (position === null) return undefined;
    if (position === undefined) throw invalidCursorColumn(this.#label, this.#options.column);
    if (this.#kind === undefined) {
      this.#kind = position.kind;
      // An overlap of the wrong kind should fail the first load, not the second.
      this.#overlap(position);
    }
    if (position.kind === this.#kind) return position;
    throw remoteError(
      'INVALID_CURSOR',
      this.#label,
      `the cursor "${this.#options.column}" has values of two kinds, ${this.#kind} and ${position.kind}`,
      advise`If its type has changed, give ${remedy.phrased('cursor.name', remedy.setting('cursor.name'))} a new value to read all rows again`,
    );
  }

  #overlap({ kind, at }: Position): bigint {
    const { overlap, column } = this.#options;
    if (overlap === undefined)
      return (kind === 'number' && overlapOfEpochTime(at)) || BigInt(defaultOverlap[kind]);
    if (typeof overlap === 'string' && kind !== 'number') return BigInt(secondsOf(overlap));
    if (typeof overlap === 'number' && (kind === 'number' || overlap === 0)) return BigInt(overlap);
    throw remoteError(
      'INVALID_CURSOR',
      this.#label,
      `the overlap does not suit the cursor "${column}"`,
      kind === 'number' ? 'Give it as a number' : "Give it as a duration, such as '30 minutes'",
    );
  }
}

/** A number that could count milliseconds or less since 1970 gets the overlap of an instant. A wrong guess only reads more rows. */
function overlapOfEpochTime(number: bigint): bigint | undefined {
  const perSecond = [1_000n, 1_000_000n, 1_000_000_000n].find(
    (unit) => number >= epochSeconds.min * unit && number < epochSeconds.max * unit,
  );
  return perSecond && perSecond * BigInt(defaultOverlap.instant);
}

/** Rounds a position of the kind `date` down to the start of its day. */
function roundedDown(kind: Position['kind'], at: bigint): Position | undefined {
  return positionOf(positionText({ kind, at })) ?? undefined;
}

function isLargeJump(number: bigint, below: bigint): boolean {
  return number - below > (below < 0n ? -below : below) + BigInt(defaultOverlap.number);
}

export function invalidCursorColumn(label: string, column: string): Error {
  return remoteError(
    'INVALID_CURSOR',
    label,
    `"${column}" is not among the columns read, or holds neither times nor numbers`,
    'Name another cursor column',
  );
}
