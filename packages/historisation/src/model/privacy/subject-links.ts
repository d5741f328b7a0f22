import type { Table } from '@red/core';
import { encodeField, nullField } from '@red/core/internal';
import type { RowLayout } from '../table/row-layout.js';

/** Columns that hold the key of another table. */
export interface SubjectLink {
  readonly table: string;
  readonly columns: readonly string[];
  /** The declared reference that has these columns, or has them among its own. */
  readonly reference: string;
  /** Empty for a declared reference. Otherwise the tables whose keys pass that key on. */
  readonly through: readonly string[];
}

/** A table's references, and those that they imply: a parent's key may hold the key of its own parent. */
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

/** The tables whose rows can belong to a subject of `root`, nearest first. */
export function tablesReached<T extends Table>(root: string, tables: readonly T[]): T[] {
  const reached = tables.filter(({ name }) => name === root);
  for (const parent of reached) {
    for (const child of tables) {
      if (!reached.includes(child) && child.references.some(({ table }) => table === parent.name))
        reached.push(child);
    }
  }
  return reached;
}

/** A row of which only the key is known. */
export function fieldsOfKey(layout: RowLayout, key: string): string[] {
  const fields = layout.table.columns.map(() => nullField);
  for (const [index, part] of key.split('\t').entries()) fields[layout.keyPositions[index] as number] = part;
  return fields;
}

/** An index entry holds about 2,700 bytes. */
const longestMention = 800;

/** How ERR notes that a reject holds a key of some table. */
export function mentionOf(table: string, key: string): string {
  return `${encodeField(table)}\t${key}`.slice(0, longestMention).toWellFormed();
}
