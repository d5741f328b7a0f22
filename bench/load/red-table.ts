import { defineTable, type Table } from '@red/core';
import type { Shape } from './shapes.js';

export function redTable({ columns, key, untracked }: Shape): Table {
  const declared = Object.entries(columns).map(([name, type]) => [
    name,
    { type, tracked: name !== untracked },
  ]);
  return defineTable({ name: 'subject', key: [...key] as [string], columns: Object.fromEntries(declared) });
}
