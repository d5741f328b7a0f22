import { entryWords, type FingerprintSheet } from './fingerprint.js';
import { KeyMarks, mark } from './key-marks.js';

/** The stored fingerprints that can be trusted, in buckets by their first bits. */
export class FingerprintIndex {
  readonly #entries: Int32Array;
  /** Bucket `b` is the words from `#starts[b]` to `#starts[b + 1]`. */
  readonly #starts: Int32Array;
  readonly #shift: number;
  readonly #metAgain = new KeyMarks();

  /** Leaves out keys that are marked stale, and marks all that may be alive as candidates. */
  constructor(log: Int32Array, marks: KeyMarks) {
    // With about four entries a bucket, the list of buckets stays in the processor's cache.
    const bits = Math.max(1, Math.ceil(Math.log2(1 + log.length / entryWords)) - 2);
    this.#shift = 32 - bits;
    this.#starts = new Int32Array(2 ** bits + 1);
    const trusted = this.#count(log, marks);
    for (let bucket = 1; bucket < this.#starts.length; bucket++) {
      (this.#starts[bucket] as number) += this.#starts[bucket - 1] as number;
    }
    this.#entries = new Int32Array((this.#starts.at(-1) as number) + entryWords);
    this.#fill(log, trusted);
  }

  #count(log: Int32Array, marks: KeyMarks): Uint8Array {
    const [starts, shift] = [this.#starts, this.#shift];
    const trusted = new Uint8Array(log.length / entryWords);
    for (let entry = trusted.length - 1; entry >= 0; entry--) {
      const at = entry * entryWords;
      const bsk = log[at + 3] as number;
      const hasNone = log[at] === 0 && log[at + 1] === 0;
      const before = marks.get(bsk);
      if (before & mark.indexed) continue;
      marks.add(bsk, hasNone && log[at + 2] !== 0 ? mark.indexed : mark.indexed | mark.candidate);
      if (hasNone || before & mark.stale) continue;
      trusted[entry] = 1;
      (starts[(log[at] as number) >>> shift] as number) += entryWords;
    }
    return trusted;
  }

  /** Each bucket fills from its end, which leaves its start in the list. */
  #fill(log: Int32Array, trusted: Uint8Array): void {
    const [entries, starts, shift] = [this.#entries, this.#starts, this.#shift];
    for (let entry = 0; entry < trusted.length; entry++) {
      if (trusted[entry] === 0) continue;
      const at = entry * entryWords;
      const bucket = (log[at] as number) >>> shift;
      const to = (starts[bucket] as number) - entryWords;
      starts[bucket] = to;
      for (let word = 0; word < entryWords; word++) entries[to + word] = log[at + word] as number;
    }
  }

  /** A met entry has its key negated, which costs nothing while it is in the processor's cache. */
  #meet(at: number): number {
    const bsk = this.#entries[at] as number;
    if (bsk < 0) this.#metAgain.add(-bsk, mark.met);
    else this.#entries[at] = -bsk;
    return Math.abs(bsk);
  }

  /** Marks the keys that were found, once the delivery has been read. */
  markFound(marks: KeyMarks): void {
    const entries = this.#entries;
    for (let at = 3; at < entries.length; at += entryWords)
      if ((entries[at] as number) < 0) marks.meet(-(entries[at] as number));
    for (const bsk of this.#metAgain.having(mark.met)) marks.meet(bsk);
  }

  /** Enters the keys of the sheet's first fingerprints there. */
  find({ words }: FingerprintSheet, count: number): void {
    const [entries, starts, shift] = [this.#entries, this.#starts, this.#shift];
    const end = count * entryWords;
    // Nearly every look-up misses the processor's cache. This loop only fetches, so that those waits overlap.
    for (let at = 0; at < end; at += entryWords) {
      const bucket = (words[at] as number) >>> shift;
      words[at + 3] =
        (entries[starts[bucket] as number] as number) ^ (entries[starts[bucket + 1] as number] as number);
    }
    for (let at = 0; at < end; at += entryWords) {
      const first = words[at] as number;
      const last = starts[(first >>> shift) + 1] as number;
      let bsk = 0;
      for (let to = starts[first >>> shift] as number; to < last && bsk === 0; to += entryWords) {
        if (entries[to] === first && entries[to + 1] === words[at + 1] && entries[to + 2] === words[at + 2]) {
          bsk = this.#meet(to + 3);
        }
      }
      words[at + 3] = bsk;
    }
  }
}
