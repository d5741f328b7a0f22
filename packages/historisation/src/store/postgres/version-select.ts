import { isDeepStrictEqual } from 'node:util';
import { type Fragment, identifier, sql } from '@red/core';
import { codecs, join, raw } from '@red/core/internal';
import type { Condition, TextCondition, VersionQuery } from '../../model/records/version-query.js';
import { searchIndexes, sortedIndexes } from '../../model/table/declared-indexes.js';
import type { StoredColumn, StoredTable } from '../../model/table/stored-table.js';
import { combine, isAmong, openStamp } from '../../views/sql/relations.js';
import { sortable, sortTerm, tieBreakers, wordsOf, wordsQuery } from './column-sql.js';
import { rangesAfter } from './rows-after.js';

/** Which versions a query asks for. */
export function versionCondition(table: StoredTable, query: VersionQuery): Fragment {
  const { domain, keys, on, knownAt, changedBy, conditions = [] } = query;
  return combine('and', [
    domain !== undefined && sql`bdomain = ${domain}`,
    keys && isAmong(keys),
    on && sql`bdate_from <= ${on} and bdate_to > ${on}`,
    knownAt === undefined && sql`tdate_to = ${openStamp}`,
    knownAt && knownAt !== 'ever' && sql`tdate_from <= ${knownAt} and tdate_to > ${knownAt}`,
    changedBy && sql`opened_run = any(${changedBy}::integer[]) or closed_run = any(${changedBy}::integer[])`,
    ...conditions.map((each) => conditionSql(table, each)),
  ]);
}

/** A query for `list` of those versions in `from` that `query` asks for, in its order. */
export function selectVersions(
  table: StoredTable,
  list: Fragment,
  from: Fragment,
  query: VersionQuery,
): Fragment {
  const { order, after, limit } = query;
  const terms = order?.map(({ position, descending }) =>
    sortTerm(table.columns[position] as StoredColumn, descending),
  );
  const orderBy = terms ? sql`order by ${join([...terms, ...tieBreakers])}` : raw('');
  const first = sql`${orderBy} ${limit === undefined ? raw('') : sql`limit ${limit}`}`;
  const matching = sql`from ${from} where ${versionCondition(table, query)}`;
  if (!order || !after) return sql`select ${list} ${matching} ${first}`;

  const ranges = rangesAfter(table, order, after);
  if (!sortedIndexes(table).some((index) => isDeepStrictEqual(index.order, order)))
    return sql`select ${list} ${matching} and ${combine('or', ranges)} ${first}`;
  // Postgres starts an index scan at a range, but not at the first of several that are joined by OR.
  const scans = ranges.map((range) => sql`(select * ${matching} and ${range} ${first})`);
  return sql`select ${list} from (${join(scans, ' union all ')}) ranges ${first}`;
}

/**
 * A condition for the versions with these business ends, among those of these keys. An end is compared by its position in a sorted list,
 * because its text depends on session settings that a Citus worker does not share.
 */
export function endsAmong(table: StoredTable, versions: [bsk: number, to: string][]): Fragment {
  const [first] = versions;
  if (versions.every(([bsk]) => bsk === first?.[0]))
    return sql`bdate_to = any(${versions.map(([, to]) => to)}::${raw(codecs[table.businessTime].sqlType)}[])`;
  const ends = [...new Set(versions.map(([, to]) => to))].sort();
  const places = new Map(ends.map((to, index) => [to, index + 1]));
  const list = sql`${ends}::${raw(codecs[table.businessTime].sqlType)}[]`;
  // The planner may keep the list out of the index scan, which would then read all of a key's versions.
  return sql`
    bdate_to >= ${ends[0] as string} and bdate_to = any(${list})
    and bsk::text || ' ' || width_bucket(bdate_to, ${list})::text
        = any(${versions.map(([bsk, to]) => `${bsk} ${places.get(to)}`)}::text[])`;
}

function conditionSql(table: StoredTable, condition: Condition): Fragment {
  if (condition.operator === 'or') {
    const allOf = (branch: readonly Condition[]): Fragment =>
      combine(
        'and',
        branch.map((each) => conditionSql(table, each)),
      );
    return combine('or', condition.branches.map(allOf));
  }
  if (condition.operator === 'matches') return textCondition(table, condition);

  const column = table.columns[condition.position] as StoredColumn;
  // PostGIS is not on the search path, and equal geometries print alike.
  const asText = column.type === 'geometry';
  const type = raw(asText ? 'text' : codecs[column.type].sqlType);
  if ('value' in condition)
    return sql`${sortable(column)} ${raw(condition.operator)} ${condition.value}::${type}`;
  const name = sql`${identifier(column.name)}${raw(asText ? '::text' : '')}`;
  const values = condition.values.filter((value) => value !== null);
  const listed = combine('or', [
    // Only after a plain `=` does Postgres know that an index gives the rows in the order of its next column.
    values.length === 1 && sql`${name} = ${values[0] as string}::${type}`,
    values.length > 1 && sql`${name} = any(${values}::${type}[])`,
    values.length < condition.values.length && sql`${name} is null`,
  ]);
  return condition.operator === 'in' ? listed : sql`${listed} is not true`;
}

function textCondition(table: StoredTable, { positions, pattern, prefixes = [] }: TextCondition): Fragment {
  const inSomeColumn = (test: (column: StoredColumn) => Fragment): Fragment =>
    combine(
      'or',
      positions.map((position) => test(table.columns[position] as StoredColumn)),
    );
  const indexed = searchIndexes(table).flat();
  const usesIndex = prefixes.length > 0 && positions.every((position) => indexed.includes(position));
  return combine('and', [
    inSomeColumn((column) => sql`${sortable(column)} ~ ${pattern}::text`),
    usesIndex && inSomeColumn((column) => sql`${wordsOf(column)} @@ ${wordsQuery(prefixes)}::tsquery`),
  ]);
}
