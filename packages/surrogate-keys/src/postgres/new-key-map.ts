import type { SqlTransaction } from '@red/core';
import type { DomainDefinition } from '../model/domain-definition.js';
import type { KeyMap } from '../model/key-map.js';
import { indexMap } from './domain-catalogue.js';
import { FirstFill } from './first-fill.js';
import { indexedKeyMap } from './indexed-key-map.js';

/** A map that is still empty and has no indexes. It gets them once this transaction has written to it. */
export function newKeyMap(tx: SqlTransaction, domain: DomainDefinition): KeyMap {
  const indexed = indexedKeyMap(tx, domain);
  let state: 'empty' | FirstFill | 'indexed' = 'empty';

  async function index(): Promise<KeyMap> {
    const before = state;
    state = 'indexed';
    if (before === 'empty') await indexMap(tx, domain);
    else if (before !== 'indexed') await before.finish();
    return indexed;
  }

  return {
    domain,
    uidsOf: async (keys) => {
      if (state === 'indexed') return indexed.uidsOf(keys);
      const known = state === 'empty' ? undefined : state.uidByKey;
      return keys.map((key) => known?.get(key));
    },
    keysOf: async (uids) => (state === 'empty' ? uids.map(() => undefined) : indexed.keysOf(uids)),
    resolve: async (keys) => {
      if (keys.length === 0) return [];
      if (state === 'empty') state = await FirstFill.start(tx, domain);
      return state === 'indexed' || state.full ? (await index()).resolve(keys) : state.resolve(keys);
    },
    generator: async () => (await index()).generator(),
    skip: async (range) => (await index()).skip(range),
    addMappings: async (mappings) => (await index()).addMappings(mappings),
    addAlias: async (alias) => (await index()).addAlias(alias),
    finish: async () => {
      if (state !== 'empty') await index();
    },
  };
}
