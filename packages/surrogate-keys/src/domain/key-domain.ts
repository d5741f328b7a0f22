import { type Database, type HostTransaction, migrate, transact, within } from '@red/core';
import { checkInput, isJoined } from '@red/core/internal';
import { z } from 'zod';
import { type DomainDefinition, definitionSchema } from '../model/domain-definition.js';
import { isErasedName } from '../model/erased-keys.js';
import { fillGaps } from '../model/fill-gaps.js';
import { keyLimits } from '../model/key-limits.js';
import type { Found } from '../model/key-map.js';
import { decodeKey, encodeKey, type NaturalKey, type StoredKey } from '../model/natural-key.js';
import { keysFormat } from '../postgres/keys-format.js';
import { ensureKeyDomain } from '../transaction/ensure-key-domain.js';
import { readKeyMap, writeKeyMap } from '../transaction/open-key-map.js';
import { addAlias } from './add-alias.js';
import { type BulkOptions, checkList, checkUid } from './bulk-call.js';
import { coalesce } from './coalesce.js';
import { type ImportCounts, importKeys, type KeyMappings } from './import-keys.js';
import { KeyCache } from './key-cache.js';
import { workInBatches } from './work-in-batches.js';

/** The options of `keyDomain`. */
export interface KeyDomainOptions {
  readonly name: string;
  /** The width of a UID, 8 unless set. It cannot be changed later. */
  readonly bytes?: 4 | 8 | undefined;
  /** How many keys this object remembers, 100,000 unless set. 0 turns the cache off. */
  readonly cacheSize?: number | undefined;
}

/** Maps natural keys to UIDs and back. Bulk calls answer in the order asked, and concurrent calls share a query. */
export interface KeyDomain extends DomainDefinition {
  /** The key's UID, created and committed if the key is new. */
  resolve(key: NaturalKey): Promise<number>;
  /** All new keys are added, numbered in the order given, or none is. */
  resolveMany(keys: Iterable<NaturalKey>, options?: BulkOptions): Promise<number[]>;
  /** The key's UID, if it has one. */
  lookup(key: NaturalKey): Promise<number | undefined>;
  lookupMany(keys: Iterable<NaturalKey>, options?: BulkOptions): Promise<(number | undefined)[]>;
  /** The key that the UID was given to, never an alias. */
  naturalKey(uid: number): Promise<StoredKey | undefined>;
  naturalKeys(uids: Iterable<number>, options?: BulkOptions): Promise<(StoredKey | undefined)[]>;
  /** Adopts `[key, uid]` pairs from elsewhere, all or none. New keys are then numbered above them. */
  import(mappings: KeyMappings, options?: BulkOptions): Promise<ImportCounts>;
  /** Makes `alias` a further name of a known key, and gives their UID. */
  alias(alias: NaturalKey, target: { readonly of: NaturalKey }): Promise<number>;
  /** This domain inside an open transaction, as with `within` of `@red/core`. New keys commit or roll back with it. */
  within(transaction: HostTransaction): KeyDomain;
}

const optionsSchema = definitionSchema.extend({
  bytes: definitionSchema.shape.bytes.default(8),
  cacheSize: z.int().min(0).max(keyLimits.cacheSize).default(100_000),
});
const aliasTargetSchema = z.strictObject({
  of: z.custom<NaturalKey>((key) => key !== undefined, 'required'),
});

const isMostlyNew = (uids: Found): boolean => uids.filter((uid) => !uid).length > uids.length / 2;

/**
 * Opens a domain of sticky UIDs, and creates it on first use. Keep the result: it holds the cache.
 *
 * @example
 * const keys = await keyDomain(db, { name: 'product', bytes: 4 });
 * await keys.resolve('A-1'); // 1, from every process and for ever
 */
export async function keyDomain(db: Database, options: KeyDomainOptions): Promise<KeyDomain> {
  const { cacheSize, ...domain } = checkInput(optionsSchema, options, 'The key domain');
  await migrate(db, keysFormat);
  await transact(db, (tx) => ensureKeyDomain(tx, domain), { restartable: true });
  return domainOn(db, domain, new KeyCache(cacheSize));
}

function domainOn(db: Database, domain: DomainDefinition, cache: KeyCache): KeyDomain {
  const { name } = domain;
  // What a joined handle reads may be rolled back, so it takes from the cache but adds nothing.
  const areCommitted = !isJoined(db);
  const findUids = (
    keys: string[],
    bulk: BulkOptions,
    stopAfter?: (found: Found) => boolean,
  ): Promise<Found> => {
    const read = (batch: string[]): Promise<Found> =>
      readKeyMap(db, name, (map) => map.uidsOf(batch), bulk.signal);
    return workInBatches('lookup', keys, read, bulk, stopAfter);
  };
  /** Some keys may turn out to be known. */
  const createUids = (keys: string[], bulk: BulkOptions = {}): Promise<number[]> =>
    writeKeyMap(db, name, (map) => workInBatches('write', keys, map.resolve, bulk), bulk.signal);
  /** Looks keys up without the lock, until a batch is mostly new: the writer checks all remaining keys again anyway. */
  const resolveKeys = async (keys: string[], bulk: BulkOptions): Promise<number[]> =>
    fillGaps(keys, await findUids(keys, bulk, isMostlyNew), (missing) => createUids(missing, bulk));

  const find = (keys: string[], bulk: BulkOptions = {}): Promise<Found> =>
    cache.through(keys, (missing) => findUids(missing, bulk), areCommitted);
  const findKeys = async (uids: number[], bulk: BulkOptions = {}): Promise<(StoredKey | undefined)[]> => {
    const read = (batch: number[]): Promise<(string | undefined)[]> =>
      readKeyMap(db, name, (map) => map.keysOf(batch), bulk.signal);
    const keys = await workInBatches('lookup', uids, read, bulk);
    return keys.map((key) => (key === undefined || isErasedName(key) ? undefined : decodeKey(key)));
  };
  const checkAnyUid = (uid: number, index: number): number => checkUid(uid, index, Number.MAX_SAFE_INTEGER);

  // Lookups and inserts have separate batches, so that a known key never waits for the lock that a new key needs.
  const findOne = coalesce(db, find);
  const createOne = coalesce(db, (keys: string[]) => cache.through(keys, createUids, areCommitted));
  const findOneKey = coalesce(db, findKeys);

  return {
    ...domain,
    within: (transaction) => domainOn(within(db, transaction), domain, cache),
    resolve: async (key) => {
      const encoded = encodeKey(key, 0);
      return cache.get(encoded) ?? (await findOne(encoded)) ?? createOne(encoded);
    },
    resolveMany: async (keys, bulk = {}) =>
      cache.through(checkList(keys, bulk, encodeKey), (missing) => resolveKeys(missing, bulk), areCommitted),
    lookup: async (key) => {
      const encoded = encodeKey(key, 0);
      return cache.get(encoded) ?? findOne(encoded);
    },
    lookupMany: async (keys, bulk = {}) => find(checkList(keys, bulk, encodeKey), bulk),
    naturalKey: async (uid) => findOneKey(checkAnyUid(uid, 0)),
    naturalKeys: async (uids, bulk = {}) => findKeys(checkList(uids, bulk, checkAnyUid), bulk),
    import: (mappings, bulk = {}) => importKeys(db, domain, mappings, bulk),
    alias: async (alias, target) => {
      const { of } = checkInput(aliasTargetSchema, target, 'The target of the alias');
      return addAlias(db, name, encodeKey(alias, 0), encodeKey(of, 1));
    },
  };
}
