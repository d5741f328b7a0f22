import { type Fragment, identifier, type SqlTransaction, sql } from '@red/core';
import { join } from '@red/core/internal';
import { isDistributed, sampleShards } from './citus/shard-statistics.js';
import { dropStatistics } from './statistics/drop-statistics.js';
import {
  awaitSampling,
  hasOtherStatistics,
  idOf,
  purgedSetting,
  quotingColumns,
} from './statistics/statistics-sql.js';

// The planner's statistics hold sampled values, also after the rows are deleted. ANALYZE replaces them, unless the
// table is empty.

interface StatisticsOptions {
  /** Only these columns are sampled again. */
  readonly columns?: readonly string[];
  /** A row to insert during ANALYZE if the table is empty. Give it only for RED's own tables, with their writers locked out. */
  readonly blankRow?: object;
}

/**
 * Removes from a table's statistics the values that only deleted rows had. Returns the columns for which Postgres refuses
 * that. This happens only if an application's table is empty, and a policy or another role's view depends on them.
 */
export async function purgeStatistics(
  tx: SqlTransaction,
  relation: Fragment,
  { columns = [], blankRow }: StatisticsOptions = {},
): Promise<string[]> {
  if (blankRow && (await isDistributed(tx, relation))) {
    await sampleShards(tx, relation, blankRow);
    return [];
  }
  awaitSampling(tx, relation);
  const [found] = await tx.query(sql`
    select exists (select from ${relation}) as has_rows, set_config(${purgedSetting}, 'on', true),
           (select pg_has_role(relowner, 'usage') from pg_class where oid = ${idOf(relation)}) as owns
    where exists (${quotingColumns(idOf(relation))}) or ${hasOtherStatistics(relation)}`);
  if (!found) return [];
  const listed = columns.length > 0 ? sql`(${join(columns.map((name) => identifier(name)))})` : sql``;
  // Postgres lets only a table's owner sample it.
  const sample =
    found.owns === 't'
      ? sql`analyze ${relation} ${listed}`
      : sql`select ${tx.db.name('adm', 'renew_statistics')}(${idOf(relation)}, ${columns}::name[])`;
  if (found.has_rows === 't' || !blankRow) await tx.script(sample);
  else
    await tx.script(sql`
      insert into ${relation} select * from json_populate_record(null::${relation}, ${JSON.stringify(blankRow)});
      ${sample};
      delete from ${relation}`);
  return blankRow || found.owns !== 't' ? [] : dropStatistics(tx, relation);
}

/** Whether this transaction has replaced statistics, whose old versions are now dead tuples of `pg_statistic`. */
export async function hasPurgedStatistics(tx: SqlTransaction): Promise<boolean> {
  const [row] = await tx.query(sql`select current_setting(${purgedSetting}, true) as purged`);
  return row?.purged === 'on';
}
