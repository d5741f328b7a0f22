import { randomInt } from 'node:crypto';
import type { KnownKeys } from '../model/number-keys.js';

/**
 * Keys and their UIDs in typed arrays. For a million keys a `Map` takes several times as long, mostly in the garbage
 * collector, and it keeps alive every chunk of a file that one of its keys was sliced from.
 */
export class PackedKeys implements KnownKeys {
  // The seed is random, so that no input makes its keys collide every time.
  readonly #seed = randomInt(2 ** 31);
  /** Pairs of a hash and an entry's number from 1, at most half in use. Open addressing. */
  #slots = new Int32Array(256);
  /** Entry n's key is `#text` from `#ends[n - 1]` to `#ends[n]`. */
  #text = new Uint16Array(1024);
  readonly #ends: number[] = [0];
  readonly #uids: number[] = [];

  get size(): number {
    return this.#uids.length;
  }

  get characters(): number {
    return this.#ends[this.size] as number;
  }

  get(key: string): number | undefined {
    const entry = this.#slots[this.#slotOf(key, this.#hash(key)) + 1] as number;
    return entry === 0 ? undefined : this.#uids[entry - 1];
  }

  /** Loads the slots of a batch of keys into the processor's cache. In one tight loop, the cache misses overlap. */
  prefetch(keys: readonly string[]): number {
    const slots = this.#slots;
    const places = keys.map((key) => this.#hash(key) & (slots.length - 2));
    let bits = 0;
    for (const place of places) bits ^= slots[place] as number;
    return bits;
  }

  /** The key must be new. */
  set(key: string, uid: number): void {
    const start = this.characters;
    if (start + key.length > this.#text.length) this.#growText(start + key.length);
    const text = this.#text;
    for (let index = 0; index < key.length; index++) text[start + index] = key.charCodeAt(index);
    this.#ends.push(start + key.length);

    const hash = this.#hash(key);
    const slot = this.#slotOf(key, hash);
    this.#slots[slot] = hash;
    this.#slots[slot + 1] = this.#uids.push(uid);
    if (this.size * 4 > this.#slots.length) this.#growSlots();
  }

  #hash(key: string): number {
    let hash = this.#seed;
    for (let index = 0; index < key.length; index++) {
      hash = Math.imul(hash ^ key.charCodeAt(index), 0x9e3779b1);
      hash ^= hash >>> 15;
    }
    return hash;
  }

  /** The slot that holds the key, or else the free one where it belongs. */
  #slotOf(key: string, hash: number): number {
    const slots = this.#slots;
    const mask = slots.length - 2;
    for (let slot = hash & mask; ; slot = (slot + 2) & mask) {
      const entry = slots[slot + 1] as number;
      if (entry === 0 || (slots[slot] === hash && this.#holds(entry, key))) return slot;
    }
  }

  #holds(entry: number, key: string): boolean {
    const start = this.#ends[entry - 1] as number;
    if (this.#ends[entry] !== start + key.length) return false;
    for (let index = 0; index < key.length; index++) {
      if (this.#text[start + index] !== key.charCodeAt(index)) return false;
    }
    return true;
  }

  #growText(needed: number): void {
    const text = new Uint16Array(2 * needed);
    text.set(this.#text);
    this.#text = text;
  }

  #growSlots(): void {
    const old = this.#slots;
    const slots = new Int32Array(2 * old.length);
    const mask = slots.length - 2;
    for (let from = 0; from < old.length; from += 2) {
      if (old[from + 1] === 0) continue;
      let slot = (old[from] as number) & mask;
      while (slots[slot + 1] !== 0) slot = (slot + 2) & mask;
      slots[slot] = old[from] as number;
      slots[slot + 1] = old[from + 1] as number;
    }
    this.#slots = slots;
  }
}
