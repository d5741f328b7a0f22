import { LRUCache } from 'lru-cache';
import { fillGaps } from '../model/fill-gaps.js';

/** A long key counts as several entries, so that the cache is limited in bytes too. */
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

  /** Calls `ask` for the keys that are not cached. A list larger than the cache skips it, since it would evict all. */
  async through<Answer extends number | undefined>(
    keys: string[],
    ask: (missing: string[]) => Promise<Answer[]>,
    areCommitted: boolean,
  ): Promise<(number | Answer)[]> {
    const cache = this.#uids;
    if (!cache || keys.length > cache.maxSize) return ask(keys);
    const cached = keys.map((key) => cache.get(key));
    return fillGaps(keys, cached, async (missing) => {
      const uids = await ask(missing);
      if (!areCommitted) return uids;
      for (const [index, uid] of uids.entries()) if (uid) cache.set(missing[index] as string, uid);
      return uids;
    });
  }
}
