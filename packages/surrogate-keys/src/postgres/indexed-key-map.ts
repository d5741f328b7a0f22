import { type SqlTransaction, sql } from '@red/core';
import { type DomainDefinition, maxUidOf } from '../model/domain-definition.js';
import { fillGaps } from '../model/fill-gaps.js';
import type { KeyMap, Mapping } from '../model/key-map.js';
import { numberKeys } from '../model/number-keys.js';
import { copyRows } from './copy-rows.js';
import { secretOf } from './domain-catalogue.js';
import { domainObjects } from './domain-objects.js';
import { readGenerator, skipUids } from './generator.js';
import { indexEntry } from './index-entry.js';
import { findUids, indexedReader, parseUids } from './indexed-reader.js';

export function indexedKeyMap(tx: SqlTransaction, domain: DomainDefinition, writing: boolean = true): KeyMap {
  const reader = indexedReader(tx.db, tx, domain.name, writing);
  const objects = domainObjects(tx.db, domain.name);

  /**
   * One statement finds the known keys, and takes from the sequence exactly as many numbers as the others need. If
   * the domain has erased keys it takes none, because an unknown key must first be looked up by its digest.
   */
  async function resolve(keys: readonly string[], notErased: boolean = false): Promise<number[]> {
    if (keys.length === 0) return [];
    // On a 32-bit Postgres the bare column would point into the sequence's page, and so change with setval.
    const [found] = await tx.query(sql`
      select uids, last_value + 0 as last_value, may_be_erased,
             case when not may_be_erased and unknown between 1 and ${maxUidOf(domain)}::bigint - last_value
               then setval(${objects.sequenceClass}, last_value + unknown) end
      from ${findUids(tx.db, objects, keys)}, ${objects.sequence},
           lateral (select unknown > 0 and ${notErased ? sql`null` : secretOf(tx.db, domain.name)} is not null) as erasure (may_be_erased)`);
    const uids = parseUids(found?.uids);
    if (found?.may_be_erased === 't') {
      const known = uids.map((uid) => uid || undefined);
      return fillGaps(keys, known, async (unknown) =>
        fillGaps(unknown, await reader.uidsOf(unknown), (added) => resolve(added, true)),
      );
    }
    const lastUid = Number(found?.last_value);
    const unknown = keys.filter((_, index) => uids[index] === 0);
    const numbering = numberKeys(domain, unknown, new Map(), lastUid);
    insertKeys(numbering.added, lastUid);
    let next = 0;
    return uids.map((uid) => uid || (numbering.uids[next++] as number));
  }

  /** Uses INSERT, which unlike COPY needs no round trip of its own. Most of the work is in the indexes either way. */
  function insertKeys(keys: readonly string[], lastUid: number): void {
    if (keys.length === 0) return;
    const entries = keys.map(indexEntry);
    const longKeys = keys.map((key, index) => (key === entries[index] ? '' : key));
    tx.query(sql`
      insert into ${objects.map} (uid, alias, key, long_key)
      select ${lastUid}::bigint + place, false, key, nullif(long_key, '')
      from rows from (
        string_to_table(${`${entries.join('\n')}\n`}, chr(10)),
        string_to_table(${longKeys.join('\n')}, chr(10))
      ) with ordinality added (key, long_key, place)
      limit ${keys.length}`);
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
