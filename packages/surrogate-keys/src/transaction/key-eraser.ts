import type { Transaction } from '@red/core';
import { memoryKeyNames, memorySecret } from '../memory/memory-key-map.js';
import { erasedName } from '../model/erased-keys.js';
import { newSecret, requireSecret, type StoredSecret } from '../model/erasure-secret.js';
import type { KeyNames } from '../model/key-map.js';
import { postgresKeyNames, postgresSecret } from '../postgres/key-names.js';
import { lockKeyMap } from './open-key-map.js';

/** Takes keys out of a domain within the caller's transaction. All keys are as `encodeFields` makes them. */
export interface KeyEraser {
  /** The name that a key has once it is erased. It can be looked up like a key. */
  erasedName(key: string): string;
  /** Numbers keys, as a key writer does. */
  resolve(keys: readonly string[]): Promise<number[]>;
  /**
   * Gives each UID these names, the first as its natural key. Its other names are replaced by their keyed digests,
   * through which they still resolve.
   */
  rename(names: ReadonlyMap<number, readonly string[]>): Promise<void>;
}

/** The secret of the warehouse, once a key has been erased. */
export function storedErasureSecret(tx: Transaction): Promise<StoredSecret | undefined> {
  return tx.kind === 'memory' ? memorySecret(tx) : postgresSecret(tx);
}

/** Reads the names of a domain's keys, with no lock. The domain must exist. */
export function keyNames(tx: Transaction, domain: string): Omit<KeyNames, 'replace'> {
  return namesIn(tx, domain);
}

function namesIn(tx: Transaction, domain: string): KeyNames {
  return tx.kind === 'memory' ? memoryKeyNames(tx, domain) : postgresKeyNames(tx, domain);
}

/**
 * Waits for the domain's lock. The warehouse's first erasure settles its secret: `first`, or the supplied one, or a
 * new one. Callers take turns, so that only one does.
 */
export async function openKeyEraser(
  tx: Transaction,
  domain: string,
  first?: StoredSecret,
): Promise<KeyEraser> {
  const map = await lockKeyMap(tx, domain);
  const stored = (await storedErasureSecret(tx)) ?? first ?? newSecret(tx.db);
  const secret = requireSecret(tx.db, stored);
  const names = namesIn(tx, domain);
  const erased = (key: string): string => erasedName(secret, domain, key);

  return {
    erasedName: erased,
    async resolve(keys) {
      const uids = await map.resolve(keys);
      await map.finish();
      return uids;
    },
    async rename(wanted) {
      const next = new Map<number, string[]>();
      for (const [uid, present] of await names.of([...wanted.keys()])) {
        const kept = wanted.get(uid) as readonly string[];
        const digests = present.filter((name) => !kept.includes(name)).map(erased);
        next.set(uid, [...new Set([...kept, ...digests])]);
      }
      await names.replace(next, stored);
    },
  };
}
