import { type Fragment, type SqlTransaction, sql } from '@red/core';
import { join } from '@red/core/internal';
import type { KeyNames } from '../model/key-map.js';
import { inLowerCase, lowerCases } from '../model/letter-cases.js';
import { readDomain, type StoredDomain } from './domain-catalogue.js';
import { copyRows, domainObjects } from './map-table.js';

export function postgresKeyNames(tx: SqlTransaction, domain: string): KeyNames {
  const { map } = domainObjects(tx.db, domain);
  // Keys and aliases have separate partial indexes, and this form of the condition uses both.
  const among = (uids: readonly number[]): Fragment =>
    sql`(uid = any(${uids}::bigint[]) and not alias) or (uid = any(${uids}::bigint[]) and alias)`;
  const uidsOf = async (query: Fragment): Promise<number[]> =>
    (await tx.query(query)).map(({ uid }) => Number(uid));

  return {
    relation: map,

    async of(uids) {
      const names = new Map<number, string[]>();
      if (uids.length === 0) return names;
      const rows = await tx.query<{ uid: string; name: string }>(
        sql`select uid, coalesce(long_key, key) as name from ${map} where ${among(uids)} order by alias`,
      );
      for (const { uid, name } of rows)
        if (!names.get(Number(uid))?.push(name)) names.set(Number(uid), [name]);
      return names;
    },

    all: () => uidsOf(sql`select uid from ${map} where not alias order by uid`),

    withParts(positions, parts) {
      const picked = positions.map(
        (at) => sql`split_part(coalesce(long_key, key), chr(9), ${at + 1}::integer)`,
      );
      const matches = sql`concat_ws(chr(9), ${join(picked)}) = any(${parts}::text[])`;
      if (positions.some((at, index) => at !== index))
        return uidsOf(sql`select distinct uid from ${map} where ${matches}`);
      // Keys that start with these parts are neighbours in the index, as are all long keys.
      return uidsOf(sql`
        select uid from unnest(${parts}::text[]) as part,
          lateral (select uid from ${map} where key >= part and key < part || chr(10)
                     and (key = part or starts_with(key, part || chr(9))) offset 0) as found
        union
        select uid from ${map} where key >= chr(92) || '#' and key < chr(92) || '$' and ${matches}`);
    },

    async inAnyCase(names) {
      const cases = lowerCases(names);
      const rows = await tx.query<{ name: string }>(sql`
        select coalesce(long_key, key) as name from ${map}
        where translate(coalesce(long_key, key), ${[...cases.keys()].join('')}, ${[...cases.values()].join('')})
          in (select unnest(${names.map((name) => inLowerCase(name, cases))}::text[]))`);
      return rows.map(({ name }) => name);
    },

    async replace(names, secret) {
      const stored = (await readDomain(tx, domain)) as StoredDomain;
      tx.query(sql`
        with marked as (
          update ${tx.db.name('adm', 'key_domain')} set erasure = ${JSON.stringify(secret ?? null)}
          where name = ${domain} and erasure is null and ${secret !== undefined}
        )
        delete from ${map} where ${among([...names.keys()])}`);
      for (const alias of [false, true]) {
        const rows = [...names].flatMap(([uid, all]) =>
          (alias ? all.slice(1) : all.slice(0, 1)).map((key) => ({ key, uid })),
        );
        const keys = rows.map(({ key }) => key);
        copyRows(tx, stored, keys, (index) => rows[index]?.uid as number, alias);
      }
      await tx.settle();
    },
  };
}
