import type { XXHashAPI } from 'xxhash-wasm';
import type { Fingerprint, ParsedRecord } from '../../delivery/parsed-record.js';

// A fingerprint has 96 bits: XXH64 and XXH32 of the record, under a random seed that the source never sees. Among
// 100 million stored ones, the chance that any of 100 million new records matches by accident is about
// 10^16 / 2^96, or one in 8 * 10^12.

/** An entry is a fingerprint and then its key's `bsk`, which makes four 32-bit words. */
export const entryWords = 4;

/** Stored in place of a fingerprint for a key that may have a row, and whose next record must be parsed. */
export const unmatchable: Fingerprint = [0, 0, 0];
/** Stored in place of a fingerprint for a key that has no row. */
export const gone: Fingerprint = [0, 0, 1];

/**
 * That of a withheld record would be a hash of personal data, and would let later loads stage its text unread. A flagged
 * record is read again by each load, as a rejected one is.
 */
export function fingerprintToKeep({
  fingerprint,
  withheld,
  flags,
}: Pick<ParsedRecord, 'fingerprint' | 'withheld' | 'flags'>): Fingerprint {
  return fingerprint && !withheld && !flags ? fingerprint : unmatchable;
}

export interface ByteRanges {
  readonly bytes: Uint8Array;
  readonly starts: ArrayLike<number>;
  readonly ends: ArrayLike<number>;
}

let loading: Promise<XXHashAPI> | undefined;

/** Room for the entries of some records, so that taking a fingerprint allocates nothing. */
export class FingerprintBuffer {
  readonly words: Int32Array;
  readonly #wide: BigUint64Array;
  readonly #hashes: XXHashAPI;
  readonly #seed: number;
  readonly #wideSeed: bigint;

  private constructor(hashes: XXHashAPI, seed: number, capacity: number) {
    this.words = new Int32Array(capacity * entryWords);
    this.#wide = new BigUint64Array(this.words.buffer);
    this.#hashes = hashes;
    this.#seed = seed >>> 0;
    this.#wideSeed = BigInt(seed);
  }

  static async create(seed: number, capacity: number): Promise<FingerprintBuffer> {
    loading ??= import('xxhash-wasm').then(({ default: load }) => load());
    return new FingerprintBuffer(await loading, seed, capacity);
  }

  /** Takes the fingerprints of the ranges from `first` up to `last`. An empty range matches nothing. */
  hash({ bytes, starts, ends }: ByteRanges, first: number, last: number): this {
    // Asking a Buffer for its memory is a call out of JavaScript, so it is made only once.
    const { buffer, byteOffset } = bytes;
    for (let place = 0; place < last - first; place++) {
      const start = starts[first + place] as number;
      const range = new Uint8Array(buffer, byteOffset + start, (ends[first + place] as number) - start);
      this.#wide[2 * place] = this.#hashes.h64Raw(range, this.#wideSeed);
      this.words[entryWords * place + 2] = this.#hashes.h32Raw(range, this.#seed);
      this.words[entryWords * place + 3] = 0;
      if (range.length === 0) this.words.set(unmatchable, entryWords * place);
    }
    return this;
  }

  fingerprintAt(place: number): Fingerprint {
    const { words } = this;
    const at = entryWords * place;
    return [words[at] as number, words[at + 1] as number, words[at + 2] as number];
  }

  /** The key that `FingerprintIndex.find` found, or 0. */
  keyAt(place: number): number {
    return this.words[entryWords * place + 3] as number;
  }
}
