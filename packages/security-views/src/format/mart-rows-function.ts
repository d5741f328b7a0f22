import { type SqlTransaction, sql } from '@red/core';
import { citusIsPresent, withLiterals } from '@red/core/internal';
import { fixedSettings, ownSessionFunction } from '@red/historisation/internal';

/**
 * `mart_rows` runs the SQL of a mart that is not materialised. That SQL reads rows which the reader must not see. So it
 * runs under fixed settings, and the reader gets no notices and only the SQLSTATE of an error. Migration 1 sends this
 * SQL.
 */
export async function createMartRowsFunction(tx: SqlTransaction): Promise<void> {
  const body = sql`
    declare
      mart regclass := (select typrelid from pg_type t join pg_namespace n on n.oid = typnamespace
                        where t.oid = pg_typeof(sample) and nspname = ${tx.db.schema('apb')});
    begin
      if ${citusIsPresent} then
        return query execute format('select * from unnest($1::%s[])', mart)
        using ${ownSessionFunction(tx.db)}('table ' || mart, current_setting('search_path'), null, null);
      else
        return query execute 'table ' || mart;
      end if;
    exception when others or assert_failure then
      if sqlstate = '54000' and ${citusIsPresent} then raise; end if;
      raise 'The SQL of the mart % failed. Its owner sees why by querying it.', mart using errcode = sqlstate;
    end`;
  await tx.script(sql`
    create function ${tx.db.name('apb', 'mart_rows')}(sample anyelement) returns setof anyelement
    language plpgsql stable security definer ${fixedSettings}
    as ${withLiterals(body)}`);
}
