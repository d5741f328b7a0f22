import { auditFields } from '@red/audit/lifecycle';
import { type Fragment, type SqlTransaction, sql, withLiterals } from '@red/core';

/** The columns, of the table or its partitions, that have statistics although there is no row. */
function leftOver(relation: Fragment): Fragment {
  const id = sql`${withLiterals(relation)}::regclass`;
  return sql`
    select c.oid::regclass as relation, a.attname, a.atttypid, a.atttypmod, a.attcollation
    from pg_class c
    join pg_namespace n on n.oid = c.relnamespace
    join pg_stats s on (s.schemaname, s.tablename) = (n.nspname, c.relname)
    join pg_attribute a on (a.attrelid, a.attname) = (c.oid, s.attname)
    where c.oid in (select ${id} union select relid from pg_partition_tree(${id})) and c.reltuples = 0
      and (s.most_common_vals is not null or s.histogram_bounds is not null)
      and a.attname <> all(${Object.keys(auditFields)}::name[])`;
}

/**
 * Samples a table anew. ANALYZE leaves an emptied table's statistics alone, but giving a column the type that it has
 * drops them. Names the columns for which Postgres refuses that, as it does under a view.
 */
export async function renewStatistics(tx: SqlTransaction, relation: Fragment): Promise<string[]> {
  const retype = sql`
    declare stale record;
    begin
      for stale in ${leftOver(relation)} loop
        begin
          execute format('alter table %s alter %I type %s %s', stale.relation, stale.attname,
                         format_type(stale.atttypid, stale.atttypmod),
                         'collate ' || nullif(stale.attcollation, 0)::regcollation);
        exception when feature_not_supported or invalid_table_definition then null;
        end;
      end loop;
    end`;
  tx.script(sql`analyze ${relation}; do ${withLiterals(retype)}`);
  return (await tx.query(leftOver(relation))).map(({ relation, attname }) => `${relation}.${attname}`);
}
