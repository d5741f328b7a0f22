import { type SqlTransaction, sql } from '@red/core';
import { join, withLiterals } from '@red/core/internal';

/** A loader's run may remove values that the statistics of marts and of the logs quote, as well as those of history. */
export function widenSamplingFunction(tx: SqlTransaction): Promise<void> {
  const schemas = (['psa', 'apb', 'adm'] as const).map(tx.db.schema);
  const analyse = sql`
    begin
      if not exists (select from pg_class c join pg_namespace n on n.oid = c.relnamespace
                     where c.oid = relation and n.nspname in (${join(schemas)})) then
        raise 'The table % is not one of the warehouse.', relation using errcode = 'insufficient_privilege';
      end if;
      execute concat('analyze ', relation,
                     ' (' || (select string_agg(quote_ident(name), ', ') from unnest(columns) as name) || ')');
    end`;
  return tx.script(sql`
    create or replace function ${tx.db.name('adm', 'renew_statistics')}(relation regclass, columns name[]) returns void
    language plpgsql security definer set search_path = pg_catalog, pg_temp as ${withLiterals(analyse)}`);
}
