import type { Table, TableIndex } from '@red/core';
import { decodeField, limits } from '@red/core/internal';
import type { Ordering } from '../records/version-query.js';
import { successorOf } from './protection.js';
import type { StoredTable } from './stored-table.js';

/** The whole order of a read: these terms, and then the key. A column counts only where it comes first. */
export function withKeyOrder(table: Table, terms: readonly Ordering[]): Ordering[] {
  const key = table.key.map((name) => ({ position: positionIn(table, name), descending: false }));
  return [...terms, ...key].filter(
    ({ position }, at, all) => all.findIndex((each) => each.position === position) === at,
  );
}

function positionIn({ columns }: Table, name: string): number {
  return columns.findIndex((column) => column.name === name);
}

/** A declared B-tree index, by the positions of its columns. */
export interface SortedIndex {
  readonly where: readonly number[];
  readonly order: readonly Ordering[];
}

export function sortedIndexes(table: Table): SortedIndex[] {
  return (table.indexes ?? [])
    .filter(({ search }) => search.length === 0)
    .map(({ where, orderBy }) => ({
      where: where.map((name) => positionIn(table, name)),
      order: withKeyOrder(
        table,
        orderBy.map(({ column, descending }) => ({ position: positionIn(table, column), descending })),
      ),
    }));
}

/** For each unique check, the positions of its columns. An index on those finds the keys that have a value. */
export function uniqueIndexes(table: Table): number[][] {
  return (table.checks ?? []).flatMap((check) =>
    check.kind === 'unique' ? [check.columns.map((name) => positionIn(table, name))] : [],
  );
}

export function declaresIndexes(table: Table): boolean {
  return table.indexes !== undefined || uniqueIndexes(table).length > 0;
}

/** For each declared B-tree index, the positions of those values in one of its entries that can be long. */
export function indexedPositions(table: Table): number[][] {
  const canBeLong = (position: number): boolean =>
    ['text', 'numeric'].includes(table.columns[position]?.type ?? '');
  return sortedIndexes(table)
    .map(({ where, order }) => [...where, ...order.map(({ position }) => position)])
    .concat(uniqueIndexes(table))
    .map((positions) => positions.filter(canBeLong))
    .filter((positions) => positions.length > 0);
}

/** The size of the texts at these positions of a row's encoded fields. */
export function bytesAt(positions: readonly number[], fields: readonly string[]): number {
  return positions.reduce(
    (sum, position) => sum + Buffer.byteLength(decodeField(fields[position] as string) ?? ''),
    0,
  );
}

export function tooLongForIndex({ columns }: Table, positions: readonly number[]): string {
  const names = [...new Set(positions)].map((position) => `"${columns[position]?.name}"`);
  return `over ${limits.indexBytes} bytes in ${names.join(', ')}, which is too long for a declared index`;
}

/** For each declared search index, the positions of its columns. */
export function searchIndexes(table: Table): number[][] {
  return (table.indexes ?? [])
    .filter(({ search }) => search.length > 0)
    .map(({ search }) => search.map((name) => positionIn(table, name)));
}

/**
 * The stored indexes, and then the declared ones that are new. A load keeps the stored ones, so that a process with an
 * earlier definition does not drop what a later one has built.
 */
export function keptIndexes(stored: StoredTable, declared: Table): TableIndex[] | undefined {
  const renamed = (name: string): string => successorOf({ name }, declared)?.name ?? name;
  const earlier = (stored.indexes ?? []).map(({ where, orderBy, search }) => ({
    where: where.map(renamed),
    orderBy: orderBy.map(({ column, descending }) => ({ column: renamed(column), descending })),
    search: search.map(renamed),
  }));
  const identity = ({ where, orderBy, search }: TableIndex): string =>
    JSON.stringify([where, orderBy.map(({ column, descending }) => [column, descending]), search]);
  const known = new Set(earlier.map(identity));
  const all = [...earlier, ...(declared.indexes ?? []).filter((index) => !known.has(identity(index)))];
  return all.length > 0 ? all : undefined;
}
