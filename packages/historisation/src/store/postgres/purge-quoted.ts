import { userHash } from '@red/audit/internal';
import { type Fragment, identifier, type SqlTransaction, sql } from '@red/core';
import { groupBy } from '../../model/batches.js';
import { purgeStatistics } from './purge-statistics.js';
import { awaitSampling, idOf, quotingColumns } from './statistics/statistics-sql.js';

/** A value that is common enough to be quoted for other rows is in a sample of this many. */
const rowsSampled = 30_000;

/** By column, values that have left a table, as Postgres prints them. */
export type RemovedValues = readonly (readonly [column: string, value: string])[];

/**
 * Purges the statistics of the columns that quote a removed value, or all if that cannot be told. ANALYZE would be most
 * of an erasure's time in a large table, where a given row is seldom quoted.
 */
export async function purgeIfQuoted(
  tx: SqlTransaction,
  relation: Fragment,
  removed: RemovedValues | undefined,
): Promise<string[]> {
  const columns = removed && (await quotingRemoved(tx, relation, removed));
  return columns?.length === 0 ? [] : purgeStatistics(tx, relation, { columns: columns ?? [] });
}

async function quotingRemoved(
  tx: SqlTransaction,
  relation: Fragment,
  removed: RemovedValues,
): Promise<string[] | undefined> {
  const byColumn = groupBy(removed, ([column]) => column);
  const valuesIn = (column: string): string[] => byColumn.get(column)?.map(([, value]) => value) ?? [];
  awaitSampling(tx, relation);
  const [opaque, quoting] = await Promise.all([
    tx.query(sql`select where ${mayQuoteOtherwise(relation, valuesIn('history_user'))}`),
    tx.query<{ attname: string; quotes: string; reltuples: string }>(sql`
      select attname, quotes, reltuples from (${quotingColumns(idOf(relation))}) quoting where attname = any(${[...byColumn.keys()]}::name[])`),
  ]);
  if (opaque.length > 0) return undefined;
  const stale = new Set<string>();
  for (const { attname, quotes, reltuples } of quoting) {
    const values = new Set(valuesIn(attname));
    const quoted = (JSON.parse(quotes) as string[]).filter((quote) => values.has(quote));
    if (quoted.length === 0) continue;
    const percent = Math.min(100, (100 * rowsSampled) / Math.max(Number(reltuples), 1));
    const gone = await tx.query(sql`
      select from unnest(${quoted}::text[]) as quoted (value)
      where not exists (select from (select ${identifier(attname)} from ${relation} tablesample system (${percent})) as sample (held)
                        where format('%s', held) = value offset 0)
      limit 1`);
    if (gone.length > 0) stale.add(attname);
  }
  return [...stale];
}

/**
 * A condition: there are statistics on expressions, on several columns or on the elements of arrays. Of those, only the
 * hashes of a history table's users can be checked.
 */
function mayQuoteOtherwise(relation: Fragment, users: readonly string[]): Fragment {
  const tree = sql`array(select ${idOf(relation)}::oid union select relid from pg_partition_tree(${idOf(relation)}))`;
  const statistics = sql`select from pg_stats where schemaname = n.nspname and tablename = c.relname`;
  const named = sql`pg_class c join pg_namespace n on n.oid = c.relnamespace`;
  const hashes = sql`array(select ${userHash(sql`value`)}::text from unnest(${users}::text[]) as value)`;
  return sql`
    exists (select from pg_statistic_ext where stxrelid = any(${tree}))
    or exists (select from ${named} where c.oid = any(${tree}) and exists (${statistics} and most_common_elems is not null offset 0))
    or exists (select from ${named} join pg_index on indexrelid = c.oid
               where indrelid = any(${tree}) and indexprs is not null
                 and (not starts_with(relname, 'red_history_user_') or exists (
                        ${statistics} and (most_common_vals::text::text[] || histogram_bounds::text::text[]) && ${hashes} offset 0)))`;
}
