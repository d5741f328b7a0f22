import { type Fragment, type SqlDatabase, sql } from '@red/core';
import { raw, withLiterals } from '@red/core/internal';
import { lookupText, rightsFunction } from './reader-rights.js';
import { orphanedGrantsQuery } from './role-binding.js';

/** `reader-rights.ts` describes the result. */
function rightsQuery(db: SqlDatabase): Fragment {
  const item = (type: string): Fragment => raw(`item::${type}`);
  return sql`
    with held as (
      -- A grant is not held if its role is gone, or if it filters on something that the relation no longer has.
      select filters, sights,
             set_bit(repeat('0', count(*) over ()::int)::varbit, row_number() over (order by id)::int - 1, 1) as own
      from ${db.name('adm', 'entitlement')}
      where relation = of_relation
        and (role = any(readers)
             or pg_has_role(to_regrole(quote_ident(readers[1]))::oid, to_regrole(quote_ident(role))::oid, 'usage'))
        and not exists (${orphanedGrantsQuery(db)} and g.id = grant_id)
        and filters - filter_ids = '{}'
    ),
    unlisted as (
      select id, bit_or(case when filters ? id then own # own else own end) as grants
      from held, unnest(filter_ids) id group by id
    ),
    listed as (
      select id, bit_or(own) as grants,
             case filter_types ->> id
               when 'numeric' then ${lookupText('numeric', item('numeric'))}
               when 'double' then ${lookupText('double', item('float8'))}
               when 'date' then ${lookupText('date', item('date'))}
               when 'timestamp' then ${lookupText('timestamp', item('timestamptz'))}
               when 'boolean' then ${lookupText('boolean', item('boolean'))}
               else item
             end as value
      from held, jsonb_each(filters) filter (id, items), jsonb_array_elements_text(items) item
      group by id, value
    ),
    shown as (
      select id, mask, array_position('{clear,partial,hash,year}', mask) as rank, bit_or(own) as grants,
             bool_or(filters = '{}') or count(*) = max(length(own)) as everywhere
      from held, jsonb_each_text(sights) given (id, mask) group by id, mask
    ),
    better as (
      select * from (select *, bool_or(everywhere) over (partition by id order by rank) as outranked from shown) ranked
      where not outranked
    ),
    alike as (
      select id, min(id) over (partition by terms) as same_as
      from (select id, array_agg(mask || grants::text order by rank) as terms from better group by id) columns
    ),
    shared as (select * from better where id in (select same_as from alike))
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
                       where cardinality(filter_ids) > 1 group by id) columns))
    from held having count(*) > 0`;
}

/** Creates the function behind every secured view. */
export function createRightsFunction(db: SqlDatabase): Fragment {
  const body = sql`
    declare
      filter_ids text[] := array(select jsonb_object_keys(filter_types));
    begin
      return query ${rightsQuery(db)};
    end`;
  return sql`
    create or replace function ${rightsFunction(db)}(readers text[], of_relation text, filter_types jsonb)
    returns setof jsonb rows 1 language plpgsql stable parallel safe security definer
    set search_path = pg_catalog, pg_temp set plan_cache_mode = force_generic_plan set jit = off
    as ${withLiterals(body)}`;
}
