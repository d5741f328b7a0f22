import type { Fingerprint } from '../../delivery/parsed-record.js';
import { sizes } from '../../model/sizes.js';
import { entryWords, gone } from './fingerprint.js';
import { intoBuckets } from './fingerprint-buckets.js';

const firstWords = 256 * entryWords;

/** The fingerprints of a table's last full delivery. Each load appends those that changed; the last entry of a key counts. */
export class FingerprintLog {
  /** The number of entries. */
  size: number = 0;
  /** False once a key has not fitted in. */
  usable: boolean = true;
  /** The stored segments, and then the added ones that are full. */
  readonly #full: Int32Array[];
  readonly #storedSegments: number;
  #last = new Int32Array(0);
  #length = 0;

  constructor(stored: readonly Uint8Array[]) {
    // A copy starts at a whole word.
    this.#full = stored.map((segment) => new Int32Array(new Uint8Array(segment).buffer));
    this.#storedSegments = stored.length;
    for (const segment of this.#full) this.size += segment.length / entryWords;
  }

  segments(): Int32Array[] {
    return [...this.#full, this.#last.subarray(0, this.#length)];
  }

  add(bsk: number, fingerprint: Fingerprint): void {
    this.usable &&= bsk < 2 ** 31 && this.size < sizes.maxFingerprints;
    if (!this.usable) return;
    if (this.#length === this.#last.length) this.#makeRoom();
    for (let word = 0; word < 3; word++) this.#last[this.#length++] = fingerprint[word] as number;
    this.#last[this.#length++] = bsk;
    this.size++;
  }

  /** The first segment starts small, so that a small load does not allocate a megabyte. */
  #makeRoom(): void {
    const segmentWords = sizes.fingerprintsPerSegment * entryWords;
    const filled = this.#last;
    this.#last = new Int32Array(filled.length === 0 ? Math.min(firstWords, segmentWords) : segmentWords);
    if (filled.length < segmentWords) this.#last.set(filled);
    else {
      this.#full.push(filled);
      this.#length = 0;
    }
  }

  /** Gives the segments to store after the first `kept` stored ones. Once much of the log is outdated, it replaces them all. */
  toStore(liveKeys: number): { kept: number; segments: Uint8Array[] } | undefined {
    if (!this.usable) return undefined;
    const wasteful = this.size > 1.3 * liveKeys || this.#storedSegments > 100 + liveKeys / 30_000;
    const kept = wasteful ? 0 : this.#storedSegments;
    const segments = kept === 0 ? this.#compacted() : this.segments().slice(kept);
    return {
      kept,
      segments: segments.map((words) => new Uint8Array(words.buffer, words.byteOffset, words.byteLength)),
    };
  }

  /** Ordered by their first eight bits, entries go into the index faster on every later load. */
  #compacted(): Int32Array[] {
    const { entries } = intoBuckets(this.segments(), 8, (_, placeholder) => placeholder !== gone);
    const words = entries.subarray(0, -entryWords);
    const step = sizes.fingerprintsPerSegment * entryWords;
    const count = Math.max(1, Math.ceil(words.length / step));
    return Array.from({ length: count }, (_, index) => words.subarray(index * step, (index + 1) * step));
  }
}
