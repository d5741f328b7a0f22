import type { Transaction } from '@red/core';
import { keyDomainLock, unknownDomain } from './domain-definition.js';
import type { KeyMap } from './key-map.js';
import { openMemoryKeyMap } from './memory/memory-key-map.js';
import { openPostgresKeyMap } from './postgres/postgres-key-map.js';

export async function openKeyMap(tx: Transaction, domain: string): Promise<KeyMap | undefined> {
  return tx.kind === 'memory' ? openMemoryKeyMap(tx, domain) : openPostgresKeyMap(tx, domain);
}

/** Writers take turns, so none meets a conflict or a deadlock, and none draws a number in vain. */
export async function lockKeyMap(tx: Transaction, domain: string): Promise<KeyMap> {
  await tx.lock(keyDomainLock(domain));
  const map = await openKeyMap(tx, domain);
  if (!map) throw unknownDomain(domain);
  return map;
}
