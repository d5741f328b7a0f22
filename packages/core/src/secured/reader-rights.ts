import type { SqlDatabase } from '../database/database.js';
import { type Fragment, join, raw, sql } from '../sql/fragment.js';
import { codecs, type ValueType } from '../values/codecs.js';
import type { RowFilter } from './secured-shape.js';

// A query gets its reader's rights as one JSON value, from functions that @red/security-views installs:
//   sets     for "rows", and for each "<sight> <column>", the grants that give it: as a bit string, and as the lists
//            of values that they all filter on, with whether those lists alone decide
//   open     for each filter, the grants that do not use it
//   listed   for each filter and value, the grants that list it; left out of planned rights that lists decide
//   restricted   'none', 'few' or 'many' keys
//   bsks     the range of all keys, as bounds that the planner cannot know
//   state    changes whenever any of this does

type RightsFunction = 'rights_of' | 'rights_state' | 'planned_rights' | 'planned_state' | 'typed_list';

/** They are in PSA, which no reader can enter, so they are called through the views alone. */
export function rightsFunction(db: SqlDatabase, name: RightsFunction): Fragment {
  return db.name('psa', name);
}

/** Text that is equal for equal values, and that no setting of the reader's session can change. */
export function lookupText(type: ValueType, value: Fragment): Fragment {
  if (type === 'numeric') return sql`trim_scale(${value})::text`;
  if (type === 'double') return sql`encode(float8send(${value} + 0), 'hex')`;
  if (type === 'date' || type === 'timestamp') return sql`extract(epoch from ${value})::text`;
  return sql`${value}::text`;
}

/** The name of the value in a secured query. No column of a table or a mart is likely to meet it. */
const rightsValue: Fragment = raw('"reader rights"."reader rights"');

/** A relation of one row that, under the alias "reader rights", holds these rights. */
export function givenRights(rights: Fragment): Fragment {
  return sql`(select ${rights}::jsonb as "reader rights")`;
}

/** A part of the reader's rights, as text. */
export function right(...path: readonly (string | Fragment)[]): Fragment {
  return sql`jsonb_extract_path_text(${rightsValue}, ${join(path)})`;
}

type Filters = readonly (RowFilter & { readonly expression: Fragment })[];

/** Whether any grant of a set covers the row. */
export function isCovered(filters: Filters, set: string): Fragment {
  const passed = filters.map(({ id, type, expression }) => {
    const open = sql`${right('open', id)}::varbit`;
    return sql`coalesce(${right('listed', id, lookupText(type, expression))}::varbit | ${open}, ${open})`;
  });
  return sql`(bit_count(${join([sql`${right('sets', set, 'grants')}::varbit`, ...passed], ' & ')}) > 0)`;
}

/** The same for rights that are a constant. Of the usual grants, the planner leaves only `column = any(list)`. */
export function isCoveredByConstant(db: SqlDatabase, filters: Filters, set: string): Fragment {
  const inLists = filters.map(({ id, type, expression }) => {
    const list = sql`jsonb_extract_path(${rightsValue}, 'sets', ${set}, 'lists', ${id})`;
    const typed = sql`${rightsFunction(db, 'typed_list')}(${list}, null::${raw(codecs[type].sqlType)})`;
    return sql`
      case coalesce(jsonb_array_length(${list}), -1) when -1 then true when 1 then ${expression} = (${typed})[1]
      else ${expression} = any(${typed}) end`;
  });
  const exactly = sql`
    case ${right('sets', set, 'decided')} when 'true' then true when 'false' then ${isCovered(filters, set)}
    else false end`;
  return sql`(${join([...inLists, exactly], ' and ')})`;
}
