import type { MemoryTransaction } from '@red/core';
import { undoablePut } from '@red/core/internal';
import type { DomainDefinition } from '../model/domain-definition.js';
import { withErased } from '../model/erased-keys.js';
import type { DomainSecret, StoredSecret } from '../model/erasure-secret.js';
import { fillGaps } from '../model/fill-gaps.js';
import type { Found, KeyMap, KeyNames, Mapping, UidRange } from '../model/key-map.js';
import { inLowerCase, lowerCases } from '../model/letter-cases.js';
import { numberKeys } from '../model/number-keys.js';

class MemoryDomain {
  /** Aliases included. */
  readonly uidByKey = new Map<string, number>();
  readonly keyByUid = new Map<number, string>();
  readonly skipped: UidRange[] = [];
  /** As with a sequence, a rollback does not return the numbers that were drawn. */
  lastUid = 0;
  secret: StoredSecret | undefined;

  constructor(readonly domain: DomainDefinition) {}
}

function domainsOf(tx: MemoryTransaction): Map<string, MemoryDomain> {
  return tx.db.slot('surrogate-keys/domains', () => new Map<string, MemoryDomain>());
}

export function createMemoryDomain(tx: MemoryTransaction, domain: DomainDefinition): void {
  undoablePut(tx, domainsOf(tx), domain.name, new MemoryDomain(domain));
}

export function openMemoryKeyMap(tx: MemoryTransaction, name: string, writing: boolean): KeyMap | undefined {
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

  const find = async (keys: readonly string[]): Promise<Found> => keys.map((key) => uidByKey.get(key));
  const uidsOf = async (keys: readonly string[]): Promise<Found> =>
    withErased(keys, await find(keys), { db: tx.db, domain: name, stored: stored.secret, writing, find });

  const number = async (keys: readonly string[]): Promise<number[]> => {
    const { uids, added } = numberKeys(domain, keys, uidByKey, stored.lastUid);
    await addMappings(added.map((key) => [key, ++stored.lastUid]));
    return uids;
  };

  return {
    domain,
    uidsOf,
    keysOf: async (uids) => uids.map((uid) => keyByUid.get(uid)),
    resolve: async (keys) => (stored.secret ? fillGaps(keys, await uidsOf(keys), number) : number(keys)),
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
    addAlias: async ([key, uid]) => undoablePut(tx, uidByKey, key, uid),
    finish: async () => {},
  };
}

export function memorySecrets(tx: MemoryTransaction): DomainSecret[] {
  return [...domainsOf(tx)].map(([name, { secret }]) => ({ name, secret }));
}

export function memoryKeyNames(tx: MemoryTransaction, name: string): KeyNames {
  const stored = domainsOf(tx).get(name) as MemoryDomain;
  const { uidByKey, keyByUid } = stored;

  function of(uids: readonly number[]): Map<number, string[]> {
    const known = uids.filter((uid) => keyByUid.has(uid));
    const names = new Map(known.map((uid) => [uid, [keyByUid.get(uid) as string]]));
    for (const [key, uid] of uidByKey) if (keyByUid.get(uid) !== key) names.get(uid)?.push(key);
    return names;
  }

  function assign(names: ReadonlyMap<number, readonly string[]>, secret: StoredSecret | undefined): void {
    for (const key of [...of([...names.keys()]).values()].flat()) uidByKey.delete(key);
    for (const [uid, keys] of names) {
      keyByUid.set(uid, keys[0] as string);
      for (const key of keys) uidByKey.set(key, uid);
    }
    stored.secret = secret;
  }

  return {
    of: async (uids) => of(uids),
    all: async () => [...keyByUid.keys()],
    async withParts(positions, parts) {
      const wanted = new Set(parts);
      const partOf = (fields: string[]): string => positions.map((at) => fields[at]).join('\t');
      const found = [...uidByKey].filter(([key]) => wanted.has(partOf(key.split('\t'))));
      return [...new Set(found.map(([, uid]) => uid))];
    },
    async inAnyCase(names) {
      const cases = lowerCases(names);
      const wanted = new Set(names.map((name) => inLowerCase(name, cases)));
      return [...uidByKey.keys()].filter((key) => wanted.has(inLowerCase(key, cases)));
    },
    async replace(names, secret) {
      const [before, secretBefore] = [of([...names.keys()]), stored.secret];
      assign(names, secret ?? secretBefore);
      tx.onRollback(() => assign(before, secretBefore));
    },
  };
}
