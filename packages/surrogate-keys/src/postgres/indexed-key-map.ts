import { type SqlTransaction, sql } from '@red/core';
import { type DomainDefinition, greatestUid } from '../domain-definition.js';
import type { KeyMap, Mapping } from '../key-map.js';
import { numberKeys } from '../number-keys.js';
import { type DomainObjects, domainObjects } from './domain-objects.js';
import { findKeys, indexedReader, parseUids } from './indexed-reader.js';
import { writeAlias, writeKeys } from './map-rows.js';

async function writeMappings(
  tx: SqlTransaction,
  objects: DomainObjects,
  mappings: readonly Mapping[],
): Promise<void> {
  const highest = mappings.reduce((most, [, uid]) => Math.max(most, uid), 0);
  const keys = mappings.map(([key]) => key);
  writeKeys(tx, objects, keys, (index) => (mappings[index] as Mapping)[1]);
  await tx.query(sql`
    select setval(${objects.sequenceClass}, greatest(last_value, ${highest})) from ${objects.sequence}`);
}

export function indexedKeyMap(tx: SqlTransaction, domain: DomainDefinition): KeyMap {
  const objects = domainObjects(tx.db, domain.name);

  /** One statement finds the known keys and draws exactly as many numbers as the others need. */
  async function resolve(keys: readonly string[]): Promise<number[]> {
    if (keys.length === 0) return [];
    const [found] = await tx.query(sql`
      select uids, last_value,
             case when unknown between 1 and ${greatestUid(domain)}::bigint - last_value
               then setval(${objects.sequenceClass}, last_value + unknown) end
      from ${findKeys(tx.db, objects, keys)}, ${objects.sequence}`);
    const uids = parseUids(found?.uids);
    const lastUid = Number(found?.last_value);
    const unknown = keys.filter((_, index) => uids[index] === 0);
    const numbering = numberKeys(domain, unknown, new Map(), lastUid);
    writeKeys(tx, objects, numbering.added, (index) => lastUid + index + 1);
    let next = 0;
    return uids.map((uid) => uid || (numbering.uids[next++] as number));
  }

  return {
    domain,
    ...indexedReader(tx.db, tx, domain.name),
    resolve,
    addMappings: (mappings) => writeMappings(tx, objects, mappings),
    addAlias: (alias) => writeAlias(tx, objects, alias),
    finish: async () => {},
  };
}
