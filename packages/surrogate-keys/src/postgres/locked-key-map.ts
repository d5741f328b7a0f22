import type { SqlTransaction } from '@red/core';
import pLimit from 'p-limit';
import { batchEnd } from '../model/batch-end.js';
import type { DomainDefinition } from '../model/domain-definition.js';
import type { KeyMap, KeyMapReader } from '../model/key-map.js';
import { keySizes } from '../model/key-sizes.js';
import { indexMap, markUnfinished, type StoredDomain } from './domain-catalogue.js';
import { indexedKeyMap } from './indexed-key-map.js';
import { emptyReader } from './indexed-reader.js';
import { MapInMemory, readMapState } from './map-in-memory.js';

export interface LockedKeyMap extends KeyMap {
  /** Until then, only this object knows the keys that the transaction has added. */
  isIndexed(): boolean;
}

/**
 * A map whose lock the transaction holds, so that nobody else changes it. Keys are resolved through its indexes, or in
 * memory where that is cheaper:
 *
 * - A new map is empty and has no indexes. Building them at the end is several times cheaper than maintaining them.
 * - Any other is fetched once the lookups have cost as much as fetching it does.
 */
export function lockedKeyMap(
  tx: SqlTransaction,
  { indexed: wasIndexed, ...rest }: StoredDomain,
): LockedKeyMap {
  const domain: DomainDefinition = rest;
  const byIndex = indexedKeyMap(tx, domain);
  let indexed = wasIndexed;
  let memory: MapInMemory | undefined;
  /** Keys asked for since the map was last in memory, and how many it takes to consider fetching it. */
  let asked = 0;
  let fetchAt = keySizes.minKeysToFetch;

  tx.onCommit(() => memory?.close());
  tx.onRollback(() => memory?.close());

  async function useIndex(): Promise<KeyMap> {
    if (memory) {
      memory.releaseUids();
      memory.close();
      memory = undefined;
      asked = 0;
    }
    if (!indexed) await indexMap(tx, domain);
    indexed = true;
    return byIndex;
  }

  function giveUpMemory(): Promise<KeyMap> {
    fetchAt = Number.POSITIVE_INFINITY;
    return useIndex();
  }

  async function considerMemory(count: number): Promise<void> {
    asked += count;
    if (!indexed) {
      void markUnfinished(tx, domain.name);
      memory = new MapInMemory(tx, domain, await readMapState(tx, domain.name));
    } else if (asked >= fetchAt) {
      const state = await readMapState(tx, domain.name);
      fetchAt = Math.max(fetchAt, state.bytes / keySizes.tableBytesPerLookup);
      if (asked < fetchAt) return;
      memory = new MapInMemory(tx, domain, state);
      if (!(await memory.fetch(state.pages))) await giveUpMemory();
    }
  }

  async function resolveBatch(keys: readonly string[]): Promise<number[]> {
    if (!memory) return byIndex.resolve(keys);
    return (await memory.resolve(keys)) ?? (await giveUpMemory()).resolve(keys);
  }

  async function resolve(keys: readonly string[]): Promise<number[]> {
    if (!memory && keys.length > 0) await considerMemory(keys.length);
    const answers: number[][] = [];
    for (let start = 0; start < keys.length; ) {
      const batch = keys.slice(start, batchEnd(keys, start, keySizes.batch));
      answers.push(await resolveBatch(batch));
      start += batch.length;
    }
    return answers.length === 1 ? (answers[0] as number[]) : answers.flat();
  }

  const stored = (): KeyMapReader => (indexed || memory ? byIndex : emptyReader);
  // Several writers and erasers of one transaction share this object.
  const inTurn = pLimit(1);
  const withIndex = <T>(work: (map: KeyMap) => Promise<T>): Promise<T> =>
    inTurn(async () => work(await useIndex()));

  return {
    domain,
    isIndexed: () => indexed,
    uidsOf: (keys) => inTurn(() => (memory ?? stored()).uidsOf(keys)),
    keysOf: (uids) => inTurn(() => stored().keysOf(uids)),
    resolve: (keys) => inTurn(resolve, keys),
    generator: () => withIndex((map) => map.generator()),
    skip: (range) => withIndex((map) => map.skip(range)),
    addMappings: (mappings) => withIndex((map) => map.addMappings(mappings)),
    addAlias: (alias) => withIndex((map) => map.addAlias(alias)),
    finish: () =>
      inTurn(async () => {
        if (memory) await useIndex();
      }),
  };
}
