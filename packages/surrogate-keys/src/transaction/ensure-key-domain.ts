import { RedError, type Transaction } from '@red/core';
import { checkInput, createAsOwner } from '@red/core/internal';
import { createMemoryDomain } from '../memory/memory-key-map.js';
import { type DomainDefinition, definitionSchema, keyDomainLock } from '../model/domain-definition.js';
import { createPostgresDomain, indexMap, readDomain } from '../postgres/domain-catalogue.js';
import { openKeyMap } from './open-key-map.js';

/** Creates a domain unless it exists. Call `migrate(db, keysFormat)` before the transaction. */
export async function ensureKeyDomain(tx: Transaction, definition: DomainDefinition): Promise<void> {
  const domain = checkInput(definitionSchema, definition, 'The key domain');
  const { name, bytes } = domain;
  let map = await openKeyMap(tx, name, false);
  if (!map) {
    await tx.lock(keyDomainLock(name));
    map = await openKeyMap(tx, name, false);
  }
  if (!map) {
    if (tx.kind === 'memory') return createMemoryDomain(tx, domain);
    return createAsOwner(tx, 'tables', () => createPostgresDomain(tx, domain));
  }
  const stored = map.domain.bytes;
  if (stored === bytes) return;
  throw new RedError(
    'KEY_DOMAIN_MISMATCH',
    `The key domain "${name}" has UIDs of ${stored} bytes, not ${bytes}. Nothing was changed. ` +
      `Ask for ${stored} bytes, or choose another name.`,
    { details: { domain: name, bytes: stored } },
  );
}

/** Builds a domain's indexes before its first keys, for writers that may not run DDL. False if it had them already. */
export async function indexKeyDomain(tx: Transaction, name: string): Promise<boolean> {
  if (tx.kind === 'memory' || (await readDomain(tx, name))?.indexed) return false;
  await tx.lock(keyDomainLock(name));
  const domain = await readDomain(tx, name);
  if (!domain || domain.indexed) return false;
  await indexMap(tx, domain);
  return true;
}
