import { type Database, RedError, type Transaction, transact } from '@red/core';
import { openMemoryKeyMap } from '../memory/memory-key-map.js';
import { keyDomainLock } from '../model/domain-definition.js';
import type { KeyMap, KeyMapReader } from '../model/key-map.js';
import { indexedDomains } from '../postgres/domain-catalogue.js';
import { indexedReader } from '../postgres/indexed-reader.js';
import { openPostgresKeyMap } from '../postgres/postgres-key-map.js';

export async function openKeyMap(
  tx: Transaction,
  name: string,
  locked: boolean,
): Promise<KeyMap | undefined> {
  return tx.kind === 'memory' ? openMemoryKeyMap(tx, name, locked) : openPostgresKeyMap(tx, name, locked);
}

async function requireKeyMap(tx: Transaction, domain: string, locked: boolean): Promise<KeyMap> {
  const map = await openKeyMap(tx, domain, locked);
  if (map) return map;
  throw new RedError(
    'UNKNOWN_KEY_DOMAIN',
    `There is no key domain "${domain}". Nothing was changed. Create it with keyDomain or ensureKeyDomain.`,
    { details: { domain } },
  );
}

/** Opens a map for writing. Writers take turns, so there are no conflicts, no deadlocks and no wasted numbers. */
export async function lockKeyMap(tx: Transaction, domain: string): Promise<KeyMap> {
  await tx.lock(keyDomainLock(domain));
  return requireKeyMap(tx, domain, true);
}

/** Writes in a transaction of its own, so the UIDs are committed before anybody sees them. */
export function writeKeyMap<T>(
  db: Database,
  domain: string,
  write: (map: KeyMap, tx: Transaction) => Promise<T>,
  signal?: AbortSignal,
): Promise<T> {
  async function work(tx: Transaction): Promise<T> {
    const map = await lockKeyMap(tx, domain);
    const result = await write(map, tx);
    await map.finish();
    return result;
  }
  return transact(db, work, { signal, restartable: true });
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

/** Finds keys made by `encodeFields`, with no lock and no write. An unknown domain knows no key. */
export async function lookupEncodedKeys(
  tx: Transaction,
  domain: string,
  keys: readonly string[],
): Promise<(number | undefined)[]> {
  const map = await openKeyMap(tx, domain, false);
  return map ? map.uidsOf(keys) : keys.map(() => undefined);
}
