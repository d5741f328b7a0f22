import type { Transaction } from '@red/core';
import { memoryKeyNames, memorySecrets } from '../memory/memory-key-map.js';
import { erasedName } from '../model/erased-keys.js';
import {
  type DomainSecret,
  keyedDigest,
  newSecret,
  requireSecret,
  type StoredSecret,
} from '../model/erasure-secret.js';
import type { KeyNames } from '../model/key-map.js';
import { postgresSecrets } from '../postgres/domain-catalogue.js';
import { postgresKeyNames } from '../postgres/key-names.js';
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

export async function domainSecrets(tx: Transaction): Promise<DomainSecret[]> {
  return tx.kind === 'memory' ? memorySecrets(tx) : postgresSecrets(tx);
}

/** The secret of the warehouse, once a key has been erased. All domains share it. */
export async function storedErasureSecret(tx: Transaction): Promise<StoredSecret | undefined> {
  return (await domainSecrets(tx)).find(({ secret }) => secret)?.secret;
}

/** A function that gives a text's digest under the warehouse's secret. A key must have been erased before. */
export async function erasureDigester(tx: Transaction): Promise<(text: string) => string> {
  const secret = requireSecret(tx.db, (await storedErasureSecret(tx)) as StoredSecret);
  return (text) => keyedDigest(secret, text);
}

/** Reads the names of a domain's keys, with no lock. The domain must exist. Only an eraser may call `replace`. */
export function keyNames(tx: Transaction, domain: string): KeyNames {
  return tx.kind === 'memory' ? memoryKeyNames(tx, domain) : postgresKeyNames(tx, domain);
}

/**
 * Waits for the domain's lock. The first erasure in a warehouse fixes its secret: `first` if given, else the one that
 * the process supplies, else a new one. Callers must not run concurrently, or two of them could fix a secret.
 */
export async function openKeyEraser(
  tx: Transaction,
  domain: string,
  first?: StoredSecret,
): Promise<KeyEraser> {
  const map = await lockKeyMap(tx, domain);
  const stored = (await storedErasureSecret(tx)) ?? first ?? newSecret(tx.db);
  const secret = requireSecret(tx.db, stored);
  const names = keyNames(tx, domain);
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
      // A writer of this transaction may hold the old names in memory.
      await map.finish();
    },
  };
}
