import { codecs, type Fragment, identifier, join, raw, sql } from '@red/core';
import type { StoredColumn, StoredTable } from '../../definition/stored-table.js';
import type { Condition, VersionQuery } from '../version-query.js';
import { combine, isAmong, openStamp } from './relations.js';

/** The WHERE, ORDER BY and LIMIT clauses of a query on versions. */
export function versionClauses(table: StoredTable, query: VersionQuery): Fragment {
  const { domain, keys, on, knownAt, changedBy, conditions = [], order, limit } = query;
  const column = (position: number): StoredColumn => table.columns[position] as StoredColumn;
  const where = combine('and', [
    domain !== undefined && sql`bdomain = ${domain}`,
    keys && isAmong(keys),
    on && sql`bdate_from <= ${on} and bdate_to > ${on}`,
    knownAt === undefined && sql`tdate_to = ${openStamp}`,
    knownAt && knownAt !== 'ever' && sql`tdate_from <= ${knownAt} and tdate_to > ${knownAt}`,
    changedBy !== undefined && sql`${changedBy} in (opened_run, closed_run)`,
    ...conditions.map((condition) => conditionOn(column(condition.position), condition)),
  ]);
  const terms = (order ?? []).map(
    ({ position, descending }) =>
      sql`${sortable(column(position))} ${raw(descending ? 'desc nulls last' : 'asc')}`,
  );
  const orderBy = order ? sql`order by ${join([...terms, raw('bdomain collate "C"')])}` : raw('');
  return sql`where ${where} ${orderBy} ${limit === undefined ? raw('') : sql`limit ${limit}`}`;
}

function sortable({ name, type }: StoredColumn): Fragment {
  return type === 'text' ? sql`${identifier(name)} collate "C"` : identifier(name);
}

function conditionOn(column: StoredColumn, condition: Condition): Fragment {
  // PostGIS is not on the search path, and equal geometries print alike.
  const asText = column.type === 'geometry';
  const type = raw(asText ? 'text' : codecs[column.type].sqlType);
  if ('value' in condition)
    return sql`${sortable(column)} ${raw(condition.operator)} ${condition.value}::${type}`;
  const name = sql`${identifier(column.name)}${raw(asText ? '::text' : '')}`;
  const listed = combine('or', [
    sql`${name} = any(${condition.values.filter((value) => value !== null)}::${type}[])`,
    condition.values.includes(null) && sql`${name} is null`,
  ]);
  return condition.operator === 'in' ? listed : sql`${listed} is not true`;
}
