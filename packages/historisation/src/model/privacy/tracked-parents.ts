import { defineTable, type ValueType } from '@red/core';
import type { StoredColumn, StoredTable } from '../table/stored-table.js';

// A reference can name a tracked table, as in `public.users`. Its keys get numbers and ledger entries like those of any
// parent, so loads need not know that it is not historised.

/** Whether a table without a definition is a tracked one. The name of that has its schema in front. */
export function isTrackedName(name: string): boolean {
  return name.includes('.');
}

interface KeyPart {
  readonly name: string;
  readonly type: ValueType;
  readonly personal: boolean;
}

/** The definition that stands for a tracked table. Without its `key`, it serves only to find its children. */
export function trackedParent(name: string, key: readonly KeyPart[] = []): StoredTable {
  const plain = defineTable({ name: 'tracked', key: ['id'], columns: { id: 'text' } });
  const column = {
    ...(plain.columns[0] as StoredColumn),
    undeclared: false,
    formerNames: [],
    everTracked: true,
  };
  return {
    ...plain,
    name,
    key: key.map((part) => part.name),
    columns: key.map((part) => ({ ...column, ...part, id: part.name, exposeAs: part.name })),
    version: 1,
    shapes: [],
    isTracked: true,
  };
}

/** The tables that have a history. */
export function historised(tables: readonly StoredTable[]): StoredTable[] {
  return tables.filter(({ isTracked }) => !isTracked);
}
