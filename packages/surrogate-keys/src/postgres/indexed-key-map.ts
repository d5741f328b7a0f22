import { type SqlTransaction, sql } from '@red/core';
import { raw } from '@red/core/internal';
import { type DomainDefinition, maxUidOf } from '../model/domain-definition.js';
import { fillGaps } from '../model/fill-gaps.js';
import type { KeyMap, Mapping } from '../model/key-map.js';
import { numberKeys } from '../model/number-keys.js';
import { secretOf } from './domain-catalogue.js';
import { findUids, indexedReader, parseUids } from './indexed-reader.js';
import { copyRows, domainObjects, indexEntry } from './map-table.js';

export function indexedKeyMap(tx: SqlTransaction, domain: DomainDefinition, writing: boolean = true): KeyMap {
  const reader = indexedReader(tx.db, tx, domain.name, writing);
  const objects = domainObjects(tx.db, domain.name);
  const catalogue = tx.db.name('adm', 'key_domain');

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
    generator: async () => {
      const [row] = await tx.query(sql`
        select last_value,
               array_to_json(array(select array[lower(uids), upper(uids) - 1] from unnest(skipped) uids)) as skipped
        from ${catalogue}, ${objects.sequence}
        where name = ${domain.name}`);
      return { lastUid: Number(row?.last_value), skipped: JSON.parse(row?.skipped ?? '[]') };
    },
    // Unlike `setval`, a restart is undone by a rollback, so a failed import can be tried again.
    skip: ([first, last]) =>
      tx.script(sql`
        alter sequence ${objects.sequence} restart with ${raw(String(last))};
        update ${catalogue} set skipped = skipped + int8multirange(int8range(${first}, ${last}, '[]'))
        where name = ${domain.name}`),
    addMappings: (mappings) => {
      const keys = mappings.map(([key]) => key);
      copyRows(tx, domain, keys, (index) => (mappings[index] as Mapping)[1]);
      return tx.settle();
    },
    addAlias: async ([key, uid]) => copyRows(tx, domain, [key], () => uid, true),
    finish: async () => {},
  };
}
