import { KeySet } from '../tally/key-set.js';
import { entryWords, type FingerprintBuffer, gone } from './fingerprint.js';
import { intoBuckets } from './fingerprint-buckets.js';
import type { FingerprintLog } from './fingerprint-log.js';

/** A hash table of the stored fingerprints that can be trusted, in buckets by their first bits. */
export class FingerprintIndex {
  /** The number of fingerprints that `find` has found. */
  matches: number = 0;
  readonly #entries: Int32Array;
  readonly #starts: Int32Array;
  readonly #shift: number;
  readonly #foundAgain = new KeySet();

  /** Leaves out the `stale` keys, and adds each key of the log that is not `gone` to `mayBeAlive`. */
  constructor(log: FingerprintLog, stale: KeySet, mayBeAlive: KeySet) {
    // With about four entries a bucket, the list of buckets stays in the processor's cache.
    const bits = Math.max(1, Math.ceil(Math.log2(1 + log.size)) - 2);
    const { entries, starts } = intoBuckets(log.segments(), bits, (bsk, placeholder) => {
      if (placeholder !== gone) mayBeAlive.add(bsk);
      return !placeholder && !stale.has(bsk);
    });
    this.#entries = entries;
    this.#starts = starts;
    this.#shift = 32 - bits;
  }

  /** Marks an entry as found by negating its key, which costs nothing while the entry is in the processor's cache. */
  #markFound(at: number): number {
    const bsk = this.#entries[at] as number;
    if (bsk < 0) this.#foundAgain.add(-bsk);
    else this.#entries[at] = -bsk;
    this.matches++;
    return Math.abs(bsk);
  }

  /** Visits each key that was found, and visits it a second time if it was found more than once. */
  forEachMatch(visit: (bsk: number) => void): void {
    const entries = this.#entries;
    for (let at = 3; at < entries.length; at += entryWords)
      if ((entries[at] as number) < 0) visit(-(entries[at] as number));
    for (const bsk of this.#foundAgain.toArray()) visit(bsk);
  }

  /** Looks up the first `count` fingerprints of the buffer, and writes each one's key, or 0, beside it. */
  find({ words }: FingerprintBuffer, count: number): void {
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
          bsk = this.#markFound(to + 3);
        }
      }
      words[at + 3] = bsk;
    }
  }
}
