import { defineTable, inMemory } from '@red/core';
import { historise, read, rejects } from '@red/historisation';

export async function all(source) {
  const rows = [];
  for await (const row of source) rows.push(row);
  return rows;
}

/** Loads into a new table whose key is its first column, and gives its rows and its rejects. */
export async function loaded(source, columns, options = {}) {
  const db = inMemory();
  const table = defineTable({ name: 'item', key: Object.keys(columns).slice(0, 1), columns });
  await historise(db, table, source, { businessDate: '2026-03-01', force: true, ...options });
  return { rows: await read(db, table), rejects: await rejects(db, table) };
}
