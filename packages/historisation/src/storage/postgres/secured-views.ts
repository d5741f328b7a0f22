import {
  type Fragment,
  identifier,
  installLookupIndexes,
  join,
  raw,
  right,
  type SecuredSource,
  type SqlDatabase,
  type SqlTransaction,
  securedRelations,
  securedSelect,
  sql,
  type View,
} from '@red/core';
import {
  columnOf,
  type Hop,
  securedName,
  securedTable,
  type TableFilter,
} from '../../definition/secured-table.js';
import type { StoredTable } from '../../definition/stored-table.js';
import { computedColumn, present, type TimeFrame, timeFrames, validAt } from './base-views.js';
import { relationsOf } from './relations.js';

/** The PSV layer: the views of PSB under the reader's rights. `tables` are all that the warehouse has. */
export function securedViews(db: SqlDatabase, table: StoredTable, tables: readonly StoredTable[]): View[] {
  return timeFrames(table, present(table)).map((frame) => {
    const source = securedSource(db, table, tables, frame);
    const columns = source.columns.filter(({ hidden }) => !hidden).map((c) => ({ ...c, name: c.exposeAs }));
    return {
      name: db.name('psv', table.name + frame.suffix),
      barrier: true,
      ...securedSelect(db, { ...source, columns }),
    };
  });
}

interface TableSource extends SecuredSource {
  readonly columns: readonly (SecuredSource['columns'][number] & { exposeAs: string; hidden: boolean })[];
}

/** It reads PSA itself, because a grant may filter on a column that PSB hides. */
export function securedSource(
  db: SqlDatabase,
  table: StoredTable,
  tables: readonly StoredTable[],
  { technical, where }: Omit<TimeFrame, 'suffix'>,
): TableSource {
  const { relation, columns, filters } = securedTable(table, tables);
  const found = filters.map((filter, position) => reach(db, filter, position));
  return {
    relation,
    technical,
    columns: columns.map((column, position) => {
      const computed = table.computed[position - table.columns.length];
      if (!computed) return { ...column, expression: identifier('v', column.name) };
      const { expression, sqlType } = computedColumn(computed);
      return { ...column, expression: sql`(${expression})::${raw(sqlType)}`, mayFail: true };
    }),
    filters: found,
    subject: { table: table.name, bsk: raw('v.bsk') },
    indexedBsk: raw('v.bsk'),
    rows: sql`${relationsOf(db, table).versions} v ${join(
      found.flatMap(({ joins }) => joins),
      ' ',
    )}`,
    where,
  };
}

/** Joins the parents on a filter's path as they are today. A reader whose grants do not use it reads none of them. */
function reach(
  db: SqlDatabase,
  filter: TableFilter,
  position: number,
): TableFilter & { joins: Fragment[]; expression: Fragment } {
  let reached = (name: string): Fragment => identifier('v', name);
  const joins = filter.hops.map((hop, step) => {
    const { parent } = hop;
    const alias = `parent ${position}.${step}`;
    const onward = filter.hops[step + 1]?.reference.columns ?? [filter.column.name];
    const names = [...new Set(['bdomain', ...parent.key, ...onward])];
    // These names keep clear of the child's, which computed columns use without a qualifier.
    const label = (name: string): string => `${alias}.${names.indexOf(name)}`;
    const ofChild = reached;
    reached = (name) => identifier(alias, label(name));

    const rows = sql`(
      select ${join(names.map((name) => sql`${identifier('v', name)} as ${identifier(label(name))}`))}
      from ${relationsOf(db, parent).versions} v
      where ${validAt(present(parent))}
    ) ${identifier(alias)}`;
    const refers = sql`${refersTo(hop, ofChild, reached)} and strpos(${right('open', filter.id)}, '0') > 0`;
    if (parent.domains.length === 0) return sql`left join ${rows} on ${refers}`;
    const domain = reached('bdomain');
    return sql`left join lateral (
      select * from ${rows} where ${refers} order by ${domain} <> v.bdomain, ${domain} collate "C" limit 1
    ) ${identifier(alias)} on true`;
  });
  return { ...filter, joins, expression: reached(filter.column.name) };
}

function refersTo(
  { child, reference, parent }: Hop,
  ofChild: (name: string) => Fragment,
  ofParent: (name: string) => Fragment,
): Fragment {
  const parts = parent.key.map((key, index) => {
    const held = columnOf(child, reference.columns[index] as string);
    // A parent's key may have been widened to text before its children were.
    const cast = raw(columnOf(parent, key).type === 'text' ? '::text' : '');
    return sql`${ofParent(key)} = ${ofChild(held.name)}${cast}`;
  });
  return join(parts, ' and ');
}

/** The secured tables whose views depend on this table's definition: itself, and those that refer to it at any remove. */
export async function securedDependants(
  tx: SqlTransaction,
  name: string,
  tables: readonly StoredTable[],
): Promise<StoredTable[]> {
  const secured = await securedRelations(tx);
  const reached = new Set([name]);
  for (const parent of reached) {
    for (const child of tables)
      if (child.references.some(({ table }) => table === parent)) reached.add(child.name);
  }
  return tables.filter((table) => reached.has(table.name) && secured.has(securedName(table.name)));
}

/** Indexes the natural key of a secured table, and those of the parents that its filters look up. */
export async function indexSecured(
  tx: SqlTransaction,
  table: StoredTable,
  tables: readonly StoredTable[],
): Promise<void> {
  const parents = securedTable(table, tables).filters.flatMap(({ hops }) => hops.map(({ parent }) => parent));
  for (const each of new Set([table, ...parents])) {
    const key = each.key.map((name) => columnOf(each, name));
    await installLookupIndexes(tx, relationsOf(tx.db, each).versions, key);
  }
}
