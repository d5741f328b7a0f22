import { advise, instantOfWallClock, type LastReading, remedy } from '@red/core/internal';
import { z } from 'zod';
import { type CursorOptions, secondsOf } from './cursor-options.js';
import { type Position, positionOf, positionText } from './position.js';
import { invalidCursorColumn, remoteError } from './remote-error.js';
import type { RemoteOptions } from './remote-options.js';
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

const memoSchema = z.object({
  /** A copy of the cursor. A read of all rows is given no cursor, but still needs the last one. */
  cursor: z.string().optional(),
  /** The cursor may move here once these open transactions have ended. */
  waiting: z.object({ cursor: z.string(), writers: z.array(z.string()) }).optional(),
  /** A read with one of these checksums has nothing new. */
  checksums: z.array(z.string()).default([]),
});

/** The state that one read stores for the next, together with the cursor. */
export type CursorMemo = z.output<typeof memoSchema>;

/** Decides where one read begins, and what the new cursor is after it. */
export class CursorTracker {
  /** Rows at this position or later are read. Undefined means all rows. */
  readonly from: Position | undefined;
  protected readonly lastMemo: CursorMemo;
  #activity: SourceActivity;
  #kind: Position['kind'] | undefined;
  /** The greatest positions so far, in descending order. */
  readonly #greatest: bigint[] = [];

  constructor(
    protected readonly label: string,
    protected readonly options: CursorOptions & RemoteOptions,
    private readonly committed: string | undefined,
    startTime: number,
    protected readonly last: LastReading = {},
  ) {
    this.lastMemo = memoSchema.parse(JSON.parse(last.memo ?? '{}'));
    this.#activity = { now: startTime / 1000 };
    const start = this.#checkedPosition(committed);
    if (start) this.#greatest.push(start.at);
    // An earlier read reached this position, so it counts even if this read finds nothing new.
    const waiting = positionOf(this.lastMemo.waiting?.cursor);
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

    const { cursor: last, waiting } = this.lastMemo;
    const stillWaits = waiting?.writers.some((id) => writers.includes(id));
    const safe = positionOf((stillWaits ? undefined : waiting?.cursor) ?? this.committed ?? last);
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
    const declared = this.options.timeZone;
    const zone = declared ?? this.last.timeZone ?? 'UTC';
    const noon = (Math.floor(seconds / 86_400) + 0.5) * 86_400_000;
    const zoneOffset = (noon - (instantOfWallClock(noon, zone) ?? noon)) / 1000;
    // Unless this source declares a zone, its local times may also be in the server's.
    const offset = declared ? zoneOffset : Math.min(zoneOffset, this.#activity.offset ?? zoneOffset);
    return BigInt(Math.floor(seconds + offset));
  }

  #checkedPosition(value: unknown): Position | undefined {
    const position = positionOf(value);
    if (position === null) return undefined;
    if (position === undefined) throw invalidCursorColumn(this.label, this.options.column);
    if (this.#kind === undefined) {
      this.#kind = position.kind;
      // An overlap of the wrong kind should fail the first load, not the second.
      this.#overlap(position);
    }
    if (position.kind === this.#kind) return position;
    const problem = `the cursor "${this.options.column}" has values of two kinds, ${this.#kind} and ${position.kind}`;
    const advice = advise`If its type has changed, give ${remedy.phrased('cursor.name', remedy.setting('cursor.name'))} a new value to read all rows again`;
    throw remoteError('INVALID_CURSOR', this.label, problem, advice);
  }

  #overlap({ kind, at }: Position): bigint {
    const { overlap, column } = this.options;
    if (overlap === undefined)
      return (kind === 'number' && overlapOfEpochTime(at)) || BigInt(defaultOverlap[kind]);
    if (typeof overlap === 'string' && kind !== 'number') return BigInt(secondsOf(overlap));
    if (typeof overlap === 'number' && (kind === 'number' || overlap === 0)) return BigInt(overlap);
    const problem = `the overlap does not suit the cursor "${column}"`;
    const advice = kind === 'number' ? 'Give it as a number' : "Give it as a duration, such as '30 minutes'";
    throw remoteError('INVALID_CURSOR', this.label, problem, advice);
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
