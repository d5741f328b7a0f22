import type { SqlTransaction } from '@red/core';
import type { KeyMap } from '../model/key-map.js';
import { readDomain } from './domain-catalogue.js';
import { indexedKeyMap } from './indexed-key-map.js';
import { newKeyMap } from './new-key-map.js';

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
