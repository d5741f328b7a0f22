import { type Fragment, identifier, type SqlTransaction, sql } from '@red/core';
import { hasCitus, join, withLiterals } from '@red/core/internal';
import { nullColumnsOf } from '../../views/ddl/view.js';
import { isAmong } from '../../views/sql/relations.js';

// Planner statistics quote sampled values, and outlive the rows. ANALYZE replaces them, unless the table is empty.

export interface StatisticsOptions {
  /** Only these columns are sampled anew. */
  readonly columns?: readonly string[];
  /** For a table of RED's own whose writers wait meanwhile: a row that stands in while it is empty and sampled. */
  readonly blankRow?: object;
}

const purgedSetting = 'red.statistics_purged';

export const idOf = (relation: Fragment): Fragment => sql`${withLiterals(relation)}::regclass`;

/** The columns, of the table with this `regclass` or its partitions, whose statistics quote values. `quotes` is a JSON list of those. */
export function quotingColumns(id: Fragment): Fragment {
  return sql`
    select c.oid::regclass as relation, c.reltuples, a.attname, a.attnum, a.atttypid, a.atttypmod, a.attcollation,
           to_json(s.most_common_vals::text::text[] || s.histogram_bounds::text::text[]) as quotes
    from pg_class c,
         lateral (select * from pg_stats
                  where schemaname = (select nspname from pg_namespace where oid = c.relnamespace) and tablename = c.relname
                  offset 0) s,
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

/** An ANALYZE that is under way has sampled the removed rows, and must end first. */
export function awaitSampling(tx: SqlTransaction, relation: Fragment): void {
  tx.script(sql`lock table ${relation} in share update exclusive mode`);
}

export async function isDistributed(tx: SqlTransaction, relation: Fragment): Promise<boolean> {
  if (!(await hasCitus(tx))) return false;
  const placed = sql`select from pg_dist_partition where logicalrelid = ${idOf(relation)} and partmethod = 'h'`;
  return (await tx.query(placed)).length > 0;
}

/**
 * Leaves a table's statistics no value that only removed rows had. Gives the columns for which Postgres refuses that,
 * which happens only where an application's table is empty and a policy, or another role's view, depends on them.
 */
export async function purgeStatistics(
  tx: SqlTransaction,
  relation: Fragment,
  { columns = [], blankRow }: StatisticsOptions = {},
): Promise<string[]> {
  if (blankRow && (await isDistributed(tx, relation))) return sampleShards(tx, relation, blankRow);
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

/**
 * Drops the statistics of these columns or, unset, of what is empty, by giving each column the type that it has. Where
 * Postgres refuses that, it fails for a column that was named, and gives any other back.
 */
export async function dropStatistics(
  tx: SqlTransaction,
  relation: Fragment,
  columns?: readonly string[],
): Promise<string[]> {
  const stale = sql`select * from (${quotingColumns(idOf(relation))}) quoting where ${columns ? sql`attname = any(${columns}::name[])` : sql`reltuples = 0`}`;
  // Postgres refuses that under a view, so each is hollowed out meanwhile. A failure puts them back.
  const retype = sql`
    declare
      stale record;
      reader record;
      restore text[];
      statement text;
    begin
      for stale in ${stale} loop
        begin
          restore := '{}';
          -- Citus would copy a hollow view to the workers, and then refuse its old query.
          perform set_config('citus.enable_ddl_propagation', 'off', true);
          for reader in
            select v.oid::regclass as name, pg_get_viewdef(v.oid) as query,
                   'with (' || array_to_string(v.reloptions, ', ') || ')' as options,
                   ${nullColumnsOf(sql`v.oid`)} as nulls
            from pg_class v
            where relkind = 'v' and v.oid in (select ev_class from pg_depend join pg_rewrite r on r.oid = objid
                                              where classid = 'pg_rewrite'::regclass
                                                and (refobjid, refobjsubid) = (stale.relation, stale.attnum))
          loop
            execute format('create or replace view %s as select %s', reader.name, reader.nulls);
            restore := restore || format('create or replace view %s %s as %s', reader.name, reader.options, reader.query);
          end loop;
          execute format('alter table %s alter %I type %s %s', stale.relation, stale.attname,
                         format_type(stale.atttypid, stale.atttypmod),
                         'collate ' || nullif(stale.attcollation, 0)::regcollation);
          foreach statement in array restore loop execute statement; end loop;
          perform set_config('citus.enable_ddl_propagation', 'on', true);
        exception when feature_not_supported or invalid_table_definition or insufficient_privilege then
          if ${columns !== undefined} then raise; end if;
        end;
      end loop;
    end`;
  tx.script(sql`do ${withLiterals(retype)}`);
  return (await tx.query(stale)).map(({ relation, attname }) => `${relation}.${attname}`);
}

/**
 * Each shard has statistics of its own, which the coordinator can neither read nor lock. So each gets a blank row, under
 * a negative `bsk` that belongs to it, and a query for those rows has the worker sample the shard as its owner.
 */
async function sampleShards(tx: SqlTransaction, relation: Fragment, blankRow: object): Promise<string[]> {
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
  return [];
}
