import { createHash } from 'node:crypto';
import { jsonText } from '../values/json-text.js';
import type { Row } from '../values/row-maker.js';

/** Computes the checksums of a read for a source that cannot do so itself. The order of the rows does not matter. */
export class OverlapChecksum {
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
