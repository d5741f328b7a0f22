import { type Fragment, type SqlTransaction, sql } from '@red/core';
import { withLiterals } from '@red/core/internal';
import { nullColumnsOf } from '../../../views/ddl/empty-views.js';
import { idOf, quotingColumns } from './statistics-sql.js';

/**
 * Drops the statistics of these columns or, without `columns`, of empty tables. It does so by setting each column to the
 * type that it already has. If Postgres refuses that, it fails when `columns` is given, and else returns the column.
 */
export async function dropStatistics(
  tx: SqlTransaction,
  relation: Fragment,
  columns?: readonly string[],
): Promise<string[]> {
  const stale = sql`select * from (${quotingColumns(idOf(relation))}) quoting where ${columns ? sql`attname = any(${columns}::name[])` : sql`reltuples = 0`}`;
  // Postgres refuses to alter a column that a view uses. So each such view selects only NULLs meanwhile, and is restored.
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
          -- Citus would copy such a view to the workers, and then refuse its old query.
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
