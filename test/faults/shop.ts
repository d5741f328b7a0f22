import { defineTable } from '@red/core';

// The warehouse that the faults strike. Each customer has one sale, and a step loads both with the same amounts.

/** Each edition adds a column, and the second widens one. */
export function tablesOf(edition = 0) {
  const added = Array.from({ length: edition }, (_, index) => [
    `extra${index}`,
    { type: 'text', optional: true },
  ]);
  const common = { amount: edition < 2 ? 'integer' : 'numeric', ...Object.fromEntries(added) };
  return {
    customer: defineTable({
      name: 'customer',
      key: ['id'],
      columns: { id: 'text', email: { type: 'text', personal: true }, ...common },
      revision: edition + 1,
    }),
    sale: defineTable({
      name: 'sale',
      key: ['id'],
      columns: { id: 'text', buyer: { type: 'text', references: 'customer' }, ...common },
      revision: edition + 1,
    }),
  };
}

export const tableNames = ['customer', 'sale'];
export const dateOf = (day) => (day === Infinity ? '9999-12-31' : `2020-03-0${day + 1}`);
export const emailOf = (key) => `${key}@example.com`;

export function csvOf(table, records) {
  const lines = records.map(({ key, value }) => `${key},${table === 'sale' ? key : emailOf(key)},${value}\n`);
  return `id,${table === 'sale' ? 'buyer' : 'email'},amount\n${lines.join('')}`;
}
