import { type Fragment, type SqlTransaction, sql } from '@red/core';
import { withLiterals } from '@red/core/internal';

/** A transaction sets this when it replaces statistics. */
export const purgedSetting = 'red.statistics_purged';

export const idOf = (relation: Fragment): Fragment => sql`${withLiterals(relation)}::regclass`;

/**
 * A query for the columns whose statistics hold sampled values, in the table with this `regclass` and its partitions.
 * `quotes` is a JSON list of those values. The schema's name comes from a join: Postgres 15 computes a subquery in a
 * condition on `pg_stats` only once, for the first table.
 */
export function quotingColumns(id: Fragment): Fragment {
  return sql`
    select c.oid::regclass as relation, c.reltuples, a.attname, a.attnum, a.atttypid, a.atttypmod, a.attcollation,
           to_json(s.most_common_vals::text::text[] || s.histogram_bounds::text::text[]) as quotes
    from pg_class c join pg_namespace n on n.oid = c.relnamespace,
         lateral (select * from pg_stats where schemaname = n.nspname and tablename = c.relname offset 0) s,
         lateral (select * from pg_attribute where attrelid = c.oid and attname = s.attname offset 0) a
    where c.oid = any(array(select ${id}::oid union select relid from pg_partition_tree(${id})))
      and (s.most_common_vals is not null or s.histogram_bounds is not null)`;
}

/** A condition: the table has statistics on expressions or on several columns, which `pg_stats` does not show in full. */
export function hasOtherStatistics(relation: Fragment): Fragment {
  const id = idOf(relation);
  return sql`(exists (select from pg_index where indrelid = ${id} and indexprs is not null)
              or exists (select from pg_statistic_ext where stxrelid = ${id}))`;
}

/** Waits for a running ANALYZE, which may have sampled the removed rows, and keeps a new one from starting. */
export function awaitSampling(tx: SqlTransaction, relation: Fragment): void {
  tx.script(sql`lock table ${relation} in share update exclusive mode`);
}
