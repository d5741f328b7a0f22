import { createHash } from 'node:crypto';
import { jsonText } from '../values/json-text.js';
import type { Row } from '../values/row-maker.js';
import { type CursorMemo, CursorTracker } from './cursor-tracker.js';
import type { Position } from './position.js';
import { invalidCursorColumn } from './remote-error.js';
import type { SourceActivity } from './source-activity.js';

/** One read from a cursor. A checksum tells whether the rows in the overlap are the same as in the last read. */
export class CursorReading extends CursorTracker {
  readonly #lastChecksums: readonly string[] = this.last.skipUnchanged ? this.lastMemo.checksums : [];
  /** Undefined if the server computes the checksums. */
  #checksum: OverlapChecksum | undefined = new OverlapChecksum();
  #serverChecksum: string | undefined;

  /** Fetches the rows only if their checksum is new. Both functions must read the same snapshot. */
  async *unlessUnchanged(
    activity: SourceActivity | undefined,
    checksumFrom: (from: Position | undefined) => Promise<string>,
    fetch: () => AsyncIterable<Row[]>,
  ): AsyncGenerator<Row[]> {
    if (activity) this.setActivity(activity);
    this.#checksum = undefined;
    const present = this.#lastChecksums.length > 0 ? await checksumFrom(this.from) : undefined;
    if (present === undefined || !this.#lastChecksums.includes(present)) yield* fetch();
    const next = this.#nextFrom();
    // If the next read begins before this one did, it covers rows that were not read, and must not be skipped.
    if (this.from && (next === undefined || next.at < this.from.at)) return;
    const isSame = present !== undefined && next?.at === this.from?.at;
    this.#serverChecksum = isSame ? present : await checksumFrom(next);
  }

  async *track(
    batches: AsyncIterable<readonly Row[]>,
    cursorValue: (value: unknown) => unknown = (value) => value,
  ): AsyncGenerator<readonly Row[]> {
    const { column } = this.options;
    const floor = (): bigint | undefined => this.floor();
    let [anyRow, anyWithColumn] = [false, false];
    for await (const batch of batches) {
      for (const row of batch) {
        const at = this.observe(cursorValue(row[column]));
        this.#checksum?.add(row, at, floor);
      }
      anyRow ||= batch.length > 0;
      anyWithColumn ||= batch.some((row) => Object.hasOwn(row, column));
      yield batch;
    }
    if (anyRow && !anyWithColumn) throw invalidCursorColumn(this.label, column);
  }

  isUnchanged(): boolean {
    return this.#checksum !== undefined && this.#lastChecksums.includes(this.#checksum.ofAll());
  }

  memo(): string {
    // An API may send more or fewer records than were asked for. So keep a checksum of all of them too.
    const checksums = this.#checksum
      ? [this.#checksum.from(this.#nextFrom()?.at), this.#checksum.ofAll()]
      : [this.#serverChecksum].filter((checksum) => checksum !== undefined);
    const memo: CursorMemo = { cursor: this.cursor(), waiting: this.outcome().waiting, checksums };
    return JSON.stringify(memo);
  }

  #nextFrom(): Position | undefined {
    return this.startAfter(this.outcome().cursor);
  }
}

/** Computes the checksums of a read for a source that cannot do so itself. The order of the rows does not matter. */
class OverlapChecksum {
  /** The sum of the rows' hashes for each value of the cursor column. */
  readonly #sums = new Map<bigint | undefined, bigint>();
  #total = 0n;
  #pruneAt = 1_000;

  /** The next read never begins below `floor()`, so the sums below that can be dropped. */
  add(row: Row, at: bigint | undefined, floor: () => bigint | undefined): void {
    const hash = createHash('sha256').update(jsonText(row)).digest().readBigUInt64BE();
    this.#total += hash;
    this.#sums.set(at, (this.#sums.get(at) ?? 0n) + hash);
    if (this.#sums.size < this.#pruneAt) return;
    const lowest = floor();
    for (const at of this.#sums.keys()) if (isBelow(at, lowest)) this.#sums.delete(at);
    this.#pruneAt = 1_000 + 2 * this.#sums.size;
  }

  ofAll(): string {
    return String(this.#total);
  }

  /** The checksum of the rows from a position on, and of those without a position. */
  from(start: bigint | undefined): string {
    let sum = 0n;
    for (const [at, part] of this.#sums) if (!isBelow(at, start)) sum += part;
    return String(sum);
  }
}

function isBelow(at: bigint | undefined, bound: bigint | undefined): boolean {
  return at !== undefined && bound !== undefined && at < bound;
}
