import type { Fingerprint } from '../../delivery/parsed-record.js';
import { sizes } from '../../model/sizes.js';
import { KeySet } from '../tally/key-set.js';
import { entryWords } from './fingerprint.js';

/** The fingerprints of a table's last full delivery. Each load appends those that changed; the last entry of a key counts. */
export class FingerprintLog {
  #words: Int32Array;
  #length: number;
  readonly #storedLength: number;
  readonly #storedSegments: number;
  #usable = true;

  constructor(segments: readonly Uint8Array[]) {
    const length = segments.reduce((sum, segment) => sum + segment.length, 0) / 4;
    this.#words = new Int32Array(length + Math.max(256, length >> 5) * entryWords);
    const bytes = new Uint8Array(this.#words.buffer);
    let offset = 0;
    for (const segment of segments) {
      bytes.set(segment, offset);
      offset += segment.length;
    }
    this.#length = length;
    this.#storedLength = length;
    this.#storedSegments = segments.length;
  }

  /** False once a key has not fitted in. */
  get usable(): boolean {
    return this.#usable;
  }

  get entries(): Int32Array {
    return this.#words.subarray(0, this.#length);
  }

  add(bsk: number, fingerprint: Fingerprint): void {
    this.#usable &&= bsk < 2 ** 31 && this.#length < sizes.maxFingerprints * entryWords;
    if (!this.#usable) return;
    if (this.#length === this.#words.length) {
      const grown = new Int32Array(this.#length * 2);
      grown.set(this.#words);
      this.#words = grown;
    }
    for (let word = 0; word < 3; word++) this.#words[this.#length++] = fingerprint[word] as number;
    this.#words[this.#length++] = bsk;
  }

  /** Gives the segments to store after the first `kept` stored ones. Once much of the log is outdated, it replaces them all. */
  toStore(liveKeys: number): { kept: number; segments: Uint8Array[] } | undefined {
    if (!this.#usable) return undefined;
    const wasteful =
      this.#length / entryWords > 1.3 * liveKeys || this.#storedSegments > 100 + liveKeys / 30_000;
    const kept = wasteful ? 0 : this.#storedSegments;
    const words = kept === 0 ? inBucketOrder(this.#compacted()) : this.entries.subarray(this.#storedLength);
    const segments: Uint8Array[] = [];
    const segmentWords = sizes.fingerprintsPerSegment * entryWords;
    do {
      const part = words.subarray(segments.length * segmentWords, (segments.length + 1) * segmentWords);
      segments.push(new Uint8Array(part.slice().buffer));
    } while (segments.length * segmentWords < words.length);
    return { kept, segments };
  }

  #compacted(): Int32Array {
    const words = this.#words;
    const seen = new KeySet();
    let start = this.#length;
    for (let at = this.#length - entryWords; at >= 0; at -= entryWords) {
      const outdated = !seen.add(words[at + 3] as number);
      if (outdated || (words[at] === 0 && words[at + 1] === 0 && words[at + 2] !== 0)) continue;
      start -= entryWords;
      for (let word = 0; word < entryWords; word++) words[start + word] = words[at + word] as number;
    }
    return words.subarray(start, this.#length);
  }
}

/** Ordered by their first eight bits, entries go into the index faster on every later load. */
function inBucketOrder(words: Int32Array): Int32Array {
  const starts = new Int32Array(257);
  for (let at = 0; at < words.length; at += entryWords)
    (starts[((words[at] as number) >>> 24) + 1] as number) += entryWords;
  for (let bucket = 1; bucket < starts.length; bucket++)
    (starts[bucket] as number) += starts[bucket - 1] as number;
  const ordered = new Int32Array(words.length);
  for (let at = 0; at < words.length; at += entryWords) {
    const bucket = (words[at] as number) >>> 24;
    for (let word = 0; word < entryWords; word++)
      ordered[(starts[bucket] as number)++] = words[at + word] as number;
  }
  return ordered;
}
