import type { XXHashAPI } from 'xxhash-wasm';
import type { Fingerprint, ParsedRecord } from '../../delivery/parsed-record.js';
import { sizes } from '../../model/sizes.js';

// A fingerprint has 96 bits: XXH64 and XXH32 of the record, under a random seed that the source never sees. Among
// 100 million stored ones, the chance that any of 100 million new records matches by accident is about
// 10^16 / 2^96, or one in 8 * 10^12.

/** An entry is a fingerprint and then its key's `bsk`, which makes four 32-bit words. */
export const entryWords = 4;

/** Stored in place of a fingerprint for a key that may have a row, and whose next record must be parsed. */
export const unmatchable: Fingerprint = [0, 0, 0];
/** Stored in place of a fingerprint for a key that has no row. */
export const gone: Fingerprint = [0, 0, 1];

/** That of a withheld record would be a hash of personal data, and would let later loads stage its text unread. */
export function fingerprintToKeep({ fingerprint, withheld }: ParsedRecord): Fingerprint {
  return fingerprint && !withheld ? fingerprint : unmatchable;
}

let loading: Promise<XXHashAPI> | undefined;

/** Room for the entries of one turn's records, so that taking a fingerprint allocates nothing. */
export class FingerprintBuffer {
  readonly words: Int32Array = new Int32Array(sizes.recordsPerTurn * entryWords);
  readonly #wide = new BigUint64Array(this.words.buffer);
  readonly #hashes: XXHashAPI;
  readonly #seed: number;
  readonly #wideSeed: bigint;
  #memory = new ArrayBuffer(0);
  #scratch: Buffer = Buffer.from(this.#memory);

  private constructor(hashes: XXHashAPI, seed: number) {
    this.#hashes = hashes;
    this.#seed = seed >>> 0;
    this.#wideSeed = BigInt(seed);
  }

  static async create(seed: number): Promise<FingerprintBuffer> {
    loading ??= import('xxhash-wasm').then(({ default: load }) => load());
    return new FingerprintBuffer(await loading, seed);
  }

  hashBytes(place: number, bytes: Uint8Array): void {
    this.#wide[2 * place] = this.#hashes.h64Raw(bytes, this.#wideSeed);
    this.words[entryWords * place + 2] = this.#hashes.h32Raw(bytes, this.#seed);
  }

  /** The text must be well formed. Without a text, the entry matches nothing. */
  hashText(place: number, text: string | undefined): void {
    if (text === undefined) {
      this.words.set(unmatchable, entryWords * place);
      return;
    }
    if (3 * text.length > this.#scratch.length) {
      this.#memory = new ArrayBuffer(6 * text.length);
      this.#scratch = Buffer.from(this.#memory);
    }
    this.hashBytes(place, new Uint8Array(this.#memory, 0, this.#scratch.write(text)));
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
