import type { Transaction } from '@red/core';
import { createAsOwner } from '@red/core/internal';
import { createMemoryDomain } from '../memory/memory-key-map.js';
import {
  checkDefinition,
  type DomainDefinition,
  keyDomainLock,
  requireSameWidth,
} from '../model/domain-definition.js';
import { createPostgresDomain } from '../postgres/domain-catalogue.js';
import { openKeyMap } from './open-key-map.js';

/** Creates a domain unless it exists. Call `migrate(db, keysFormat)` before the transaction. */
export async function ensureKeyDomain(tx: Transaction, definition: DomainDefinition): Promise<void> {
  const domain = checkDefinition(definition);
  let map = await openKeyMap(tx, domain.name);
  if (!map) {
    await tx.lock(keyDomainLock(domain.name));
    map = await openKeyMap(tx, domain.name);
  }
  if (map) requireSameWidth(map.domain, domain);
  else if (tx.kind === 'memory') createMemoryDomain(tx, domain);
  else await createAsOwner(tx, 'tables', () => createPostgresDomain(tx, domain));
}
