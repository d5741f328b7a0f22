import type { Reference } from '@red/core';
import { type RowFilter, rowFilter, type SecuredColumn, type SecuredShape } from './secured-shape.js';
import type { StoredColumn, StoredTable } from './stored-table.js';

/** A step from a row to the one that it refers to. */
export interface Hop {
  readonly child: StoredTable;
  readonly reference: Reference;
  readonly parent: StoredTable;
}

/** Where a `rowsBy` entry leads: to a column of the table itself, or of the table at the end of its hops. */
interface Route {
  readonly hops: readonly Hop[];
  readonly column: StoredColumn;
}

export type TableFilter = RowFilter & Route;

/** Its columns are the stored ones in their order, then the computed ones. */
export interface SecuredTable extends SecuredShape {
  readonly columns: readonly (SecuredColumn & { readonly exposeAs: string; readonly hidden: boolean })[];
  readonly filters: readonly TableFilter[];
}

export function securedName(table: string): string {
  return `psv.${table}`;
}

/** The columns and row filters of a table that grants can name. `tables` are all that the warehouse has. */
export function securedTable(table: StoredTable, tables: readonly StoredTable[]): SecuredTable {
  const stored = table.columns.map((column) => ({
    ...column,
    // No grant has the empty id, so not even an older grant shows a hidden column.
    id: column.hidden ? '' : column.id,
    protected: isProtected(table, column, tables, new Set()),
    inKey: table.key.includes(column.name),
  }));
  const computed = table.computed.map(({ name, type, personal, sensitive, description }) => ({
    id: `computed:${name}`,
    name,
    type,
    description,
    exposeAs: name,
    hidden: false,
    protected: personal || sensitive,
    inKey: false,
  }));
  return {
    relation: securedName(table.name),
    columns: [...stored, ...computed],
    filters: table.rowsBy.flatMap((path) => {
      const found = follow(table, path, tables);
      if (!found) return [];
      const steps = found.hops.map(({ child, reference, parent }) => [
        reference.columns.map((name) => columnOf(child, name).id),
        parent.name,
      ]);
      const id = steps.length > 0 ? JSON.stringify([...steps, found.column.id]) : found.column.id;
      return rowFilter(id, path, found.column.type).map((filter) => ({ ...filter, ...found }));
    }),
  };
}

export function columnOf(table: StoredTable, name: string): StoredColumn {
  return table.columns.find((column) => column.name === name) as StoredColumn;
}

/** A reference holds its parent's natural key. So it is protected if that key is, and while the parent is not defined. */
function isProtected(
  table: StoredTable,
  column: StoredColumn,
  tables: readonly StoredTable[],
  seen: Set<StoredColumn>,
): boolean {
  if (column.personal || column.sensitive || column.hidden) return true;
  if (seen.has(column)) return false;
  seen.add(column);
  return table.references.some(({ table: name, columns }) => {
    if (!columns.includes(column.name)) return false;
    const parent = tables.find((each) => each.name === name);
    const key = parent?.key[columns.indexOf(column.name)];
    return !parent || key === undefined || isProtected(parent, columnOf(parent, key), tables, seen);
  });
}

function follow(table: StoredTable, path: string, tables: readonly StoredTable[]): Route | undefined {
  // A child's definition may still have the name that its parent's column had before.
  const column =
    table.columns.find(({ name }) => name === path) ??
    table.columns.find(({ formerNames }) => formerNames.includes(path));
  if (column) return { hops: [], column };
  const reference = table.references.find(({ name }) => path.startsWith(`${name}.`));
  const parent = tables.find(({ name }) => name === reference?.table);
  if (!reference || !parent) return undefined;
  const rest = follow(parent, path.slice(reference.name.length + 1), tables);
  return rest && { ...rest, hops: [{ child: table, reference, parent }, ...rest.hops] };
}
