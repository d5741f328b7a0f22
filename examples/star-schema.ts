// Sales as events, with two dimensions. A sale arrives before its product, and two customers turn out to be one.
import { defineTable, inMemory } from '@red/core';
import { fuse, historise, historiseAll, missingReferences, readJoined } from '@red/historisation';

const customer = defineTable({ name: 'customer', key: ['id'], columns: { id: 'text', region: 'text' } });
const product = defineTable({ name: 'product', key: ['sku'], columns: { sku: 'text', price: 'numeric' } });
const sale = defineTable({
  name: 'sale',
  key: ['receipt'],
  events: true,
  columns: {
    receipt: 'integer',
    customer_id: { type: 'text', references: 'customer' },
    sku: { type: 'text', references: 'product' },
    quantity: 'integer',
  },
});

const db = inMemory();
const businessDate = '2026-03-02';
const customers = [
  { id: 'C1', region: 'North' },
  { id: 'C1-web', region: null },
];
const sales = [
  { receipt: 1, customer_id: 'C1', sku: 'tea', quantity: 2 },
  { receipt: 2, customer_id: 'C1-web', sku: 'jam', quantity: 1 },
];
await historiseAll(db, [
  { table: customer, source: customers, businessDate },
  { table: product, source: [{ sku: 'tea', price: '3.20' }], businessDate },
  { table: sale, source: sales, businessDate },
]);

async function showMissing(): Promise<void> {
  const missing = await missingReferences(db, sale);
  console.log(`Missing products: ${missing.map(({ row }) => row.sku).join(', ') || 'none'}`);
}

await showMissing();
await historise(db, product, [{ sku: 'jam', price: '4.10' }], { mode: 'delta', businessDate });
await showMissing();

await historise(db, product, [{ sku: 'tea', price: '3.50' }], { mode: 'delta', businessDate: '2026-03-03' });
await fuse(db, customer, { keys: [{ id: 'C1-web' }], into: { id: 'C1' }, reason: 'one shop, two accounts' });

const joins = { customer: { table: customer }, product: { table: product } };
for (const row of await readJoined(db, sale, joins, { on: businessDate })) {
  console.log(
    `Receipt ${row.receipt}: ${row.quantity} ${row.sku} at ${row.product?.price}, ${row.customer?.region}`,
  );
}
