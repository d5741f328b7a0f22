import type { Database } from '@red/core';
import { invalidOptions } from '@red/core/internal';
import { type DomainDefinition, maxUidOf } from '../model/domain-definition.js';
import type { KeyMap, Mapping } from '../model/key-map.js';
import { encodeKey, type NaturalKey } from '../model/natural-key.js';
import { planImport } from '../model/plan-import.js';
import { writeKeyMap } from '../transaction/open-key-map.js';
import { type BulkOptions, checkList, checkUid } from './bulk-call.js';
import { workInBatches } from './work-in-batches.js';

/** Pairs of a natural key and its UID, for `KeyDomain.import`. */
export type KeyMappings = Iterable<readonly [key: NaturalKey, uid: number]>;

/** What `KeyDomain.import` did. */
export interface ImportCounts {
  readonly added: number;
  /** Mappings that the domain had already, or that were repeated. */
  readonly known: number;
}

export async function importKeys(
  db: Database,
  domain: DomainDefinition,
  pairs: KeyMappings,
  options: BulkOptions,
): Promise<ImportCounts> {
  const mappings = checkList(pairs, options, (pair, index): Mapping => {
    if (Array.isArray(pair) && pair.length === 2)
      return [encodeKey(pair[0], index), checkUid(pair[1], index, maxUidOf(domain))];
    throw invalidOptions(`The mapping at index ${index} is not [key, uid]`);
  });
  if (mappings.length === 0) return { added: 0, known: 0 };
  const { signal } = options;

  async function write(map: KeyMap): Promise<ImportCounts> {
    const keys = mappings.map(([key]) => key);
    const uids = mappings.map(([, uid]) => uid);
    const { added, skip } = planImport(domain.name, mappings, {
      uidOfKey: await workInBatches('lookup', keys, map.uidsOf, options),
      keyOfUid: await workInBatches('lookup', uids, map.keysOf, { signal }),
      ...(await map.generator()),
    });
    if (skip) await map.skip(skip);
    await workInBatches('write', added, (batch) => map.addMappings(batch).then(() => []), options);
    return { added: added.length, known: mappings.length - added.length };
  }
  return writeKeyMap(db, domain.name, write, signal);
}
