import { type Database, type Transaction, transact } from '@red/core';
import { openMemoryKeyMap } from '../memory/memory-key-map.js';
import { keyDomainLock, unknownDomain } from '../model/domain-definition.js';
import type { KeyMap, KeyMapReader } from '../model/key-map.js';
import { indexedDomains } from '../postgres/domain-catalogue.js';
import { indexedReader } from '../postgres/indexed-reader.js';
import { openPostgresKeyMap } from '../postgres/postgres-key-map.js';

export async function openKeyMap(
  tx: Transaction,
  domain: string,
  locked: boolean = false,
): Promise<KeyMap | undefined> {
  return tx.kind === 'memory' ? openMemoryKeyMap(tx, domain, locked) : openPostgresKeyMap(tx, domain, locked);
}

async function requireKeyMap(tx: Transaction, domain: string, locked: boolean): Promise<KeyMap> {
  const map = await openKeyMap(tx, domain, locked);
  if (!map) throw unknownDomain(domain);
  return map;
}

/** Opens a map for writing. Writers take turns, so there are no conflicts, no deadlocks and no wasted numbers. */
export async function lockKeyMap(tx: Transaction, domain: string): Promise<KeyMap> {
  await tx.lock(keyDomainLock(domain));
  return requireKeyMap(tx, domain, true);
}

/** Reads committed mappings, without a transaction where one statement does it. */
export function readKeyMap<T>(
  db: Database,
  domain: string,
  read: (map: KeyMapReader) => Promise<T>,
  signal: AbortSignal | undefined,
): Promise<T> {
  return db.kind === 'postgres' && indexedDomains(db).has(domain)
    ? read(indexedReader(db, { query: (statement) => db.query(statement, { signal }) }, domain))
    : transact(db, async (tx) => read(await requireKeyMap(tx, domain, false)), { signal });
}
