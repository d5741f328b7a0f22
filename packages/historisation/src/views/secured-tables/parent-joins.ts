import { type Fragment, identifier, type SqlDatabase, sql } from '@red/core';
import { join, raw } from '@red/core/internal';
import { columnOf, type Hop, securedTable, type TableFilter } from '../../model/table/secured-table.js';
import type { StoredTable } from '../../model/table/stored-table.js';
import { partOf } from '../secured/reader-rights.js';
import type { SourceFilter } from '../secured/secured-source.js';
import { relationsOf } from '../sql/relations.js';
import { present, validAt } from '../table-views/base-views.js';

/**
 * For a filter such as `customer_id.region`, joins today's rows of the parents on its path. If none of the reader's
 * grants uses the filter, the joins read nothing.
 */
export function joinParents(
  db: SqlDatabase,
  filter: TableFilter,
  position: number,
  onShards: boolean,
): TableFilter & SourceFilter & { joins: ((rights: Fragment) => Fragment)[] } {
  let columnOfLast = (name: string): Fragment => identifier('v', name);
  const joins = filter.hops.map((hop, step) => {
    const { parent } = hop;
    const alias = `parent ${position}.${step}`;
    const onward = filter.hops[step + 1]?.reference.columns ?? [filter.column.name];
    const names = [...new Set(['bdomain', ...parent.key, ...onward])];
    // These names must differ from the child's column names, which computed columns use without a qualifier.
    const label = (name: string): string => `${alias}.${names.indexOf(name)}`;
    const ofChild = columnOfLast;
    columnOfLast = (name) => identifier(alias, label(name));

    const list = join(names.map((name) => sql`${identifier('v', name)} as ${identifier(label(name))}`));
    const refers = refersTo(hop, ofChild, columnOfLast);
    const domain = columnOfLast('bdomain');
    const several = parent.domains.length > 0;
    return (rights: Fragment): Fragment => {
      const today = sql`${relationsOf(db, parent).versions} v
        where ${validAt(present(parent))} and ${partOf(rights, 'listed', filter.id)} is not null`;
      if (onShards) {
        // A shard cannot look a parent up in another, so OFFSET makes Citus collect the parents first.
        const domains = identifier(`${alias}.domains`);
        const all = sql`, array_agg(v.bdomain) over (partition by v.bsk order by v.bdomain collate "C"
                                                     rows between unbounded preceding and unbounded following) as ${domains}`;
        const chosen = sql`and ${domain} = case when v.bdomain = any(${domains}) then v.bdomain else ${domains}[1] end`;
        return sql`left join (select ${list} ${several ? all : raw('')} from ${today} offset 0) ${identifier(alias)}
          on ${refers} ${several ? chosen : raw('')}`;
      }
      const rows = sql`(select ${list} from ${today}) ${identifier(alias)}`;
      if (!several) return sql`left join ${rows} on ${refers}`;
      return sql`left join lateral (
        select * from ${rows} where ${refers} order by ${domain} <> v.bdomain, ${domain} collate "C" limit 1
      ) ${identifier(alias)} on true`;
    };
  });
  return {
    ...filter,
    joins,
    expression: columnOfLast(filter.column.name),
    narrowed: (test) =>
      onShards && joins.length > 0
        ? raw('true')
        : filter.hops.reduceRight(
            (condition, hop) => refersToAny(db, hop, condition),
            test(identifier('v', filter.column.name)),
          ),
  };
}

/** Holds at least for the children `v` of today's parents `v` that meet the condition. */
function refersToAny(db: SqlDatabase, hop: Hop, condition: Fragment): Fragment {
  const parents = sql`${relationsOf(db, hop.parent).versions} v where (${validAt(present(hop.parent))}) is true and ${condition}`;
  return refersTo(
    hop,
    (name) => identifier('v', name),
    (name) => sql`any(array(select ${identifier('v', name)} from ${parents}))`,
  );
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
    return sql`${ofChild(held.name)}${cast} = ${ofParent(key)}`;
  });
  return join(parts, ' and ');
}

/** The parents that a table's filters look up. */
export function parentsOnPaths(table: StoredTable, tables: readonly StoredTable[]): StoredTable[] {
  return securedTable(table, tables).filters.flatMap(({ hops }) => hops.map(({ parent }) => parent));
}

export function readsShards(table: StoredTable, tables: readonly StoredTable[]): boolean {
  return [table, ...parentsOnPaths(table, tables)].some(({ distributed }) => distributed);
}
