import type { SqlDatabase } from '../database/database.js';
import { type Fragment, identifier, join, raw, sql } from '../sql/fragment.js';
import { codecs, type ValueType } from '../values/codecs.js';
import type { SecuredShape } from './secured-shape.js';

/** Up to here, walking a list for each row is faster than looking the row up. */
const shortList = 16;

/** Text that is equal for equal values, and that no setting of the reader's session can change. */
export function lookupText(type: ValueType, value: Fragment): Fragment {
  if (type === 'numeric') return sql`trim_scale(${value})::text`;
  if (type === 'double') return sql`encode(float8send(${value} + 0), 'hex')`;
  if (type === 'date' || type === 'timestamp') return sql`extract(epoch from ${value})::text`;
  return sql`${value}::text`;
}

/** The name under which `rights` has a part of the filter at this position. */
export function filterRight(part: 'listed' | 'open' | 'short', position: number): Fragment {
  return identifier(`${part}_${position}`);
}

/** One of the reader's rights, worked out once for the query. */
export function right(expression: Fragment): Fragment {
  return sql`(select ${expression} from rights)`;
}

/**
 * The WITH clause that sums up the reader's grants in the one row of `rights`. Each grant is a bit, and a set of
 * grants a bit string, so that rows are judged without a join and the scan can be parallel.
 * The reader is the current role, or holds exactly `roles`.
 */
export function rightsQuery(db: SqlDatabase, shape: SecuredShape, roles?: readonly string[]): Fragment {
  const isHeld = roles
    ? sql`role = any(${roles}::text[])`
    : sql`pg_has_role(to_regrole(quote_ident(role))::oid, 'usage')`;
  const positions = shape.filters.map((_, position) => position);
  const perFilter = shape.filters.map(({ id, type }, position) => {
    const value = sql`item::${raw(codecs[type].sqlType)}`;
    return sql`,
      (select jsonb_object_agg(value, grants::text) as ${filterRight('listed', position)}
       from (select ${lookupText(type, value)} as value, bit_or(own) as grants
             from held, jsonb_array_elements_text(filters -> ${id}::text) item group by 1) listed
      ) ${identifier(`listed_${position}`)},
      (select bit_or(case when filters ? ${id} then own # own else own end)::varbit as ${filterRight('open', position)},
              case when bool_and(filters ? ${id}) and sum(jsonb_array_length(filters -> ${id}::text)) <= ${shortList}::int
                   then array(select ${value} from held, jsonb_array_elements_text(filters -> ${id}::text) item)
              end as ${filterRight('short', position)}
       from held
      ) ${identifier(`open_${position}`)}`;
  });
  const shortLists = join(
    [raw('0'), ...positions.map((position) => sql`(${filterRight('short', position)} is not null)::int`)],
    ' + ',
  );

  // A grant that filters on something the relation no longer has is not held.
  return sql`
    with held as materialized (
      select filters, sights,
             set_bit(repeat('0', count(*) over ()::int)::varbit, row_number() over ()::int - 1, 1) as own
      from ${db.name('adm', 'entitlement')}
      where relation = ${shape.relation} and ${isHeld}
        and filters - ${shape.filters.map(({ id }) => id)}::text[] = '{}'
    ),
    rights as materialized (
      select *, unfiltered or (cardinality(filtered) = ${shortLists} and (total = 1 or cardinality(filtered) = 1))
                as short_lists_decide
      from (select count(*) as total, bool_or(filters = '{}') as unfiltered,
                   array(select distinct jsonb_object_keys(filters) from held) as filtered
            from held) totals,
      (select jsonb_object_agg(sight || ' ' || id, grants::text) as giving,
              jsonb_object_agg(id, case when bit_count(grants) = length(grants) then sight else 'varies' end) as sight
       from (select id, sight, bit_or(own) as grants from held, jsonb_each_text(sights) given (id, sight)
             group by id, sight) given
      ) sights${join(perFilter, '')}
    )`;
}
