import { type Fragment, identifier, sql } from '@red/core';
import { codecs, join, raw } from '@red/core/internal';
import type { Condition, VersionQuery } from '../../model/records/version-query.js';
import type { StoredColumn, StoredTable } from '../../model/table/stored-table.js';
import { combine, isAmong, openStamp } from '../../views/sql/relations.js';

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
    ...conditions.map((each) => conditionOn(table.columns[each.position] as StoredColumn, each)),
  ]);
}

/** The WHERE, ORDER BY and LIMIT clauses of a query on versions. `bsk` orders rows whose keys a reader cannot see. */
export function versionClauses(table: StoredTable, query: VersionQuery): Fragment {
  const { order, limit } = query;
  const terms = (order ?? []).map(({ position, descending }) => {
    const column = sortable(table.columns[position] as StoredColumn);
    return descending ? sql`${column} desc nulls last` : sql`${column} asc`;
  });
  const orderBy = order ? sql`order by ${join([...terms, raw('bdomain collate "C", bsk')])}` : raw('');
  const first = limit === undefined ? raw('') : sql`limit ${limit}`;
  return sql`where ${versionCondition(table, query)} ${orderBy} ${first}`;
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
  return sql`
    bdate_to = any(${list})
    and bsk::text || ' ' || width_bucket(bdate_to, ${list})::text
        = any(${versions.map(([bsk, to]) => `${bsk} ${places.get(to)}`)}::text[])`;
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
