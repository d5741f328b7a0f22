import { type Fragment, type SqlDatabase, sql } from '@red/core';
import { raw, withLiterals } from '@red/core/internal';
import { findActingReader } from './acting-reader.js';
import { lookupText, rightsFunction } from './reader-rights.js';
import { orphanedGrantsQuery } from './role-binding.js';

/** The stored text `item` as a key of `listed`. */
function listedKey(type: Fragment): Fragment {
  const item = (sqlType: string): Fragment => raw(`item::${sqlType}`);
  return sql`
    case ${type}
      when 'numeric' then ${lookupText('numeric', item('numeric'))}
      when 'double' then ${lookupText('double', item('float8'))}
      when 'date' then ${lookupText('date', item('date'))}
      when 'timestamp' then ${lookupText('timestamp', item('timestamptz'))}
      when 'boolean' then ${lookupText('boolean', item('boolean'))}
      else item
    end`;
}

/**
 * Collects the reader's grants in the arrays `held_*`, with the values of attributes in place of their names. A grant
 * is not held if its role is gone, if it filters on something that the relation no longer has, or if it accepts no value.
 */
function collectGrants(db: SqlDatabase): Fragment {
  return sql`
    <<grants>> for own_filters, own_sights in
      select filters, sights from ${db.name('adm', 'entitlement')}
      where relation = of_relation
        and (reader -> 'roles' ? role or to_regrole(quote_ident(role)) is not null and exists (
              select from jsonb_array_elements_text(reader -> 'roles') member
              where pg_has_role(to_regrole(quote_ident(member))::oid, to_regrole(quote_ident(role))::oid, 'usage')))
        and not exists (${orphanedGrantsQuery(db)} and g.id = grant_id)
    loop
      continue when own_filters - filter_ids <> '{}';
      leading_id := null;
      has_attribute := false;
      -- The first filter that names an attribute leads to the grant's rows, or else its first filter.
      for place in reverse cardinality(filter_ids)..1 loop
        accepted_values := own_filters -> filter_ids[place];
        continue when accepted_values is null;
        if jsonb_typeof(accepted_values) = 'object' then
          accepted_values := reader #> array['attributes', accepted_values ->> 'attribute', filter_types[place]];
          continue grants when accepted_values is null;
          leading_id := filter_ids[place];
          own_filters := own_filters || jsonb_build_object(leading_id, accepted_values);
          has_attribute := true;
        else
          continue grants when accepted_values = '[]';
          if not has_attribute then leading_id := filter_ids[place]; end if;
        end if;
      end loop;
      names_attribute := names_attribute or has_attribute;
      held_filters := held_filters || own_filters;
      held_sights := held_sights || own_sights;
      held_leading := held_leading || leading_id;
    end loop;`;
}

/** The rights from one grant. Most readers have one, and this needs no query. */
const rightsOfOne = sql`
  own_filters := held_filters[1];
  leading_id := held_leading[1];
  declare
    any_value jsonb := '{}';
    listed jsonb := '{}';
    rights jsonb;
  begin
    for place in 1..cardinality(filter_ids) loop
      accepted_values := own_filters -> filter_ids[place];
      if accepted_values is null then
        any_value := any_value || jsonb_build_object(filter_ids[place], true);
      elsif jsonb_array_length(accepted_values) = 1 then
        declare
          item text := accepted_values ->> 0;
        begin
          -- The CASE takes longer to prepare than all the rest, and most filters are on text or an id.
          if filter_types[place] <> all('{text,integer,bigint,uuid}') then
            item := ${listedKey(raw('filter_types[place]'))};
          end if;
          listed := listed || jsonb_build_object(filter_ids[place], jsonb_build_object(item, '1'));
        end;
      else
        select listed || jsonb_build_object(filter_ids[place], jsonb_object_agg(${listedKey(raw('filter_types[place]'))}, '1'::text))
        into listed from jsonb_array_elements_text(accepted_values) item;
      end if;
    end loop;
    rights := jsonb_build_object('any_value', any_value, 'listed', listed, 'decided', true, 'mask', held_sights[1]);
    if names_attribute is not true then return rights; end if;

    if own_filters - leading_id = '{}' then rights := rights || '{"exact": true}'; end if;
    accepted_values := own_filters -> leading_id;
    if jsonb_array_length(accepted_values) = 1 then
      return rights || jsonb_build_object('narrow', jsonb_build_object(leading_id, array[accepted_values ->> 0]::text),
                                          'only', jsonb_build_object(leading_id, accepted_values -> 0));
    end if;
    return rights || jsonb_build_object(
      'narrow', jsonb_build_object(leading_id, array(select jsonb_array_elements_text(accepted_values))::text));
  end;`;

/** `reader-rights.ts` describes the result. */
const rightsOfMany = sql`
    with held as (
      select filters, sights, leads, set_bit(repeat('0', cardinality(held_filters))::varbit, number::int - 1, 1) as own
      from unnest(held_filters, held_sights, held_leading) with ordinality given (filters, sights, leads, number)
    ),
    unlisted as (
      select id, bit_or(case when filters ? id then own # own else own end) as grants
      from held, unnest(filter_ids) id group by id
    ),
    listed as (
      select id, bit_or(own) as grants,
             ${listedKey(raw('filter_types[array_position(filter_ids, id)]'))} as value
      from held, jsonb_each(filters) filter (id, items), jsonb_array_elements_text(items) item
      group by id, value
    ),
    shown as (
      select id, mask, array_position('{clear,partial,hash,year}', mask) as rank, bit_or(own) as grants,
             bool_or(filters = '{}') or count(*) = max(length(own)) as everywhere
      from held, jsonb_each_text(sights) sight (id, mask) group by id, mask
    ),
    better as (
      select * from (select *, bool_or(everywhere) over (partition by id order by rank) as outranked from shown) ranked
      where not outranked
    ),
    alike as (
      select id, min(id) over (partition by terms) as same_as
      from (select id, array_agg(mask || grants::text order by rank) as terms from better group by id) columns
    ),
    shared as (select * from better where id in (select same_as from alike)),
    narrow as (
      select leads, array_agg(distinct item) as items from held, jsonb_array_elements_text(filters -> leads) item
      where names_attribute and array_position(held_leading, null) is null group by leads
    )
    -- Of equal keys in a JSON object the last one stays, so the best mask comes last.
    select jsonb_build_object(
      'any_value', (select jsonb_object_agg(id, bit_count(grants) > 0) from unlisted),
      'unlisted', (select jsonb_object_agg(id, grants::text) from unlisted),
      'listed', (select jsonb_object_agg(id, accepted)
                 from (select id, jsonb_object_agg(value, (listed.grants | unlisted.grants)::text) as accepted
                       from listed join unlisted using (id) group by id) lists),
      'decided', count(*) = 1 or bool_or(filters = '{}')
                 or (select count(*) = 1 from unlisted where bit_count(~grants) > 0),
      'mask', (select jsonb_object_agg(id, mask order by rank desc) from shown where everywhere),
      'same_as', (select jsonb_object_agg(id, same_as) from alike),
      'better', (select jsonb_object_agg(id, masks)
                 from (select shared.id, jsonb_object_agg(value, mask order by rank desc) as masks
                       from shared join listed on bit_count(shared.grants & listed.grants) > 0
                       where cardinality(filter_ids) = 1 group by shared.id
                       union all
                       select id, jsonb_object_agg(mask, grants::text) from shared
                       where cardinality(filter_ids) > 1 group by id) columns),
      'narrow', (select jsonb_object_agg(leads, items::text) from narrow),
      'only', (select jsonb_object_agg(leads, items[1]) from narrow where cardinality(items) = 1))
    from held`;

/** Creates the function behind every secured view. It takes either a database role or a reader. */
export function createRightsFunction(db: SqlDatabase): Fragment {
  const body = sql`
    declare
      held_filters jsonb[];
      held_sights jsonb[];
      held_leading text[];
      names_attribute boolean;
      own_filters jsonb;
      own_sights jsonb;
      has_attribute boolean;
      accepted_values jsonb;
      leading_id text;
    begin
      if reader is null then ${findActingReader(db, raw('database_role'), raw('reader'))} end if;
      if reader is null then reader := jsonb_build_object('roles', array[database_role]); end if;
      ${collectGrants(db)}
      if cardinality(held_filters) = 1 then
        ${rightsOfOne}
      elsif cardinality(held_filters) > 1 then
        return (${rightsOfMany});
      end if;
      return null;
    end`;
  return sql`
    create or replace function ${rightsFunction(db)}(
      database_role name, reader jsonb, of_relation text, filter_ids text[], filter_types text[])
    returns jsonb language plpgsql stable parallel safe security definer
    set search_path = pg_catalog, pg_temp set plan_cache_mode = force_generic_plan set jit = off
    set enable_seqscan = on set enable_indexscan = on
    as ${withLiterals(body)}`;
}
