import { type Fragment, type SqlDatabase, sql, type ValueType } from '@red/core';
import { join, raw } from '@red/core/internal';
import { type CheckedReader, readerJson } from '../../model/access/reader.js';
import type { SecuredShape } from '../../model/table/secured-shape.js';

// `psa.reader_rights` gives a query the reader's rights as one JSON object with the keys below. Filters and columns
// are named by their ids. A set of grants is a bit string, with one bit for each of the reader's grants.
//
//   any_value   filter -> true if one of the grants does not use this filter. Else false, or left out
//   listed      filter -> value that some grant lists -> the grants that accept this value
//   unlisted    filter -> the grants that accept a value which no grant lists. Left out for a single grant
//   decided     true if `any_value` and `listed` are enough to tell which rows are visible
//   mask        column -> the mask level that applies in every visible row
//   better      column -> the rows with a better mask level. With one filter: value -> level. With more: level -> grants
//   same_as     column -> its key in `better`. Columns with the same grants share one entry there
//   narrow      filter -> the text of an array. Each visible row has one of these values, so indexes can find the rows.
//               It is null unless one of the grants names an attribute, and none is for all rows
//   only        filter -> its value in `narrow`, if it has just one
//   exact       set if `narrow` has one filter, which alone tells which rows are visible, and `mask` all mask levels

/** Readers have no access to PSA, so they can call this function only through the views. */
export function rightsFunction(db: SqlDatabase): Fragment {
  return db.name('psa', 'reader_rights');
}

/** A database role, which may be acting as a reader, or a reader as `readerOf` gives it. */
export type Identity = { readonly role: Fragment } | { readonly reader: Fragment };

/** A role's name has the collation "C". All variables of a function would inherit that, and then match no index. */
export function asArgument(role: Fragment): Fragment {
  return sql`${role} collate "default"`;
}

export function readerOf({ filters }: SecuredShape, reader: CheckedReader): string {
  return readerJson(
    reader,
    filters.map(({ type }) => type),
  );
}

/** A relation whose one row holds somebody's rights. It has no row if no grant gives them rows of this table or mart. */
export function rightsOf(db: SqlDatabase, shape: SecuredShape, identity: Identity): Fragment {
  return sql`(select granted from ${rightsCall(db, shape, identity)} granted where granted is not null offset 0)`;
}

/** The same as a value, which is NULL then. */
export function rightsCall(
  db: SqlDatabase,
  { relation, filters }: SecuredShape,
  identity: Identity,
): Fragment {
  const who =
    'role' in identity
      ? sql`${asArgument(identity.role)}, null`
      : sql`${asArgument(raw('null::name'))}, ${identity.reader}::jsonb`;
  const [ids, types] = [filters.map(({ id }) => id), filters.map(({ type }) => type)];
  return sql`${rightsFunction(db)}(${who}, ${relation}::text, ${ids}::text[], ${types}::text[])`;
}

export function partOf(rights: Fragment, ...path: readonly (string | Fragment)[]): Fragment {
  return sql`(${rights} #> array[${join(path)}]::text[])`;
}

export function textOf(rights: Fragment, ...path: readonly string[]): Fragment {
  return sql`(${rights} #>> array[${join(path)}]::text[])`;
}

/** A value as a key of `listed`. Equal values give the same text, whatever the settings of the reader's session. */
export function lookupText(type: ValueType, value: Fragment): Fragment {
  if (type === 'numeric') return sql`trim_scale(${value})::text`;
  if (type === 'double') return sql`encode(float8send(${value} + 0), 'hex')`;
  if (type === 'date' || type === 'timestamp') return sql`extract(epoch from ${value})::text`;
  return sql`${value}::text`;
}
