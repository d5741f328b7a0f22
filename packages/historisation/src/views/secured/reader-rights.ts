import { type Fragment, type SqlDatabase, sql, type ValueType } from '@red/core';
import { join } from '@red/core/internal';
import type { SecuredShape } from '../../model/table/secured-shape.js';

// A query gets its reader's rights from `psa.reader_rights`, as one JSON value. Filters and columns go by their ids.
// A set of the reader's grants is a bit string, with one bit for each grant.
//
//   any_value   filter -> whether one of the grants does not use this filter
//   listed      filter -> value that some grant lists -> the grants that accept it
//   unlisted    filter -> the grants that accept a value which is not listed
//   decided     whether `any_value` and `listed` alone tell which rows are visible
//   mask        column -> how it is seen in every visible row, at least
//   better      column -> where it is seen better. With one filter: value -> mask. With more: mask -> grants
//   same_as     column -> the column under which `better` has its entry. Columns with the same grants share one

/** It is in PSA, which no reader can enter, so it is called through the views alone. */
export function rightsFunction(db: SqlDatabase): Fragment {
  return db.name('psa', 'reader_rights');
}

/** A relation with the rights of the holder of these roles. It has no row if they have no grant here. */
export function rightsOf(db: SqlDatabase, { relation, filters }: SecuredShape, roles: Fragment): Fragment {
  const types = JSON.stringify(Object.fromEntries(filters.map(({ id, type }) => [id, type])));
  return sql`${rightsFunction(db)}(${roles}::text[], ${relation}::text, ${types}::jsonb)`;
}

export function partOf(rights: Fragment, ...path: readonly (string | Fragment)[]): Fragment {
  return sql`(${rights} #> array[${join(path)}]::text[])`;
}

export function textOf(rights: Fragment, ...path: readonly string[]): Fragment {
  return sql`(${rights} #>> array[${join(path)}]::text[])`;
}

/** Text that is equal for equal values, and that no setting of the reader's session can change. */
export function lookupText(type: ValueType, value: Fragment): Fragment {
  if (type === 'numeric') return sql`trim_scale(${value})::text`;
  if (type === 'double') return sql`encode(float8send(${value} + 0), 'hex')`;
  if (type === 'date' || type === 'timestamp') return sql`extract(epoch from ${value})::text`;
  return sql`${value}::text`;
}
