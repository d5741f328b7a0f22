import { type SqlTransaction, sql } from '@red/core';
import { citusIsPresent, withLiterals } from '@red/core/internal';
import { fixedSettings, ownSessionFunction } from '@red/historisation/internal';

/**
 * Runs the SQL of a mart that is a view, which meets rows that the reader must not see: under the settings of a
 * refresh instead of the reader's, and with nothing of its errors or notices passed on but the SQLSTATE.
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
