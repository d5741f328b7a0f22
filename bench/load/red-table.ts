import { defineTable, type Table } from '@red/core';
import type { Layout } from './layout.js';

export function redTable(
  { columns, key, untracked, reference, checks = {} }: Layout,
  name: string = 'subject',
): Table {
  const declared = Object.entries(columns).map(([column, type]) => [
    column,
    { type, tracked: column !== untracked, ...(column === reference && { references: 'customer' }) },
  ]);
  return defineTable({ name, key: [...key] as [string], columns: Object.fromEntries(declared), checks });
}
