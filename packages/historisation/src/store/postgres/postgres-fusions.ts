import { type SqlTransaction, sql } from '@red/core';
import { isAmong } from '../../views/sql/relations.js';
import type { FusionStore } from '../ports/fusion-store.js';

export function postgresFusions(tx: SqlTransaction, table: string): FusionStore {
  const fusion = tx.db.name('adm', 'fusion');
  return {
    async list(knownAt) {
      const known = knownAt
        ? sql`tdate_from <= ${knownAt} and tdate_to > ${knownAt}`
        : sql`closed_run is null`;
      const rows = await tx.query(sql`
        select bsk, into_bsk, opened_run from ${fusion}
        where table_name = ${table} and ${knownAt === 'ever' ? sql`true` : known}`);
      return rows.map((row) => ({
        bsk: Number(row.bsk),
        into: Number(row.into_bsk),
        openedRun: Number(row.opened_run),
      }));
    },

    add(run, fusions) {
      tx.query(sql`
        insert into ${fusion} (table_name, bsk, into_bsk, tdate_from, opened_run)
        select ${table}, bsk, into_bsk, ${run.stamp}, ${run.id}
        from unnest(${fusions.map(({ bsk }) => bsk)}::bigint[], ${fusions.map(({ into }) => into)}::bigint[])
          as added (bsk, into_bsk)`);
    },

    close(reversed, by) {
      tx.query(sql`
        update ${fusion} set tdate_to = ${by.stamp}, closed_run = ${by.id}
        where table_name = ${table} and opened_run = ${reversed}`);
    },

    remove(filter) {
      const matches =
        'run' in filter
          ? sql`opened_run = ${filter.run}`
          : sql`${isAmong(filter.keys)} or into_bsk = any(${filter.keys}::bigint[])`;
      tx.query(sql`delete from ${fusion} where table_name = ${table} and (${matches})`);
    },
  };
}
