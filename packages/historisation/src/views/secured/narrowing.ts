import { type Fragment, sql } from '@red/core';
import { codecs, join, raw } from '@red/core/internal';
import { textOf } from './reader-rights.js';
import type { SecuredSource, SourceFilter } from './secured-source.js';

// The conditions of `visibility.ts` decide which rows are visible, but no index can serve them. Those here hold for all
// visible rows and let indexes find them. Their plans depend on hidden values, so no reader may see those.

const typeOf = ({ type }: SourceFilter): Fragment => raw(codecs[type].sqlType);

/** The values in `narrow` for this filter as an array of its type, or NULL. */
export function narrowValues(rights: Fragment, filter: SourceFilter): Fragment {
  return sql`${textOf(rights, 'narrow', filter.id)}::${typeOf(filter)}[]`;
}

export function hasAnyOf(filter: SourceFilter, values: Fragment): Fragment {
  return filter.narrowed((value) => sql`${value} = any(${values})`);
}

/** Compares by `=`, so that an index on this column and others gives the rows in the order of the others. */
export function hasOnlyValue(rights: Fragment, filter: SourceFilter): Fragment {
  return filter.narrowed((value) => sql`${value} = ${textOf(rights, 'only', filter.id)}::${typeOf(filter)}`);
}

/** The source for `exact` rights, where `narrow` is the only condition that is needed. It must have no joins. */
export function withoutFilters(source: SecuredSource): SecuredSource {
  return { ...source, filters: [] };
}

/** For rights that the planner knows. It reduces this to the comparisons that they need, or to nothing. */
export function narrowedBy(rights: Fragment, filters: readonly SourceFilter[]): Fragment {
  const ways = filters.map(
    (filter) => sql`
      case when ${textOf(rights, 'narrow', filter.id)} is null then false
           when ${textOf(rights, 'only', filter.id)} is null then ${hasAnyOf(filter, narrowValues(rights, filter))}
           else ${hasOnlyValue(rights, filter)} end`,
  );
  return sql`(${join([sql`${textOf(rights, 'narrow')} is null`, ...ways], ' or ')})`;
}
