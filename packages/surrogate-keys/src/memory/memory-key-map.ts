import type { MemoryTransaction } from '@red/core';
import type { DomainDefinition } from '../domain-definition.js';
import type { KeyMap, Mapping, UidRange } from '../key-map.js';
import { numberKeys } from '../number-keys.js';

interface MemoryDomain {
  readonly domain: DomainDefinition;
  /** Aliases included. */
  readonly uidByKey: Map<string, number>;
  readonly keyByUid: Map<number, string>;
  readonly skipped: UidRange[];
  /** As with a sequence, a rollback does not return the numbers that were drawn. */
  lastUid: number;
}

function domainsOf(tx: MemoryTransaction): Map<string, MemoryDomain> {
  return tx.db.slot('surrogate-keys/domains', () => new Map<string, MemoryDomain>());
}

export function createMemoryDomain(tx: MemoryTransaction, domain: DomainDefinition): void {
  domainsOf(tx).set(domain.name, {
    domain,
    uidByKey: new Map(),
    keyByUid: new Map(),
    skipped: [],
    lastUid: 0,
  });
  tx.onRollback(() => domainsOf(tx).delete(domain.name));
}

export function openMemoryKeyMap(tx: MemoryTransaction, name: string): KeyMap | undefined {
  const stored = domainsOf(tx).get(name);
  if (!stored) return undefined;
  const { domain, uidByKey, keyByUid, skipped } = stored;

  const addMappings = async (mappings: readonly Mapping[]): Promise<void> => {
    for (const [key, uid] of mappings) {
      uidByKey.set(key, uid);
      keyByUid.set(uid, key);
    }
    tx.onRollback(() => {
      for (const [key, uid] of mappings) {
        uidByKey.delete(key);
        keyByUid.delete(uid);
      }
    });
  };

  return {
    domain,
    uidsOf: async (keys) => keys.map((key) => uidByKey.get(key)),
    keysOf: async (uids) => uids.map((uid) => keyByUid.get(uid)),
    resolve: async (keys) => {
      const { uids, added } = numberKeys(domain, keys, uidByKey, stored.lastUid);
      await addMappings(added.map((key) => [key, ++stored.lastUid]));
      return uids;
    },
    generator: async () => ({ lastUid: stored.lastUid, skipped }),
    skip: async ([first, last]) => {
      skipped.push([first, last]);
      stored.lastUid = last;
      tx.onRollback(() => {
        skipped.pop();
        stored.lastUid = first - 1;
      });
    },
    addMappings,
    addAlias: async ([key, uid]) => {
      uidByKey.set(key, uid);
      tx.onRollback(() => uidByKey.delete(key));
    },
    finish: async () => {},
  };
}
