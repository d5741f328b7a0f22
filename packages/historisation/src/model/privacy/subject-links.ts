import type { Table } from '@red/core';
import { nullField } from '@red/core/internal';
import type { RowLayout } from '../table/row-layout.js';
import type { StoredTable } from '../table/stored-table.js';
import { isTrackedName, trackedParent } from './tracked-parents.js';

/** Columns that hold the key of another table. */
export interface SubjectLink {
  readonly table: string;
  readonly columns: readonly string[];
  /** The declared reference that includes these columns. */
  readonly reference: string;
  /** Empty for a declared reference. For an implied one, the tables between this table and `table`. */
  readonly through: readonly string[];
}

/**
 * A table's declared references, and those that they imply. If a sale has the key (customer, number), a shipment that
 * refers to the sale also holds the customer's key.
 */
export function subjectLinks(table: Table, tables: readonly Table[]): SubjectLink[] {
  const links: SubjectLink[] = table.references.map(({ name, table, columns }) => ({
    table,
    columns,
    reference: name,
    through: [],
  }));
  for (const link of links) {
    const parent = tables.find(({ name }) => name === link.table);
    if (!parent || link.through.includes(parent.name)) continue;
    for (const { table, columns } of parent.references) {
      if (!columns.every((column) => parent.key.includes(column))) continue;
      const own = columns.map((column) => link.columns[parent.key.indexOf(column)] as string);
      links.push({ ...link, table, columns: own, through: [...link.through, parent.name] });
    }
  }
  return links;
}

/** The table `root`, then all tables that refer to it directly or through others, nearest first. */
export function tableAndDescendants(root: string, tables: readonly StoredTable[]): StoredTable[] {
  const stored = tables.find(({ name }) => name === root);
  const first = stored ?? (isTrackedName(root) ? trackedParent(root) : undefined);
  const found = first ? [first] : [];
  for (const parent of found) {
    for (const child of tables) {
      if (!found.includes(child) && child.references.some(({ table }) => table === parent.name))
        found.push(child);
    }
  }
  return found;
}

/** The same for several roots, with each table once. */
export function tablesBelow(roots: readonly string[], tables: readonly StoredTable[]): StoredTable[] {
  const found = roots.flatMap((root) => tableAndDescendants(root, tables));
  return found.filter(({ name }, index) => found.findIndex((each) => each.name === name) === index);
}

/** A row that has this key, and NULL in all other columns. */
export function fieldsOfKey(layout: RowLayout, key: string): string[] {
  const fields = layout.table.columns.map(() => nullField);
  for (const [index, part] of key.split('\t').entries()) fields[layout.keyPositions[index] as number] = part;
  return fields;
}
