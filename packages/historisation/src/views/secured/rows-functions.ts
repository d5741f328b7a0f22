import { type Fragment, type SqlDatabase, sql } from '@red/core';
import { raw, withLiterals } from '@red/core/internal';

/** SET clauses for a function whose results and errors must not depend on the caller's session settings. */
export const fixedSettings: Fragment = raw(`
  set search_path = pg_catalog, pg_temp set client_min_messages = error
  set timezone = 'UTC' set datestyle = 'ISO, YMD' set intervalstyle = postgres set extra_float_digits = 1`);

/** Readers cannot call this function in PSA themselves, so they cannot pass it another role's name. */
export function rowsFunction(db: SqlDatabase): Fragment {
  return db.name('psa', 'secured_rows');
}

/** The function that runs a query on shards. @red/security-views creates it in `format/own-session.ts`. */
export function ownSessionFunction(db: SqlDatabase): Fragment {
  return db.name('psa', 'rows_from_own_session');
}

/** `lookup`, and the functions that it calls. */
export function lookupFunctions(db: SqlDatabase): Fragment[] {
  return [db.name('psv', 'lookup'), db.name('psv', 'lookup_as_text'), rowsFunction(db)];
}

/**
 * Builds a condition on the rows `seen` from the JSON object `wanted`, such as `{"id": ["S1", "S2"], "region":
 * "North"}`.
 */
const hasWantedValues = raw(`(
        select coalesce(string_agg(format('seen.%I in (%s)', key, (
                 select coalesce(string_agg(quote_nullable(item), ', '), 'null')
                 from jsonb_array_elements_text(jsonb_path_query_array(value, 'lax $[*]')) item)), ' and '), 'true')
        from jsonb_each(wanted))`);

const askToRetry = raw(
  `raise serialization_failure using message = 'The view has changed since this transaction began. Try again.'`,
);

/**
 * True if a transaction has deleted the row and committed, after the snapshot that still shows it. `xmax` holds only
 * the low 32 bits of that transaction's id, so the full id is counted back from the `recent` one.
 */
const isReplaced = raw(`xmax <> '0' and pg_xact_status(
                (recent::text::bigint + age(xid(recent)) - age(xmax))::text::xid8) = 'committed'`);

function storedQuery(db: SqlDatabase): Fragment {
  return sql`${db.name('adm', 'secured_query')} where (schema_name, view_name) = (of_schema, of_view)`;
}

function newerRowsFunction(db: SqlDatabase): Fragment {
  return db.name('psa', 'newer_secured_rows');
}

/**
 * A statement that has waited for a change of the view has a snapshot from before it. Under read committed this volatile
 * function gets a newer one, and opens a cursor on what `secured_rows` gives there.
 */
function newerRowsBody(db: SqlDatabase): Fragment {
  return sql`
    declare
      declarations text;
      newer refcursor;
    begin
      select string_agg(format('%I %s', attname, format_type(atttypid, atttypmod)), ', ' order by place) into declarations
      from unnest((select columns from ${storedQuery(db)} and current_setting('transaction_isolation') ~ '^read'))
           with ordinality listed (name, place)
      join pg_attribute on attrelid = to_regclass(format('%I.%I', of_schema, of_view)) and attname = name;
      if declarations is null then
        ${askToRetry};
      end if;
      open newer no scroll for execute
        format('select * from %s($1, $2, $3, $4) seen (%s)', ${withLiterals(rowsFunction(db))},
               case when wanted is null then declarations else 'as_text text' end)
        using of_schema, of_view, reader, wanted;
      return newer;
    end`;
}

/**
 * Sets `from_shards` to the rows of the next range of keys, because another session can hand over at most 1 GB. Each
 * range aims at 32 MB, going by the one before. All are read at one stamp, and the last has no end.
 */
function readNextKeys(db: SqlDatabase): Fragment {
  return sql`
    is_last := wanted is not null or first_key + key_count > coalesce(last_key, 0);
    begin
      from_shards := ${ownSessionFunction(db)}(
        shard_query || case when first_key > 0 then ' and seen.bsk >= ' || first_key else '' end
                    || case when is_last then '' else ' and seen.bsk < ' || first_key + key_count end,
        stored.search_path, rights, stamp);
    exception when program_limit_exceeded then
      if key_count < 8 or wanted is not null then raise; end if;
      key_count := key_count / 8;
      continue;
    end;
    first_key := first_key + key_count;
    key_count := greatest(key_count * least(4, 32e6 / octet_length(from_shards)), 1);`;
}

/**
 * Runs a view's query from `adm.secured_query` as the owner, so that the reader cannot see its plan. For a view it
 * returns the columns. For a lookup, which passes `wanted` values, it returns each row as text.
 */
function rowsBody(db: SqlDatabase): Fragment {
  const stored = storedQuery(db);
  return sql`
    declare
      secured_view text := format('%I.%I', of_schema, of_view);
      recent xid8 := pg_snapshot_xmax(pg_current_snapshot());
      stored record;
      rights jsonb;
      stamp timestamptz;
      query text;
      shard_query text;
      from_shards text;
      first_key bigint := 0;
      key_count bigint := 50000;
      last_key bigint;
      is_last boolean := true;
      newer refcursor;
      found_row record;
    begin
      if wanted is not null and exists (select from ${stored}) then
        if not (has_schema_privilege(reader, of_schema, 'usage') and has_table_privilege(reader, secured_view, 'select')) then
          raise insufficient_privilege using message = format('permission denied for view %s', of_view);
        end if;
        -- Like a query of the view, this keeps it from changing until the transaction ends.
        execute format('select from %s where false', secured_view);
      end if;
      -- An earlier query could show a column that has become protected since.
      select * into stored from ${stored} and (${isReplaced}) is not true;
      if not found then
        newer := ${newerRowsFunction(db)}(of_schema, of_view, reader, wanted);
        loop
          fetch newer into found_row;
          exit when not found;
          return next found_row;
        end loop;
        close newer;
        return;
      end if;

      execute stored.parameters_query into rights, stamp, last_key using reader;
      if rights is null then return; end if;
      perform set_config('search_path', stored.search_path, true);
      query := format(
        'select %s from (%s) seen where %s',
        (select string_agg(format('seen.%I', attname), ', ' order by attnum) from pg_attribute
         where attrelid = secured_view::regclass and attnum > 0),
        stored.rows_query, ${hasWantedValues});
      if stored.reads_shards then
        shard_query := query;
        query := format('select * from unnest($3::%s[])', secured_view);
      end if;
      -- Without ORDER BY, the order of the rows would tell of the plan, and so of the hidden values behind its choice.
      if wanted is null then
        select format('select %s from (%s) seen order by %s', string_agg(format('seen.%I', name), ', '), query,
                      string_agg(name, ', ') filter (where name in ('bsk', 'bdomain', 'bdate_from', 'tdate_from')))
        into query from unnest(stored.columns) name;
      else
        query := format('select row(seen.*)::text from (%s) seen order by 1', query);
      end if;
      loop
        if stored.reads_shards then ${readNextKeys(db)} end if;
        begin
          return query execute query using rights, stamp, from_shards;
        exception when others or assert_failure then
          if not stored.hides_errors then raise; end if;
          raise 'The query behind the view failed. Its owner sees why by querying the view in PSB.' using errcode = sqlstate;
        end;
        exit when is_last;
      end loop;
    end`;
}

export function createRowsFunctions(db: SqlDatabase): Fragment[] {
  const [lookup, lookupAsText] = lookupFunctions(db) as [Fragment, Fragment];
  const lookupBody = sql`
    declare
      relation regclass := (select typrelid from pg_type where oid = pg_typeof(sample));
      found_row text;
      seen_columns text := 'seen.*';
    begin
      for attempt in 1..2 loop
        begin
          begin
            if attempt = 1 then
              for found_row in select * from ${lookupAsText}(relation, coalesce(wanted, '{}')) loop
                sample := found_row;
                return next sample;
              end loop;
            else
              return query execute format('select %s from unnest($1::%s[]) seen', seen_columns, relation)
              using array(select * from ${lookupAsText}(relation, coalesce(wanted, '{}')));
            end if;
          exception when serialization_failure then
            -- No query is stored for this view, or none that is up to date. An extension's "=" is in the schema of its type.
            perform set_config('search_path', concat_ws(', ', 'pg_catalog', string_agg(distinct typnamespace::regnamespace::text, ', '), 'pg_temp'), true)
            from pg_attribute join pg_type t on t.oid = atttypid where attrelid = relation;
            return query execute format('select %s from %s seen where %s', seen_columns, relation, ${hasWantedValues});
          end;
          return;
        exception when datatype_mismatch then
          -- The view has gained a column since the caller's statement read its row type. Its snapshot has the earlier columns.
          select string_agg(format('seen.%I', attname), ', ' order by attnum) into seen_columns
          from pg_attribute where attrelid = relation and attnum > 0;
        end;
      end loop;
      ${askToRetry};
    end`;
  return [
    sql`
      create or replace function ${newerRowsFunction(db)}(of_schema text, of_view text, reader text, wanted jsonb)
      returns refcursor language plpgsql volatile as ${withLiterals(newerRowsBody(db))}`,
    sql`
      create or replace function ${rowsFunction(db)}(of_schema text, of_view text, reader text, wanted jsonb)
      returns setof record language plpgsql stable security definer ${fixedSettings}
      set jit = off set standard_conforming_strings = on
      as ${withLiterals(rowsBody(db))}`,
    // A BEGIN ATOMIC body resolves its names now, so it can call into PSA for a reader. But it cannot be polymorphic.
    sql`
      create or replace function ${lookupAsText}(relation regclass, wanted jsonb) returns setof text
      language sql stable
      begin atomic
        select seen.as_text
        from pg_identify_object_as_address('pg_class'::regclass, relation, 0) address,
             ${rowsFunction(db)}(object_names[1], object_names[2], current_user, wanted) seen (as_text text);
      end`,
    sql`
      create or replace function ${lookup}(sample anyelement, wanted jsonb) returns setof anyelement
      language plpgsql stable ${fixedSettings} as ${withLiterals(lookupBody)}`,
  ];
}
