import type { Counts } from '../../model/records/records.js';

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

/** The bit beside a record's outcome that says that it is staged. */
const staged = 8;
const pageBits = 14;
const pageMask = 2 ** pageBits - 1;

/** Remembers each record's key and outcome by its ordinal, and counts the outcomes. It takes five bytes a record. */
export class RecordTally {
  length: number = 0;
  /** Rejects without a key that count as suppressed because they name an erased person. They may still be another key's record. */
  suppressedKeyless: number = 0;
  /** The ordinals of records that would be rejected, and count as suppressed because they are an erased person's. */
  readonly suppressedRejects: Set<number> = new Set();
  /** The ordinals of records that have no delimiter, and whose text is not a known key. */
  readonly unsplit: Set<number> = new Set();
  readonly #keys: (Uint32Array | Float64Array)[] = [];
  readonly #states: Uint8Array[] = [];
  readonly #counts = new Int32Array(staged);

  /** Gives the record's ordinal. It counts as unchanged until it gets another outcome. */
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

  outcomeOf(ordinal: number): Outcome {
    return ((this.#states[ordinal >>> pageBits]?.[ordinal & pageMask] as number) & ~staged) as Outcome;
  }

  isRejected(ordinal: number): boolean {
    return this.outcomeOf(ordinal) === outcomes.rejected;
  }

  /** Sets the outcome, and says whether it differs from before. */
  setOutcome(ordinal: number, outcome: Outcome): boolean {
    const page = this.#states[ordinal >>> pageBits] as Uint8Array;
    const before = page[ordinal & pageMask] as number;
    page[ordinal & pageMask] = (before & staged) | outcome;
    (this.#counts[before & ~staged] as number)--;
    (this.#counts[outcome] as number)++;
    return (before & ~staged) !== outcome;
  }

  /** Takes the answers of the privacy screen, in which a suppressed record is missing, and gives the other records. */
  countSuppressed<Item extends { readonly ordinal: number }>(
    records: readonly Item[],
    screened: readonly (Item | undefined)[],
  ): Item[] {
    for (const [index, { ordinal }] of records.entries())
      if (!screened[index]) this.setOutcome(ordinal, outcomes.suppressed);
    return screened.filter((record) => record !== undefined);
  }

  /** Notes that the record is staged, and says whether that is new. */
  setStaged(ordinal: number): boolean {
    const page = this.#states[ordinal >>> pageBits] as Uint8Array;
    const before = page[ordinal & pageMask] as number;
    page[ordinal & pageMask] = before | staged;
    return (before & staged) === 0;
  }

  /** The number of rejected records without a readable key. */
  keylessRejects(): number {
    let count = this.suppressedKeyless;
    // A line without a delimiter is a damaged record only if a good record follows it. At the end it is a footnote.
    let unsplit = 0;
    for (let ordinal = 0; this.#counts[outcomes.rejected] && ordinal < this.length; ordinal++) {
      if (!this.isRejected(ordinal)) {
        count += unsplit;
        unsplit = 0;
      } else if (this.keyOf(ordinal) === 0) count++;
      else if (this.unsplit.has(ordinal)) unsplit++;
    }
    return count;
  }

  /** `notFetched` is the number of records that the database compared and found unchanged. */
  counts(notFetched: number = 0): Counts {
    const read = this.length + notFetched;
    const [, added = 0, changed = 0, deleted = 0, duplicate = 0, rejected = 0, suppressed = 0] = this.#counts;
    const unchanged = read - added - changed - deleted - duplicate - rejected - suppressed;
    return { read, added, changed, unchanged, deleted, duplicate, rejected, suppressed };
  }
}
