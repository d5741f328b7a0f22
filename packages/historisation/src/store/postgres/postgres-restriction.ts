import { type Fragment, type SqlTransaction, sql } from '@red/core';
import type { TableKey } from '../../model/records/privacy-records.js';
import { isAmong } from '../../views/sql/relations.js';
import type { RestrictionStore } from '../ports/privacy-stores.js';
import { queryKeys } from './copy-lines.js';

export function postgresRestriction(tx: SqlTransaction): RestrictionStore {
  const adm = (name: string): Fragment => tx.db.name('adm', name);
  const [subjects, hidden, policy] = [adm('restricted_subject'), adm('restricted_key'), adm('table_policy')];
  const listed = (keys: readonly TableKey[]): Fragment => sql`
    unnest(${keys.map(({ table }) => table)}::text[], ${keys.map(({ bsk }) => bsk)}::bigint[]) as given (table_name, bsk)`;

  return {
    async subjects() {
      const rows = await tx.query(sql`select table_name, json_agg(bsk) as keys from ${subjects} group by 1`);
      return new Map(rows.map((row) => [row.table_name as string, JSON.parse(row.keys as string)]));
    },

    setSubjects(table, keys, restricted) {
      const added = sql`select ${table}, unnest(${keys}::bigint[])`;
      if (restricted) tx.query(sql`insert into ${subjects} ${added} on conflict do nothing`);
      else tx.query(sql`delete from ${subjects} where table_name = ${table} and ${isAmong(keys)}`);
    },

    hidden: (table) => queryKeys(tx, sql`select bsk from ${hidden} where table_name = ${table}`),

    async setHidden(keys, hide) {
      await tx.query(
        hide
          ? sql`insert into ${hidden} select distinct table_name, bsk, false from ${listed(keys)} order by 1, 2
                on conflict (table_name, bsk) do update set followed = false`
          : sql`delete from ${hidden} where (table_name, bsk) in (select * from ${listed(keys)})`,
      );
    },

    async replaceFollowed(keys, watched) {
      // An application may not lift a restriction, so the DELETE is sent only where there is one to lift.
      const lifted = sql`
        ${hidden} k where followed and not exists (
          select from (select * from ${listed(keys)}) w where (w.table_name, w.bsk) = (k.table_name, k.bsk))`;
      if ((await tx.query(sql`select from ${lifted} limit 1`)).length > 0)
        tx.query(sql`delete from ${lifted}`);
      tx.query(
        sql`insert into ${hidden} select table_name, bsk, true from ${listed(keys)} on conflict do nothing`,
      );
      // Rows that stay as they are must not be locked: retention and loads write them too.
      tx.query(sql`
        with ended as (
          update ${policy} set has_restricted = false where has_restricted and table_name <> all(${watched}::text[])
        )
        insert into ${policy} (table_name, has_restricted)
        select name, true from (select unnest(${watched}::text[]) except select table_name from ${policy} where has_restricted) as fresh (name)
        on conflict (table_name) do update set has_restricted = true`);
    },
  };
}
