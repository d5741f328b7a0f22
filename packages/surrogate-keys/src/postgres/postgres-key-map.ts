import type { SqlTransaction } from '@red/core';
import type { KeyMap } from '../key-map.js';
import { readDomain } from './domain-catalogue.js';
import { indexedKeyMap } from './indexed-key-map.js';
import { newKeyMap } from './new-key-map.js';

/** The maps that a transaction was the first to write to. Its other readers and writers must share them. */
function firstWritten(tx: SqlTransaction): Map<string, KeyMap> {
  const all = tx.db.slot('surrogate-keys/first-written', () => new WeakMap<object, Map<string, KeyMap>>());
  const maps = all.get(tx) ?? new Map<string, KeyMap>();
  all.set(tx, maps);
  return maps;
}

export async function openPostgresKeyMap(tx: SqlTransaction, name: string): Promise<KeyMap | undefined> {
  const shared = firstWritten(tx).get(name);
  if (shared) return shared;
  const domain = await readDomain(tx, name);
  if (!domain) return undefined;
  if (domain.indexed) return indexedKeyMap(tx, domain);
  const map = newKeyMap(tx, domain, () => firstWritten(tx).set(name, map));
  return map;
}
