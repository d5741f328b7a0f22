import { createHash } from 'node:crypto';
import type { Row } from './rows.js';

/** Checksums of the rows of a reading that do not depend on their order, for sources that cannot compute one. */
export class WindowChecksum {
  /** By the rows' place on the cursor column. */
  readonly #sums = new Map<bigint | undefined, bigint>();
  #total = 0n;
  #pruneAt = 1_000;

  /** No later window begins below `floor()`. */
  add(row: Row, at: bigint | undefined, floor: () => bigint | undefined): void {
    const hash = createHash('sha256').update(jsonText(row)).digest().readBigUInt64BE();
    this.#total += hash;
    this.#sums.set(at, (this.#sums.get(at) ?? 0n) + hash);
    if (this.#sums.size < this.#pruneAt) return;
    const lowest = floor();
    for (const place of this.#sums.keys()) if (isBelow(place, lowest)) this.#sums.delete(place);
    this.#pruneAt = 1_000 + 2 * this.#sums.size;
  }

  ofAll(): string {
    return String(this.#total);
  }

  /** Of the rows from a place on, and those that have none. */
  from(start: bigint | undefined): string {
    let sum = 0n;
    for (const [place, part] of this.#sums) if (!isBelow(place, start)) sum += part;
    return String(sum);
  }
}

function isBelow(place: bigint | undefined, bound: bigint | undefined): boolean {
  return place !== undefined && bound !== undefined && place < bound;
}

export function jsonText(value: unknown): string {
  return JSON.stringify(value, (_, part) =>
    typeof part === 'bigint' || part instanceof RegExp ? String(part) : part,
  );
}
