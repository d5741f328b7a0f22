import type { LastReading } from '@red/core/internal';
import type { Row } from '../values/row-maker.js';
import { type CursorMemo, readMemo } from './cursor-memo.js';
import type { CursorOptions } from './cursor-options.js';
import { CursorTracker, invalidCursorColumn } from './cursor-tracker.js';
import { OverlapChecksum } from './overlap-checksum.js';
import type { Position } from './position.js';
import type { SourceActivity } from './source-activity.js';

export interface CursorColumnSource {
  readonly label: string;
  /** Converts a value of the cursor column that is not itself a time or a number, such as an ObjectId. */
  cursorValue?(value: unknown): unknown;
}

/** One read from a cursor. A checksum tells whether the rows in the overlap are the same as in the last read. */
export class CursorReading {
  readonly from: Position | undefined;
  readonly #source: CursorColumnSource;
  readonly #column: string;
  readonly #tracker: CursorTracker;
  readonly #lastChecksums: readonly string[];
  /** Undefined if the server computes the checksums. */
  #checksum: OverlapChecksum | undefined = new OverlapChecksum();
  #serverChecksum: string | undefined;

  constructor(
    source: CursorColumnSource,
    options: CursorOptions & { readonly timeZone: string | undefined },
    committed: string | undefined,
    last: LastReading,
  ) {
    const memo = readMemo(last.memo);
    const zone = {
      name: options.timeZone ?? last.timeZone ?? 'UTC',
      isDeclared: options.timeZone !== undefined,
    };
    this.#source = source;
    this.#column = options.column;
    this.#tracker = new CursorTracker(source.label, options, committed, Date.now(), { memo, zone });
    this.#lastChecksums = last.skipUnchanged ? memo.checksums : [];
    this.from = this.#tracker.from;
  }

  setActivity(activity: SourceActivity | undefined): void {
    if (activity) this.#tracker.setActivity(activity);
  }

  /** Fetches the rows only if their checksum is new. Both functions must read the same snapshot. */
  async *unlessUnchanged(
    checksumFrom: (from: Position | undefined) => Promise<string>,
    fetch: () => AsyncIterable<Row[]>,
  ): AsyncGenerator<Row[]> {
    this.#checksum = undefined;
    const present = this.#lastChecksums.length > 0 ? await checksumFrom(this.from) : undefined;
    if (present === undefined || !this.#lastChecksums.includes(present)) yield* fetch();
    const next = this.#nextFrom();
    if (this.#hasRead(next))
      this.#serverChecksum =
        present !== undefined && next?.at === this.from?.at ? present : await checksumFrom(next);
  }

  async *track(batches: AsyncIterable<readonly Row[]>): AsyncGenerator<readonly Row[]> {
    const { label, cursorValue = (value) => value } = this.#source;
    const [column, tracker] = [this.#column, this.#tracker];
    const floor = (): bigint | undefined => tracker.floor();
    let [anyRow, anyWithColumn] = [false, false];
    for await (const batch of batches) {
      for (const row of batch) {
        const at = tracker.observe(cursorValue(row[column]));
        this.#checksum?.add(row, at, floor);
      }
      anyRow ||= batch.length > 0;
      anyWithColumn ||= batch.some((row) => Object.hasOwn(row, column));
      yield batch;
    }
    if (anyRow && !anyWithColumn) throw invalidCursorColumn(label, column);
  }

  cursor(): string | undefined {
    return this.#tracker.cursor();
  }

  isUnchanged(): boolean {
    return this.#checksum !== undefined && this.#lastChecksums.includes(this.#checksum.ofAll());
  }

  memo(): string {
    // An API may send more or fewer records than were asked for. So keep a checksum of all of them too.
    const checksums = this.#checksum
      ? [this.#checksum.from(this.#nextFrom()?.at), this.#checksum.ofAll()]
      : [this.#serverChecksum].filter((checksum) => checksum !== undefined);
    const memo: CursorMemo = { cursor: this.cursor(), waiting: this.#tracker.outcome().waiting, checksums };
    return JSON.stringify(memo);
  }

  #nextFrom(): Position | undefined {
    return this.#tracker.startAfter(this.#tracker.outcome().cursor);
  }

  /** Whether this read covered all rows from `start` on. */
  #hasRead(start: Position | undefined): boolean {
    return !this.from || (start !== undefined && start.at >= this.from.at);
  }
}
