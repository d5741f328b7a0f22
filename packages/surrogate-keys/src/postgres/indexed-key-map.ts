import { type SqlTransaction, sql } from '@red/core';
import { type DomainDefinition, greatestUid } from '../domain-definition.js';
import type { KeyMap, Mapping } from '../key-map.js';
import { numberKeys } from '../number-keys.js';
import { copyRows } from './copy-rows.js';
import { domainObjects } from './domain-objects.js';
import { readGenerator, skipUids } from './generator.js';
import { findUids, indexedReader, parseUids } from './indexed-reader.js';

export function indexedKeyMap(tx: SqlTransaction, domain: DomainDefinition): KeyMap {
  const objects = domainObjects(tx.db, domain.name);

  /** One statement finds the known keys and draws exactly as many numbers as the others need. */
  async function resolve(keys: readonly string[]): Promise<number[]> {
    if (keys.length === 0) return [];
    const [found] = await tx.query(sql`
      select uids, last_value,
             case when unknown between 1 and ${greatestUid(domain)}::bigint - last_value
               then setval(${objects.sequenceClass}, last_value + unknown) end
      from ${findUids(tx.db, objects, keys)}, ${objects.sequence}`);
    const uids = parseUids(found?.uids);
    const lastUid = Number(found?.last_value);
    const unknown = keys.filter((_, index) => uids[index] === 0);
    const numbering = numberKeys(domain, unknown, new Map(), lastUid);
    copyRows(tx, domain, { keys: numbering.added, uidAt: (index) => lastUid + index + 1 });
    let next = 0;
    return uids.map((uid) => uid || (numbering.uids[next++] as number));
  }

  return {
    domain,
    ...indexedReader(tx.db, tx, domain.name),
    resolve,
    generator: () => readGenerator(tx, domain.name),
    skip: (range) => skipUids(tx, domain.name, range),
    addMappings: (mappings) => {
      const keys = mappings.map(([key]) => key);
      copyRows(tx, domain, { keys, uidAt: (index) => (mappings[index] as Mapping)[1] });
      return tx.settle();
    },
    addAlias: async ([key, uid]) => copyRows(tx, domain, { keys: [key], uidAt: () => uid, alias: true }),
    finish: async () => {},
  };
}
