import type { SqlTransaction } from '@red/core';
import type { KeyMap } from '../model/key-map.js';
import { readDomain } from './domain-catalogue.js';
import { indexedKeyMap } from './indexed-key-map.js';
import { emptyReader } from './indexed-reader.js';
import { type LockedKeyMap, lockedKeyMap } from './locked-key-map.js';

/** The maps that a transaction has locked. Its writers share them, since each may hold keys in memory. */
function lockedMaps(tx: SqlTransaction): Map<string, LockedKeyMap> {
  const all = tx.db.slot(
    'surrogate-keys/locked-maps',
    () => new WeakMap<object, Map<string, LockedKeyMap>>(),
  );
  const maps = all.get(tx) ?? new Map<string, LockedKeyMap>();
  all.set(tx, maps);
  return maps;
}

export async function openPostgresKeyMap(
  tx: SqlTransaction,
  name: string,
  locked: boolean,
): Promise<KeyMap | undefined> {
  const maps = lockedMaps(tx);
  const shared = maps.get(name);
  if (shared && (locked || !shared.isIndexed())) return shared;
  const domain = await readDomain(tx, name);
  if (!domain) return undefined;
  if (!locked) return { ...indexedKeyMap(tx, domain, false), ...(!domain.indexed && emptyReader) };
  // Another writer may have opened it meanwhile.
  if (!maps.has(name)) maps.set(name, lockedKeyMap(tx, domain));
  return maps.get(name);
}
