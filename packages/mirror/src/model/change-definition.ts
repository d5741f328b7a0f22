import type { Column, Table } from '@red/core';
import { renameInCheck } from '@red/core/internal';
import type { StoredTable } from '@red/historisation';

/** A stored table as a plain definition, which can be changed and applied. */
export function definitionOf(stored: StoredTable): Table {
  const { version: _version, shapes: _shapes, calendarZone: _zone, columns, ...table } = stored;
  return {
    ...table,
    columns: columns.map(
      ({ id: _id, undeclared: _undeclared, formerNames: _former, everTracked: _ever, ...column }) => ({
        ...column,
        renamedFrom: undefined,
      }),
    ),
  };
}

/** Renames columns wherever the definition names them. `names` goes from the old name to the new. */
export function renameColumns(table: Table, names: ReadonlyMap<string, string>): Table {
  const renamed = (name: string): string => names.get(name) ?? name;
  const renamedPath = (path: string): string => {
    const reference = table.references.find(({ name }) => path.startsWith(`${name}.`));
    return reference ? renamed(reference.name) + path.slice(reference.name.length) : renamed(path);
  };
  const renameColumn = (column: Column): Column => ({
    ...column,
    name: renamed(column.name),
    renamedFrom: names.has(column.name) ? column.name : undefined,
    exposeAs: column.exposeAs === column.name ? renamed(column.name) : column.exposeAs,
  });
  return {
    ...table,
    key: table.key.map(renamed),
    columns: table.columns.map(renameColumn),
    rowsBy: table.rowsBy.map(renamedPath),
    references: table.references.map(({ name, table: parent, columns }) => ({
      name: renamed(name),
      table: parent,
      columns: columns.map(renamed),
    })),
    ...(table.checks && { checks: table.checks.map((check) => renameInCheck(check, renamed)) }),
    ...(table.indexes && {
      indexes: table.indexes.map(({ where, orderBy, search }) => ({
        where: where.map(renamed),
        orderBy: orderBy.map((order) => ({ ...order, column: renamed(order.column) })),
        search: search.map(renamed),
      })),
    }),
  };
}

export function retired(column: Column): Column {
  return { ...column, retired: true, required: false, optional: true, tracked: false };
}

export function inUse(column: Column): Column {
  return column.retired ? { ...column, retired: false, optional: false, tracked: true } : column;
}
