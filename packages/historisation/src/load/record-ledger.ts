import type { Counts } from '../model/records/records.js';

export const outcomes = {
  unchanged: 0,
  added: 1,
  changed: 2,
  deleted: 3,
  duplicate: 4,
  rejected: 5,
  suppressed: 6,
} as const;
export type Outcome = (typeof outcomes)[keyof typeof outcomes];

const staged = 8;
const pageBits = 14;
const pageMask = 2 ** pageBits - 1;

/** The key and the outcome of each record of a delivery, by its ordinal, in five bytes a record while keys fit 32 bits. */
export class RecordLedger {
  length: number = 0;
  /** Rejects without a key that count as suppressed, because they name an erased person. Each may be another's. */
  suppressedKeyless: number = 0;
  /** The ordinals of records that have no delimiter, and whose text is no known key. */
  readonly unsplit: Set<number> = new Set();
  readonly #keys: (Uint32Array | Float64Array)[] = [];
  readonly #states: Uint8Array[] = [];
  readonly #tally = new Int32Array(staged);

  /** The record counts as unchanged until it is settled otherwise. */
  add(bsk: number): number {
    if ((this.length & pageMask) === 0) {
      this.#keys.push(new Uint32Array(pageMask + 1));
      this.#states.push(new Uint8Array(pageMask + 1));
    }
    this.setKey(this.length, bsk);
    return this.length++;
  }

  /** 0 where the record has no readable key. */
  keyOf(ordinal: number): number {
    return this.#keys[ordinal >>> pageBits]?.[ordinal & pageMask] ?? 0;
  }

  setKey(ordinal: number, bsk: number): void {
    let page = this.#keys[ordinal >>> pageBits] as Uint32Array | Float64Array;
    if (bsk >= 2 ** 32 && page instanceof Uint32Array) {
      page = Float64Array.from(page);
      this.#keys[ordinal >>> pageBits] = page;
    }
    page[ordinal & pageMask] = bsk;
  }

  /** Sets the outcome, and says whether it differs from before. */
  settle(ordinal: number, outcome: Outcome): boolean {
    const page = this.#states[ordinal >>> pageBits] as Uint8Array;
    const before = page[ordinal & pageMask] as number;
    page[ordinal & pageMask] = (before & staged) | outcome;
    (this.#tally[before & ~staged] as number)--;
    (this.#tally[outcome] as number)++;
    return (before & ~staged) !== outcome;
  }

  /** Notes that the record is in TSA, and says whether that is new. */
  stage(ordinal: number): boolean {
    const page = this.#states[ordinal >>> pageBits] as Uint8Array;
    const before = page[ordinal & pageMask] as number;
    page[ordinal & pageMask] = before | staged;
    return (before & staged) === 0;
  }

  /** The number of rejected records without a readable key. */
  keylessRejects(): number {
    let count = this.suppressedKeyless;
    // Under the last sound record, a line without a delimiter is a note.
    let unsplit = 0;
    for (let ordinal = 0; this.#tally[outcomes.rejected] && ordinal < this.length; ordinal++) {
      const state = this.#states[ordinal >>> pageBits]?.[ordinal & pageMask] as number;
      if ((state & ~staged) !== outcomes.rejected) {
        count += unsplit;
        unsplit = 0;
      } else if (this.keyOf(ordinal) === 0) count++;
      else if (this.unsplit.has(ordinal)) unsplit++;
    }
    return count;
  }

  /** `unseen` records were found unchanged without being fetched. */
  counts(unseen: number = 0): Counts {
    const read = this.length + unseen;
    const [, added = 0, changed = 0, deleted = 0, duplicate = 0, rejected = 0, suppressed = 0] = this.#tally;
    const unchanged = read - added - changed - deleted - duplicate - rejected - suppressed;
    return { read, added, changed, unchanged, deleted, duplicate, rejected, suppressed };
  }
}
