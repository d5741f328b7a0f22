import type { Column, Table } from '@red/core';

/** A column as the warehouse holds it: its definition, and what RED remembers about its past. */
export interface StoredColumn extends Column {
  /** The version that added it, and its first name. A rename keeps it, and no later column gets it. */
  readonly id: string;
  /** Added by `unknownColumns: 'add'`, and in no definition yet. */
  readonly undeclared: boolean;
  readonly formerNames: readonly string[];
  /** True if it is or was tracked. Neighbouring versions may then differ in this column alone. */
  readonly everTracked: boolean;
  /** Its definition has a `check`, which is code and is not stored. */
  readonly checked?: true;
}

/** A table as the warehouse holds it. Columns keep their order; new ones come last. */
export interface StoredTable extends Table {
  readonly columns: readonly StoredColumn[];
  /** The zone of the warehouse's calendar, where that is not the table's own. */
  readonly calendarZone?: string | undefined;
  /** Counts the definitions of this table, from 1. */
  readonly version: number;
  /** Digests of the declared shapes that it has had, oldest first. */
  readonly shapes: readonly string[];
  /** Set if it only stands for the key of a tracked table, and has no history. Such a definition is never stored. */
  readonly isTracked?: true;
}

/** Is added to `shapes` when a column is dropped. It makes every definition that still has the column outdated. */
export const afterDrop = 'after drop';

/** The key domain that gives a table's `bsk`. */
export function keyDomainOf(table: string): string {
  return `table:${table}`;
}

/** Whoever changes a table's history or definition holds this lock. */
export function tableLock(table: string): string {
  return `historisation/${table}`;
}
