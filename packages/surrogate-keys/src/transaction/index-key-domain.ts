import type { Transaction } from '@red/core';
import { keyDomainLock } from '../model/domain-definition.js';
import { indexMap, readDomain } from '../postgres/domain-catalogue.js';

/** Builds a domain's indexes before its first keys, for writers that may not run DDL. False if it had them already. */
export async function indexKeyDomain(tx: Transaction, name: string): Promise<boolean> {
  if (tx.kind === 'memory' || (await readDomain(tx, name))?.indexed) return false;
  await tx.lock(keyDomainLock(name));
  const domain = await readDomain(tx, name);
  if (!domain || domain.indexed) return false;
  await indexMap(tx, domain);
  return true;
}
