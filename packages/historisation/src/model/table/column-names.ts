import type { Column, Table } from '@red/core';
import { foldName } from '@red/core/internal';
import type { StoredColumn, StoredTable } from './stored-table.js';

export type AnyColumn = Column & { readonly formerNames?: readonly string[] };

/** Where records come from. That decides which columns they bring, and under which names. */
export interface Feed {
  readonly domain: string;
  /** Its values are written as a read gives them. So no code is translated, no format applies, and none becomes NULL. */
  readonly isCanonical?: boolean;
}

/** The columns that the feed's domain brings. */
export function feedColumns(table: Table, plan: Feed): readonly AnyColumn[] {
  const brought = table.domains.find(({ name }) => name === plan.domain)?.columns;
  if (!brought) return table.columns;
  return table.columns.filter(
    (column) =>
      table.key.includes(column.name) ||
      ('undeclared' in column && column.undeclared) ||
      brought.some(({ name }) => name === column.name),
  );
}

/** The columns that make a row of this feed whole, besides its key. */
export function statedColumns(table: StoredTable, feed: Feed): StoredColumn[] {
  const fed = feedColumns(table, feed);
  return table.columns.filter(
    (column) => fed.includes(column) && !column.retired && !table.key.includes(column.name),
  );
}

/** Maps each name that the feed may use, folded, to its column. A name in `from` wins over another column's own name. */
export function columnsByName(table: Table, plan: Feed): Map<string, string> {
  const columns = feedColumns(table, plan);
  const inDomain = table.domains.find(({ name }) => name === plan.domain)?.columns ?? [];
  const former = columns.map(({ name, formerNames = [], renamedFrom }) => ({
    name,
    from: renamedFrom ? [renamedFrom, ...formerNames] : formerNames,
  }));
  const own = columns.map(({ name }) => ({ name, from: [name] }));
  const lists = [...former, ...own, ...columns, ...inDomain];
  return new Map(
    lists.flatMap(({ name, from }) => from.map((alias): [string, string] => [foldName(alias), name])),
  );
}

/** Where a header that was loaded earlier has each of today's columns, or -1. */
export function placesInHeader(table: Table, domain: string, header: readonly string[]): number[] {
  const byName = columnsByName(table, { domain });
  return table.columns.map(({ name }) => header.findIndex((field) => byName.get(foldName(field)) === name));
}
