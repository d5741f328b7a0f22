import type { XXHashAPI } from 'xxhash-wasm';

// A fingerprint has 96 bits: XXH64 and XXH32 of the record, under a random seed that the source never sees. Among
// 100 million stored ones, the chance that any of 100 million new records matches by accident is about
// 10^16 / 2^96, or one in 8 * 10^12.

export type Fingerprint = readonly [number, number, number];

/** A fingerprint is followed by its key's `bsk`, which makes four 32-bit words. */
export const entryWords = 4;

/** In place of a fingerprint, these say that a key has none: it may be alive, or it is not. */
export const unmatchable: Fingerprint = [0, 0, 0];
export const gone: Fingerprint = [0, 0, 1];

let loading: Promise<XXHashAPI> | undefined;

/** Room for the fingerprints of a few hundred records, so that taking one allocates nothing. */
export class FingerprintSheet {
  readonly words: Int32Array;
  readonly #wide: BigUint64Array;
  readonly #hashes: XXHashAPI;
  readonly #seed: number;
  readonly #wideSeed: bigint;
  #memory = new ArrayBuffer(0);
  #scratch: Buffer = Buffer.from(this.#memory);

  private constructor(hashes: XXHashAPI, seed: number, size: number) {
    this.words = new Int32Array(size * entryWords);
    this.#wide = new BigUint64Array(this.words.buffer);
    this.#hashes = hashes;
    this.#seed = seed >>> 0;
    this.#wideSeed = BigInt(seed);
  }

  static async create(seed: number, size: number): Promise<FingerprintSheet> {
    loading ??= import('xxhash-wasm').then(({ default: load }) => load());
    return new FingerprintSheet(await loading, seed, size);
  }

  take(index: number, bytes: Uint8Array): void {
    this.#wide[2 * index] = this.#hashes.h64Raw(bytes, this.#wideSeed);
    this.words[entryWords * index + 2] = this.#hashes.h32Raw(bytes, this.#seed);
  }

  /** No text, no fingerprint. The text must be well formed. */
  takeText(index: number, text: string | undefined): void {
    if (text === undefined) {
      this.words.set(unmatchable, entryWords * index);
      return;
    }
    if (3 * text.length > this.#scratch.length) {
      this.#memory = new ArrayBuffer(6 * text.length);
      this.#scratch = Buffer.from(this.#memory);
    }
    this.take(index, new Uint8Array(this.#memory, 0, this.#scratch.write(text)));
  }

  fingerprint(index: number): Fingerprint {
    const { words } = this;
    const at = entryWords * index;
    return [words[at] as number, words[at + 1] as number, words[at + 2] as number];
  }

  /** The key that `FingerprintIndex.find` found, or 0. */
  key(index: number): number {
    return this.words[entryWords * index + 3] as number;
  }
}
