import { type Fragment, sql, type ValueType } from '@red/core';
import { join, raw } from '@red/core/internal';
import { type MaskLevel, maskLevelsOf } from '../../model/table/secured-shape.js';
import { lookupText, partOf, textOf } from './reader-rights.js';
import type { OncePerQuery, SourceColumn, SourceFilter } from './secured-source.js';

// `visibleRow`, in SQL. No expression here may fail on any value, and none may be a subquery,
// because EXPLAIN ANALYZE would count its runs and rows.

/** How a query refers to the reader's rights. */
export interface RightsInQuery {
  readonly rights: Fragment;
  readonly filters: readonly SourceFilter[];
  readonly once: OncePerQuery;
  /** A text's hash mask. */
  hash(value: Fragment): Fragment;
}

const textInRow = ({ type, expression }: SourceFilter): Fragment => lookupText(type, expression);

function listed({ rights, once }: RightsInQuery, { id, name }: SourceFilter): Fragment {
  return once('listed', name, partOf(rights, 'listed', id));
}

/** The grants that accept the row's value in every filter. */
function coveringGrants(query: RightsInQuery): Fragment {
  const accepting = query.filters.map((filter) => {
    const unlisted = query.once('unlisted', filter.name, textOf(query.rights, 'unlisted', filter.id));
    return sql`coalesce(${listed(query, filter)} ->> ${textInRow(filter)}, ${unlisted})::varbit`;
  });
  return join(accepting, ' & ');
}

/** The conditions under which one of the reader's grants covers the row. */
export function visibleRowConditions(query: RightsInQuery): Fragment[] {
  const { rights, filters, once } = query;
  const accepted = filters.map((filter) => {
    const anyValue = once('any_value', filter.name, sql`${partOf(rights, 'any_value', filter.id)}::boolean`);
    return sql`(${listed(query, filter)} ? ${textInRow(filter)} or ${anyValue})`;
  });
  if (filters.length < 2) return accepted;
  // One grant must accept all values. Grants for (North, 2025) and (South, 2026) do not show (North, 2026).
  const decided = once('query', 'lists_decide', sql`${partOf(rights, 'decided')}::boolean`);
  return [...accepted, sql`(${decided} or bit_count(${coveringGrants(query)}) > 0)`];
}

/** The best mask level among the grants that cover this row. */
function maskOf(query: RightsInQuery, { id, name, type }: SourceColumn): Fragment {
  const { rights, filters, once } = query;
  const everywhere = once('mask', name, textOf(rights, 'mask', id));
  const [first, second] = filters;
  if (!first) return everywhere;
  const better = once('better_mask', name, partOf(rights, 'better', textOf(rights, 'same_as', id)));
  if (!second) return sql`coalesce(${better} ->> ${textInRow(first)}, ${everywhere})`;
  const choices = maskLevelsOf(type).map((mask) => {
    const giving = sql`(${better} ->> ${raw(`'${mask}'`)})::varbit`;
    return sql`when bit_count(${giving} & ${coveringGrants(query)}) > 0 then ${raw(`'${mask}'`)}`;
  });
  return sql`case when ${better} is null then ${everywhere} ${join(choices, ' ')} else ${everywhere} end`;
}

/** A column's value in a visible row, as the reader sees it. */
export function seenValue(query: RightsInQuery, column: SourceColumn): Fragment {
  const { type, expression } = column;
  if (!column.protected) return expression;
  const choices = maskLevelsOf(type).map(
    (mask) =>
      sql`when ${raw(`'${mask}'`)} then ${maskExpression(mask, type, sql`(${expression})`, query.hash)}`,
  );
  // Usually a column is revealed in all rows. Testing that first saves a comparison of texts in every row.
  const revealed = query.once(
    'revealed',
    column.name,
    sql`${textOf(query.rights, 'mask', column.id)} = 'clear'`,
  );
  return sql`case when ${revealed} then ${expression}
      else case ${maskOf(query, column)} ${join(choices, ' ')} end end`;
}

/** `maskValue`, in SQL. None of these expressions can fail, so no error can quote a value. */
function maskExpression(
  maskLevel: MaskLevel,
  type: ValueType,
  value: Fragment,
  hash: RightsInQuery['hash'],
): Fragment {
  switch (maskLevel) {
    case 'clear':
      return value;
    case 'partial':
      return sql`'****' || right(${value}, 4 * (length(${value}) >= 8)::int)`;
    case 'hash':
      return hash(value);
    case 'year':
      return type === 'date'
        ? sql`${value} - (extract(doy from ${value})::int - 1)`
        : sql`date_trunc('year', ${value}, 'UTC')`;
  }
}
