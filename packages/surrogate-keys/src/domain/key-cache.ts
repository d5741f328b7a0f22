import { LRUCache } from 'lru-cache';
import { fillGaps } from '../model/fill-gaps.js';

/** A long key takes the room of several, so that the cache is bounded in bytes too. */
const charactersPerEntry = 128;

/** The committed UIDs of recently used keys. Mappings never change, so nothing here goes stale. */
export class KeyCache {
  readonly #uids: LRUCache<string, number> | undefined;

  constructor(size: number) {
    const sizeCalculation = (_: number, key: string): number =>
      1 + Math.floor(key.length / charactersPerEntry);
    this.#uids = size > 0 ? new LRUCache({ maxSize: size, sizeCalculation }) : undefined;
  }

  get(key: string): number | undefined {
    return this.#uids?.get(key);
  }

  /** Asks only for the keys that are not here. More keys than fit pass by: they would evict all, for nothing. */
  async through<Answer extends number | undefined>(
    keys: string[],
    ask: (missing: string[]) => Promise<Answer[]>,
  ): Promise<(number | Answer)[]> {
    const cache = this.#uids;
    if (!cache || keys.length > cache.maxSize) return ask(keys);
    const cached = keys.map((key) => cache.get(key));
    return fillGaps(keys, cached, async (missing) => {
      const uids = await ask(missing);
      for (const [index, uid] of uids.entries()) if (uid) cache.set(missing[index] as string, uid);
      return uids;
    });
  }
}
