import { type Fragment, type SqlTransaction, sql } from '@red/core';
import { hasCitus } from '@red/core/internal';
import { isAmong } from '../../../views/sql/relations.js';
import { idOf, purgedSetting } from '../statistics/statistics-sql.js';

export async function isDistributed(tx: SqlTransaction, relation: Fragment): Promise<boolean> {
  if (!(await hasCitus(tx))) return false;
  const placed = sql`select from pg_dist_partition where logicalrelid = ${idOf(relation)} and partmethod = 'h'`;
  return (await tx.query(placed)).length > 0;
}

/**
 * Each shard has its own statistics, which the coordinator can neither read nor lock. So a blank row with a negative
 * `bsk` is put into each shard. A query for those rows then makes each worker run ANALYZE on its shard, as the owner.
 */
export async function sampleShards(tx: SqlTransaction, relation: Fragment, blankRow: object): Promise<void> {
  const id = idOf(relation);
  const blanks = await tx.query(sql`
    select max(bsk) as bsk, set_config(${purgedSetting}, 'on', true)
    from generate_series(-100 * (select count(*) from pg_dist_shard where logicalrelid = ${id}), -1) bsk
    group by get_shard_id_for_distribution_column(${id}, bsk)`);
  const keys = blanks.map(({ bsk }) => Number(bsk));
  const rows = JSON.stringify(keys.map((bsk) => ({ ...blankRow, bsk })));
  await tx.script(sql`
    insert into ${relation} select * from json_populate_recordset(null::${relation}, ${rows});
    select ${tx.db.name('adm', 'renew_statistics')}(tableoid::regclass, '{}') from ${relation} where ${isAmong(keys)};
    delete from ${relation} where ${isAmong(keys)}`);
}
