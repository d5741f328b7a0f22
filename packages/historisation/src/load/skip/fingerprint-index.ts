import { KeySet } from '../tally/key-set.js';
import { entryWords, type FingerprintBuffer } from './fingerprint.js';

/** A hash table of the stored fingerprints that can be trusted, in buckets by their first bits. */
export class FingerprintIndex {
  /** The number of fingerprints that `find` has found. */
  matches: number = 0;
  readonly #entries: Int32Array;
  /** Bucket `b` is the words from `#starts[b]` to `#starts[b + 1]`. */
  readonly #starts: Int32Array;
  readonly #shift: number;
  readonly #foundAgain = new KeySet();

  /** Leaves out the `stale` keys, and adds each key of the log that is not `gone` to `mayBeAlive`. */
  constructor(log: Int32Array, stale: KeySet, mayBeAlive: KeySet) {
    // With about four entries a bucket, the list of buckets stays in the processor's cache.
    const bits = Math.max(1, Math.ceil(Math.log2(1 + log.length / entryWords)) - 2);
    this.#shift = 32 - bits;
    this.#starts = new Int32Array(2 ** bits + 1);
    const trusted = this.#count(log, stale, mayBeAlive);
    for (let bucket = 1; bucket < this.#starts.length; bucket++) {
      (this.#starts[bucket] as number) += this.#starts[bucket - 1] as number;
    }
    this.#entries = new Int32Array((this.#starts.at(-1) as number) + entryWords);
    this.#fill(log, trusted);
  }

  /** Counts the words of each bucket, and says for each entry whether it is its key's latest and can be trusted. */
  #count(log: Int32Array, stale: KeySet, mayBeAlive: KeySet): Uint8Array {
    const seen = new KeySet();
    const [starts, shift] = [this.#starts, this.#shift];
    const trusted = new Uint8Array(log.length / entryWords);
    for (let entry = trusted.length - 1; entry >= 0; entry--) {
      const at = entry * entryWords;
      const bsk = log[at + 3] as number;
      if (!seen.add(bsk)) continue;
      const isPlaceholder = log[at] === 0 && log[at + 1] === 0;
      if (!isPlaceholder || log[at + 2] === 0) mayBeAlive.add(bsk);
      if (isPlaceholder || stale.has(bsk)) continue;
      trusted[entry] = 1;
      (starts[(log[at] as number) >>> shift] as number) += entryWords;
    }
    return trusted;
  }

  /** Fills each bucket from its end, so that `#starts` ends up with the starts. */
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
