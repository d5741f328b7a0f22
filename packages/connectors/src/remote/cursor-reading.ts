import type { LastReading } from '@red/core/internal';
import { type CursorMemo, readMemo } from './cursor-memo.js';
import type { CursorOptions } from './cursor-options.js';
import { CursorTracker, unfitCursor } from './cursor-tracker.js';
import type { Position } from './position.js';
import type { Row } from './rows.js';
import type { SourceActivity } from './source-activity.js';
import { WindowChecksum } from './window-checksum.js';

interface Described {
  readonly subject: string;
  cursorValue?(value: unknown): unknown;
}

/** One reading by a cursor. It tells by a checksum whether the rows of the overlap are still those of the last one. */
export class CursorReading {
  readonly from: Position | undefined;
  readonly #source: Described;
  readonly #column: string;
  readonly #tracker: CursorTracker;
  readonly #known: readonly string[];
  /** Unset where the server computes the checksums. */
  #checksum: WindowChecksum | undefined = new WindowChecksum();
  #fromServer: string | undefined;

  constructor(
    source: Described,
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
    this.#tracker = new CursorTracker(source.subject, options, committed, Date.now(), { memo, zone });
    this.#known = last.skipUnchanged ? memo.checksums : [];
    this.from = this.#tracker.from;
  }

  hear(activity: SourceActivity | undefined): void {
    if (activity) this.#tracker.hear(activity);
  }

  /** Fetches the rows only if their checksum is new. Both functions must read the same snapshot. */
  async *unlessUnchanged(
    checksumFrom: (from: Position | undefined) => Promise<string>,
    fetch: () => AsyncIterable<Row[]>,
  ): AsyncGenerator<Row[]> {
    this.#checksum = undefined;
    const present = this.#known.length > 0 ? await checksumFrom(this.from) : undefined;
    if (present === undefined || !this.#known.includes(present)) yield* fetch();
    const next = this.#nextFrom();
    if (this.#hasRead(next))
      this.#fromServer =
        present !== undefined && next?.at === this.from?.at ? present : await checksumFrom(next);
  }

  async *track(batches: AsyncIterable<readonly Row[]>): AsyncGenerator<readonly Row[]> {
    const { subject, cursorValue = (value) => value } = this.#source;
    const [column, tracker] = [this.#column, this.#tracker];
    const floor = (): bigint | undefined => tracker.floor();
    let [anyRow, anyWithColumn] = [false, false];
    for await (const batch of batches) {
      for (const row of batch) {
        const at = tracker.see(cursorValue(row[column]));
        this.#checksum?.add(row, at, floor);
      }
      anyRow ||= batch.length > 0;
      anyWithColumn ||= batch.some((row) => Object.hasOwn(row, column));
      yield batch;
    }
    if (anyRow && !anyWithColumn) throw unfitCursor(subject, column);
  }

  cursor(): string | undefined {
    return this.#tracker.cursor();
  }

  isUnchanged(): boolean {
    return this.#checksum !== undefined && this.#known.includes(this.#checksum.ofAll());
  }

  memo(): string {
    // An API may send more or fewer records than were asked for, and then sends the same ones again.
    const checksums = this.#checksum
      ? [this.#checksum.from(this.#nextFrom()?.at), this.#checksum.ofAll()]
      : [this.#fromServer].filter((checksum) => checksum !== undefined);
    const memo: CursorMemo = { cursor: this.cursor(), waiting: this.#tracker.outcome().waiting, checksums };
    return JSON.stringify(memo);
  }

  #nextFrom(): Position | undefined {
    return this.#tracker.startAfter(this.#tracker.outcome().cursor);
  }

  #hasRead(start: Position | undefined): boolean {
    return !this.from || (start !== undefined && start.at >= this.from.at);
  }
}
