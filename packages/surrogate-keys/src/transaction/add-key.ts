import type { Transaction } from '@red/core';
import { keyDomainLock } from '../model/domain-definition.js';
import type { AddedKey } from '../model/key-map.js';
import { insertKey } from '../postgres/insert-key.js';
import { indexKeyDomain } from './ensure-key-domain.js';
import { lockKeyMap } from './open-key-map.js';

/**
 * Gives one key, made by `encodeFields`, its UID inside the caller's transaction. Unlike a key writer it shares the
 * domain's lock, so it waits only for a writer, or for a transaction that has added the same key.
 */
export async function addKey(tx: Transaction, domain: string, key: string): Promise<AddedKey> {
  if (tx.kind === 'postgres') {
    await indexKeyDomain(tx, domain);
    tx.lock(keyDomainLock(domain), { shared: true });
    return insertKey(tx, domain, key);
  }
  const map = await lockKeyMap(tx, domain);
  const [known] = await map.uidsOf([key]);
  return { uid: known ?? ((await map.resolve([key]))[0] as number), isNew: known === undefined };
}
