import { type Fragment, type SqlTransaction, sql } from '@red/core';
import { raw, withLiterals } from '@red/core/internal';
import { fixedSettings, ownSessionFunction } from '@red/historisation/internal';

// Part of the released first migration, which must stay as it is. The second one replaces these functions.

/** SQL for the rows `seen` that have, in each column that the JSON object `wanted` names, its value or one of its list. */
function equalities(columnIsAllowed: Fragment): Fragment {
  return sql`(
    select coalesce(string_agg(format('seen.%I = any(%L)', key, array(
             select jsonb_array_elements_text(jsonb_path_query_array(value, 'lax $[*]')))), ' and '), 'true')
    from jsonb_each(wanted) where ${columnIsAllowed})`;
}

export async function createShardRowsFunctions(tx: SqlTransaction): Promise<void> {
  const { db } = tx;
  const shardRows = sql`
    declare
      stored record;
      rights jsonb;
      stamp timestamptz;
      wanted jsonb;
      typed text;
    begin
      select * into stored from ${db.name('adm', 'shard_query')} where id = query_id;
      if not found then
        raise serialization_failure using message = 'The view has changed since this transaction began. Try again.';
      end if;
      execute stored.parameters_query into rights, stamp using reader;
      if stamp is null or rights #> '{sets,rows}' is null then return; end if;

      wanted := nullif(current_setting('red.lookup', true), '')::jsonb -> stored.view_name::regclass::oid::text;
      select string_agg(format('seen.%I', attname), ', ' order by attnum) into typed
      from pg_attribute where attrelid = stored.view_name::regclass and attnum > 0;
      return query execute format(
        'select %s from unnest($1::%s[]) seen',
        (select string_agg(format('seen.%I', name), ', ') from unnest(stored.columns) name), stored.view_name
      ) using ${ownSessionFunction(db)}(
        format('select %s from (%s) seen where %s', typed, stored.rows_query, ${equalities(raw('key = any(stored.columns)'))}),
        stored.search_path, rights, stamp);
    end`;
  const lookup = sql`
    declare
      relation regclass := (select typrelid from pg_type where oid = pg_typeof(sample));
    begin
      perform set_config('red.lookup', jsonb_build_object(relation::oid::text, wanted)::text, true);
      return query execute format('select * from %s seen where %s', relation, ${equalities(raw('true'))});
      perform set_config('red.lookup', '', true);
    end`;
  await tx.script(sql`
    create function ${db.name('psa', 'shard_rows')}(query_id text, reader text) returns setof record
    language plpgsql stable security definer ${fixedSettings} as ${withLiterals(shardRows)};

    create function ${db.name('psv', 'lookup')}(sample anyelement, wanted jsonb) returns setof anyelement
    language plpgsql stable ${fixedSettings} as ${withLiterals(lookup)}`);
}
