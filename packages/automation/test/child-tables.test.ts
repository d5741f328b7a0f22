import { apply, defineWarehouse, runJobs, status } from '@red/automation';
import { defineTable, inMemory } from '@red/core';
import { read } from '@red/historisation';
import { expect, test } from 'vitest';
import { scratchFile } from '../../../test/support/adapters.js';

const tableOf = (name, columns) => defineTable({ name, key: ['id'], columns: { id: 'text', ...columns } });
const [purchase, product] = [tableOf('purchase'), tableOf('product')];
const line = tableOf('line', {
  purchase: { type: 'text', references: 'purchase' },
  product: { type: 'text', references: 'product' },
});

test('a source feeds its child tables, after the tables that those refer to', async () => {
  const db = inMemory();
  const file = scratchFile('orders.json', JSON.stringify([{ id: 'P', lines: [{ id: 'L', product: 'A' }] }]));
  const sources = {
    orders: { table: purchase, file, children: [{ table: line, from: 'lines' }] },
    products: { table: product, source: () => [{ id: 'A' }] },
  };
  expect(() => defineWarehouse({ tables: [purchase, product], sources })).toThrow(
    '"line", which is not in tables',
  );
  const warehouse = defineWarehouse({ tables: [purchase, product, line], sources });
  await apply(db, warehouse);
  const started = [];
  await runJobs(db, warehouse, { onEvent: ({ job }) => started.push(job) });
  expect(started.indexOf('orders')).toBeGreaterThan(started.lastIndexOf('products'));
  await runJobs(db, warehouse);
  expect(await read(db, line)).toEqual([{ id: 'L', purchase: 'P', product: 'A' }]);
  expect((await status(db, warehouse)).ok).toBe(true);
});
