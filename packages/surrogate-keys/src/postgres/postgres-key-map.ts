import type { SqlTransaction } from '@red/core';
import type { DomainDefinition } from '../model/domain-definition.js';
import type { KeyMap } from '../model/key-map.js';
import { indexMap, readDomain } from './domain-catalogue.js';
import { FirstFill } from './first-fill.js';
import { indexedKeyMap } from './indexed-key-map.js';

/** The maps without indexes that a transaction has locked. Its readers and writers share them, to see its new keys. */
function lockedNewMaps(tx: SqlTransaction): Map<string, KeyMap> {
  const all = tx.db.slot('surrogate-keys/new-maps', () => new WeakMap<object, Map<string, KeyMap>>());
  const maps = all.get(tx) ?? new Map<string, KeyMap>();
  all.set(tx, maps);
  return maps;
}

export async function openPostgresKeyMap(
  tx: SqlTransaction,
  name: string,
  locked: boolean,
): Promise<KeyMap | undefined> {
  const shared = lockedNewMaps(tx).get(name);
  if (shared) return shared;
  const domain = await readDomain(tx, name);
  if (!domain) return undefined;
  if (domain.indexed) return indexedKeyMap(tx, domain, locked);
  const map = newKeyMap(tx, domain);
  if (locked) lockedNewMaps(tx).set(name, map);
  return map;
}

/** A map that is still empty and has no indexes. It gets them once this transaction has written to it. */
function newKeyMap(tx: SqlTransaction, domain: DomainDefinition): KeyMap {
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
