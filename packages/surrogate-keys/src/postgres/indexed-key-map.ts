import { type SqlTransaction, sql } from '@red/core';
import { type DomainDefinition, greatestUid } from '../domain-definition.js';
import { fillGaps } from '../fill-gaps.js';
import type { KeyMap, Mapping } from '../key-map.js';
import { numberKeys } from '../number-keys.js';
import { copyRows } from './copy-rows.js';
import { domainObjects } from './domain-objects.js';
import { readGenerator, skipUids } from './generator.js';
import { findUids, indexedReader, parseUids } from './indexed-reader.js';
import { secretOf } from './key-names.js';

export function indexedKeyMap(tx: SqlTransaction, domain: DomainDefinition, writing: boolean = true): KeyMap {
  const reader = indexedReader(tx.db, tx, domain.name, writing);
  const objects = domainObjects(tx.db, domain.name);

  /**
   * One statement finds the known keys and draws exactly as many numbers as the others need. It draws none
   * while one of those may be an erased key.
   */
  async function resolve(keys: readonly string[], notErased: boolean = false): Promise<number[]> {
    if (keys.length === 0) return [];
    const [found] = await tx.query(sql`
      select uids, last_value, doubtful,
             case when not doubtful and unknown between 1 and ${greatestUid(domain)}::bigint - last_value
               then setval(${objects.sequenceClass}, last_value + unknown) end
      from ${findUids(tx.db, objects, keys)}, ${objects.sequence},
           lateral (select unknown > 0 and ${notErased ? sql`null` : secretOf(tx.db, domain.name)} is not null) as doubt (doubtful)`);
    const uids = parseUids(found?.uids);
    if (found?.doubtful === 't') {
      const known = uids.map((uid) => uid || undefined);
      return fillGaps(keys, known, async (unknown) =>
        fillGaps(unknown, await reader.uidsOf(unknown), (added) => resolve(added, true)),
      );
    }
    const lastUid = Number(found?.last_value);
    const unknown = keys.filter((_, index) => uids[index] === 0);
    const numbering = numberKeys(domain, unknown, new Map(), lastUid);
    copyRows(tx, domain, { keys: numbering.added, uidAt: (index) => lastUid + index + 1 });
    let next = 0;
    return uids.map((uid) => uid || (numbering.uids[next++] as number));
  }

  return {
    domain,
    ...reader,
    resolve: (keys) => resolve(keys),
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
