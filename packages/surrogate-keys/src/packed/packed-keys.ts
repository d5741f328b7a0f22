import { keySizes } from '../model/key-sizes.js';
import type { KeyLines } from './key-lines.js';
import { KeyPages } from './key-pages.js';

/** So many keys are loaded into the processor's cache at a time. */
const prefetchLines = 128;

/**
 * A hash table from keys to UIDs, in typed arrays. For a million keys a `Map` takes several times the time and the
 * memory, and it keeps alive every chunk of a file that one of its keys was sliced from.
 */
export class PackedKeys {
  readonly #pages = new KeyPages();
  /** Pairs of a hash and the address of an entry, or 0. Open addressing. */
  #slots = new Int32Array(256);
  #size = 0;
  /** Nothing depends on it. Storing what was prefetched keeps the compiler from dropping the reads. */
  #prefetched = 0;

  hasRoomFor(count: number): boolean {
    return this.#size + count <= keySizes.maxKeys && !this.#pages.full;
  }

  /** It is fastest when the lines are asked for in order. */
  get(lines: KeyLines, line: number): number | undefined {
    if (line % prefetchLines === 0) this.#prefetch(lines, line);
    const hash = lines.hashes[line] as number;
    const slots = this.#slots;
    const mask = slots.length - 2;
    for (let slot = hash & mask; slots[slot + 1] !== 0; slot = (slot + 2) & mask) {
      if (slots[slot] !== hash) continue;
      const uid = this.#pages.uidAt(slots[slot + 1] as number, lines, line);
      if (uid !== undefined) return uid;
    }
    return undefined;
  }

  /** The key must be new, and there must be room for it. */
  set(lines: KeyLines, line: number, uid: number): void {
    place(this.#slots, lines.hashes[line] as number, this.#pages.add(lines, line, uid));
    const capacity = this.#slots.length / 2;
    // The largest table is filled further, since doubling it would take more memory than all the rest.
    if (++this.#size > 0.75 * capacity && capacity <= keySizes.maxKeys) this.#grow();
  }

  setAll(lines: KeyLines, uids: readonly number[]): void {
    for (let line = 0; line < uids.length; line++) {
      if (line % prefetchLines === 0) this.#prefetch(lines, line);
      this.set(lines, line, uids[line] as number);
    }
  }

  close(): void {
    this.#pages.close();
  }

  /** In one tight loop, the cache misses overlap. */
  #prefetch({ hashes }: KeyLines, first: number): void {
    const slots = this.#slots;
    const mask = slots.length - 2;
    const end = Math.min(first + prefetchLines, hashes.length);
    let bits = 0;
    for (let line = first; line < end; line++) bits ^= slots[(hashes[line] as number) & mask] as number;
    for (let line = first; line < end; line++) {
      const slot = (hashes[line] as number) & mask;
      if (slots[slot] === hashes[line]) bits ^= this.#pages.touch(slots[slot + 1] as number);
    }
    this.#prefetched ^= bits;
  }

  #grow(): void {
    const old = this.#slots;
    this.#slots = new Int32Array(2 * old.length);
    for (let slot = 0; slot < old.length; slot += 2)
      if (old[slot + 1] !== 0) place(this.#slots, old[slot] as number, old[slot + 1] as number);
  }
}

function place(slots: Int32Array, hash: number, address: number): void {
  const mask = slots.length - 2;
  let slot = hash & mask;
  while (slots[slot + 1] !== 0) slot = (slot + 2) & mask;
  slots[slot] = hash;
  slots[slot + 1] = address;
}
