import type { Transaction } from '@red/core';
import { keyNames } from './key-eraser.js';
import { lockKeyMap, lookupEncodedKeys } from './open-key-map.js';

/**
 * Gives each UID a new encoded key, and keeps its earlier names as aliases. It gives the UIDs that it has left as they
 * are, because their new key is another's.
 */
export async function renameKeys(
  tx: Transaction,
  domain: string,
  newKeys: ReadonlyMap<number, string>,
): Promise<number[]> {
  if (newKeys.size === 0) return [];
  const map = await lockKeyMap(tx, domain);
  const names = keyNames(tx, domain);
  const owners = await lookupEncodedKeys(tx, domain, [...newKeys.values()]);
  const present = await names.of([...newKeys.keys()]);
  const renamed = new Map<number, string[]>();
  const taken = new Set<string>();
  for (const [index, [uid, key]] of [...newKeys].entries()) {
    if ((owners[index] ?? uid) !== uid || taken.has(key)) continue;
    taken.add(key);
    renamed.set(uid, [...new Set([key, ...(present.get(uid) ?? [])])]);
  }
  await names.replace(renamed, undefined);
  // A writer of this transaction may hold the old names in memory.
  await map.finish();
  return [...newKeys.keys()].filter((uid) => !renamed.has(uid));
}
