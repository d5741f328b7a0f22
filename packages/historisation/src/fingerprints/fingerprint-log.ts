import { hash } from 'node:crypto';
import { KeyMarks, mark } from './key-marks.js';

// The fingerprints of a table's last full delivery are a log of 16-byte entries: the first 96 bits of a record's
// SHA-256, then its key's `bsk`. A key's last entry counts. Among 100 million entries, the chance that any of 100
// million new records matches one by accident is 10^16 / 2^96, or about one in 8 * 10^12.

const entryWords = 4;
const segmentWords = 2 ** 18;
/** With more, the index would outgrow 256 MB. Larger tables are compared by value. */
const mostEntries = 2 ** 25;

/** Entries with these in place of a fingerprint say that a key has none: it may be alive, or it is not. */
export const unmatchable = '\0'.repeat(12);
export const gone = `${'\0'.repeat(11)}\x01`;

/** A fingerprint is a string of bytes, which Node returns three times as fast as a Buffer. */
export function fingerprintOf(record: Uint8Array | string): string {
  return hash('sha256', record, 'binary');
}

function word(fingerprint: string, at: number): number {
  return (
    fingerprint.charCodeAt(at) |
    (fingerprint.charCodeAt(at + 1) << 8) |
    (fingerprint.charCodeAt(at + 2) << 16) |
    (fingerprint.charCodeAt(at + 3) << 24)
  );
}

export class FingerprintLog {
  #words: Int32Array;
  #length: number;
  readonly #storedLength: number;
  readonly #storedSegments: number;
  /** Open addressing: each slot holds an entry's number plus one. */
  readonly #slots: Int32Array;
  #usable = true;

  /** Marks the keys that may be alive as candidates. Keys that are marked stale will not be found. */
  constructor(segments: readonly Uint8Array[], marks: KeyMarks) {
    const length = segments.reduce((sum, segment) => sum + segment.length, 0) / 4;
    const words = new Int32Array(length + Math.max(1024, (length >> 5) * entryWords));
    const bytes = new Uint8Array(words.buffer);
    segments.reduce((offset, segment) => {
      bytes.set(segment, offset);
      return offset + segment.length;
    }, 0);

    const slots = new Int32Array(2 ** Math.ceil(Math.log2(1 + (1.5 * length) / entryWords)));
    const mask = slots.length - 1;
    for (let at = length - entryWords; at >= 0; at -= entryWords) {
      const special = words[at] === 0 && words[at + 1] === 0;
      const bsk = words[at + 3] as number;
      if (special && words[at + 2] !== 0) {
        marks.add(bsk, mark.indexed);
      } else if ((marks.get(bsk) & mark.indexed) === 0) {
        if (marks.add(bsk, mark.indexed | mark.candidate) & mark.stale || special) continue;
        let slot = (words[at] as number) & mask;
        while (slots[slot] !== 0) slot = (slot + 1) & mask;
        slots[slot] = at / entryWords + 1;
      }
    }
    this.#words = words;
    this.#slots = slots;
    this.#length = length;
    this.#storedLength = length;
    this.#storedSegments = segments.length;
  }

  /** The key whose record had this fingerprint when the log was stored, or 0. */
  find(fingerprint: string): number {
    const words = this.#words;
    const slots = this.#slots;
    const mask = slots.length - 1;
    const first = word(fingerprint, 0);
    for (let slot = first & mask; slots[slot] !== 0; slot = (slot + 1) & mask) {
      const at = ((slots[slot] as number) - 1) * entryWords;
      if (
        words[at] === first &&
        words[at + 1] === word(fingerprint, 4) &&
        words[at + 2] === word(fingerprint, 8)
      ) {
        return words[at + 3] as number;
      }
    }
    return 0;
  }

  add(bsk: number, fingerprint: string): void {
    this.#usable &&= bsk < 2 ** 31 && this.#length < mostEntries * entryWords;
    if (!this.#usable) return;
    if (this.#length === this.#words.length) {
      const grown = new Int32Array(this.#length * 2);
      grown.set(this.#words);
      this.#words = grown;
    }
    const at = this.#length;
    for (let index = 0; index < 3; index++) this.#words[at + index] = word(fingerprint, index * 4);
    this.#words[at + 3] = bsk;
    this.#length += entryWords;
  }

  /** What to store: the new entries after the `kept` segments or, once much of the log is outdated, all anew. */
  toStore(liveKeys: number): { kept: number; segments: Uint8Array[] } | undefined {
    if (!this.#usable) return undefined;
    const wasteful =
      this.#length / entryWords > 1.3 * liveKeys || this.#storedSegments > 100 + liveKeys / 30_000;
    const words = wasteful ? this.#compacted() : this.#words.subarray(this.#storedLength, this.#length);
    const segments: Uint8Array[] = [];
    do {
      const part = words.subarray(segments.length * segmentWords, (segments.length + 1) * segmentWords);
      segments.push(new Uint8Array(part.slice().buffer));
    } while (segments.length * segmentWords < words.length);
    return { kept: wasteful ? 0 : this.#storedSegments, segments };
  }

  #compacted(): Int32Array {
    const words = this.#words;
    const passed = new KeyMarks();
    let start = this.#length;
    for (let at = this.#length - entryWords; at >= 0; at -= entryWords) {
      const outdated = passed.add(words[at + 3] as number, mark.indexed) !== 0;
      if (outdated || (words[at] === 0 && words[at + 1] === 0 && words[at + 2] !== 0)) continue;
      start -= entryWords;
      for (let index = 0; index < entryWords; index++) words[start + index] = words[at + index] as number;
    }
    return words.subarray(start, this.#length);
  }
}
