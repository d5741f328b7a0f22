import { type Fragment, type SqlDatabase, sql } from '@red/core';
import { adm } from '../storage/names.js';

export function columnFunctions(db: SqlDatabase): Record<string, Fragment> {
  return {
    // Identifies this copy of the database. An OID alone would not, as every new cluster starts from the same one.
    origin: sql`() returns text
      language plpgsql immutable set search_path = pg_catalog, pg_temp as $$
      begin
        return '${adm(db, 'tracked_table')}'::regclass::oid || '-' || (pg_control_system()).system_identifier::bit(32)::bigint;
      end $$`,

    // A table's columns. It asks the parser, because in pg_attribute a repeatable-read transaction would miss an ALTER
    // TABLE. It is declared immutable so that a trigger's plan caches the answer. Postgres drops a plan that names a
    // regclass when that table is altered, so the check for changed columns costs a write nothing.
    columns_of: sql`(relation regclass) returns jsonb
      language plpgsql immutable set search_path = pg_catalog, pg_temp as $$
      declare
        -- Column numbers hold only until a dump is restored.
        origin text := relation::oid || '-' || ${adm(db, 'origin')}();
        columns jsonb := '[]';
        number smallint := 0;
        name text;
        declared regtype;
        base regtype;
      begin
        if has_table_privilege(relation, 'select') is null then return null; end if;
        for name in execute format(
          'select json_object_keys(to_json(r.*)) from (select (null::%s).*) as r', relation)
        loop
          loop
            number := number + 1;
            exit when has_column_privilege(relation, number, 'select') is not null;
          end loop;
          execute format('select pg_typeof(%1$s), pg_typeof(coalesce(%1$s, null))',
                         format('(null::%s).%I', relation, name)) into declared, base;
          columns := columns || jsonb_build_object(
            'name', name,
            'place', origin || '.' || number,
            'type', format_type(declared, -1),
            -- A history column of the application's own type would block DROP TYPE, or go with it.
            'historyType', case when base::oid < 16384 then format_type(base, -1) else 'text' end);
        end loop;
        return columns;
      end $$`,

    exact_text: sql`(value anyelement) returns text
      language plpgsql stable
      set search_path = pg_catalog, pg_temp set datestyle = 'ISO, YMD' set intervalstyle = postgres
      set timezone = 'UTC' set extra_float_digits = 1 set bytea_output = hex
      as $$ begin return value::text; end $$`,

    // Whether each text that the query gives survives a cast to the type and back.
    converts_exactly: sql`(query text, type text) returns boolean
      language plpgsql set search_path = pg_catalog, pg_temp as $$
      declare
        exact boolean;
      begin
        execute format('select not exists (select from (%s) as old (value) where value::%s::text <> value)',
                       query, type) into exact;
        return exact;
      exception when data_exception then
        return false;
      end $$`,
  };
}
