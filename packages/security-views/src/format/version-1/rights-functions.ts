import { type Fragment, type SqlDatabase, type SqlTransaction, sql } from '@red/core';
import { raw, withLiterals } from '@red/core/internal';
import { lookupText, orphanedGrantsQuery } from '@red/historisation/internal';

// Part of the released first migration, which must stay as it is. The second one replaces these functions.

/** A hash of this many keys fits in the default `work_mem` several times over. */
const fewKeys = 20_000;

function rightsFunction(db: SqlDatabase, name: string): Fragment {
  return db.name('psa', name);
}

/** A grant that filters on something which the relation no longer has is not held, nor is one whose role is gone. */
function held(db: SqlDatabase): Fragment {
  return sql`
    from ${db.name('adm', 'entitlement')}
    where relation = of_relation
      and (role = any(readers) or pg_has_role(to_regrole(quote_ident(readers[1]))::oid, to_regrole(quote_ident(role))::oid, 'usage'))
      and not exists (${orphanedGrantsQuery(db)} and g.id = grant_id)
      and filters - array(select jsonb_object_keys(filter_types)) = '{}'`;
}

function restricted(db: SqlDatabase): Fragment {
  return sql`
    select case when count(*) = 0 then 'none' when count(*) < ${fewKeys}::int then 'few' else 'many' end
    from (select from ${db.name('adm', 'restricted_key')} where table_name = subject limit ${fewKeys}::int) keys`;
}

function stateQuery(db: SqlDatabase, fromHeld: Fragment): Fragment {
  return sql`select concat(array(select id ${fromHeld} order by id), (${restricted(db)}))`;
}

/** Each grant is a bit. */
function rightsQuery(db: SqlDatabase): Fragment {
  const item = (type: string): Fragment => raw(`item::${type}`);
  return sql`
    with held as (
      select id as serial, filters, sights,
             set_bit(repeat('0', count(*) over ()::int)::varbit, row_number() over (order by id)::int - 1, 1) as own
      ${held(db)}
    ),
    member as (
      select 'rows' as name, own, filters from held
      union all
      select sight || ' ' || id, own, filters from held, jsonb_each_text(sights) given (id, sight)
    ),
    grant_set as (
      select name, bit_or(own) as grants, count(*) as total, bool_or(filters = '{}') as unfiltered
      from member group by name
    ),
    used as (
      select name, id, count(*) as users, jsonb_path_query_array(jsonb_agg(items), '$[*][*]') as items
      from member, jsonb_each(filters) filter (id, items) group by name, id
    ),
    described as (
      select name, jsonb_build_object(
        'grants', grants::text,
        'all', bit_count(grants) = length(grants),
        'lists', jsonb_object_agg(id, items) filter (where users = total),
        'decided', unfiltered or total = 1 or count(id) = 1) as description
      from grant_set left join used using (name) group by name, grants, total, unfiltered
    ),
    listing as (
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
    )
    select jsonb_build_object(
      'state', (${stateQuery(db, raw('from (select serial as id from held) entitled'))}),
      'bsks', jsonb_build_array(0, 9223372036854775807),
      'restricted', (${restricted(db)}),
      'sets', (select jsonb_object_agg(name, description) from described),
      'open', (select jsonb_object_agg(id, grants::text)
               from (select id, bit_or(case when filters ? id then own # own else own end) as grants
                     from held, jsonb_object_keys(filter_types) id group by id) open),
      'listed', (select jsonb_object_agg(id, listed)
                 from (select id, jsonb_object_agg(value, grants::text) as listed from listing group by id) lists
                 where always_listed or exists (select from described where description -> 'decided' = 'false')))`;
}

/** Creates the functions behind every secured view. Only roles that get a grant may execute them. */
export async function createRightsFunctions(tx: SqlTransaction): Promise<void> {
  const { db } = tx;
  const about = raw('of_relation text, filter_types jsonb, subject text');
  const asOwner = (
    name: 'rights_of' | 'rights_state',
    type: string,
    query: Fragment,
    more: string = '',
  ): Fragment => sql`
    create function ${rightsFunction(db, name)}(readers text[], ${about}${raw(more)}) returns ${raw(type)}
    language plpgsql stable parallel safe security definer
    set search_path = pg_catalog, pg_temp set plan_cache_mode = force_generic_plan set jit = off
    as ${withLiterals(sql`begin return (${query}); end`)}`;

  await tx.script(sql`
    ${asOwner('rights_state', 'text', stateQuery(db, held(db)))};
    ${asOwner('rights_of', 'jsonb', rightsQuery(db), ', always_listed boolean')};

    -- These two are not immutable in truth: the label makes the planner call them. A view checks the state when it runs.
    create function ${rightsFunction(db, 'planned_state')}(${about}) returns text
    language sql immutable parallel safe
    return ${rightsFunction(db, 'rights_state')}(array[current_user::text], of_relation, filter_types, subject);

    create function ${rightsFunction(db, 'planned_rights')}(readers text[], ${about}) returns jsonb
    language sql immutable parallel safe
    return ${rightsFunction(db, 'rights_of')}(
      coalesce(readers, array[current_user::text]), of_relation, filter_types, subject, false);

    create function ${rightsFunction(db, 'typed_list')}(items jsonb, sample anyelement, out list anyarray)
    language plpgsql immutable parallel safe set search_path = pg_catalog, pg_temp
    as 'begin list := array(select jsonb_array_elements_text(items)); end'`);
}
