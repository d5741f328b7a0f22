import { defineTable } from '@red/core';

export const order = defineTable({
  name: 'orders',
  key: ['id'],
  columns: {
    id: 'bigint',
    customer: 'text',
    region: 'text',
    units: 'integer',
    amount: 'numeric',
    paid: 'boolean',
    due: 'date',
    placed: 'timestamp',
  },
});

export function* orders(count: number): Generator<object> {
  for (let id = 1; id <= count; id++) {
    const placed = new Date(Date.UTC(2026, 0, 1) + id * 7919).toISOString();
    yield {
      id,
      customer: `Customer ${(id * 7919) % 200_003}`,
      region: ['North', 'South', 'East', 'West'][id % 4],
      units: id % 50,
      amount: (((id * 31) % 100_000) / 100).toFixed(2),
      paid: id % 3 > 0,
      due: `2026-03-${10 + (id % 19)}`,
      placed,
    };
  }
}
