import { type Fragment, type SqlTransaction, sql } from '@red/core';
import { queryRecords } from '../../views/sql/query-records.js';
import { combine, isAmong } from '../../views/sql/relations.js';
import type { FusionStore } from '../ports/fusion-store.js';

export function postgresFusions(tx: SqlTransaction, table: string): FusionStore {
  const fusion = tx.db.name('adm', 'fusion');
  const involves = (keys: readonly number[]): Fragment =>
    sql`${isAmong(keys)} or into_bsk = any(${keys}::bigint[])`;
  return {
    list(knownAt, keys) {
      const query = sql`
        select bsk, into_bsk as "into", opened_run as "openedRun" from ${fusion}
        where ${combine('and', [
          sql`table_name = ${table}`,
          !knownAt && sql`closed_run is null`,
          knownAt && knownAt !== 'ever' && sql`tdate_from <= ${knownAt} and tdate_to > ${knownAt}`,
          keys && involves(keys),
        ])}`;
      return queryRecords(tx, query);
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
      const matches = 'run' in filter ? sql`opened_run = ${filter.run}` : involves(filter.keys);
      tx.query(sql`delete from ${fusion} where table_name = ${table} and (${matches})`);
    },
  };
}
