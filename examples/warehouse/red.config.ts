import { defineWarehouse } from '@red/automation';
import { rest } from '@red/connectors';
import { defineTable } from '@red/core';
import { defineMart } from '@red/security-views';
import { shopApi } from './shop-api.js';

export const customer = defineTable({
  name: 'customer',
  key: ['id'],
  columns: {
    id: 'text',
    name: { type: 'text', personal: true },
    email: { type: 'text', personal: true },
    country: { type: 'text', codes: 'country' },
  },
  rowsBy: ['country'],
});

export const order = defineTable({
  name: 'shop_order',
  key: ['id'],
  columns: {
    id: 'text',
    customer: { type: 'text', references: 'customer' },
    address: { type: 'text', personal: true },
    total: 'numeric',
  },
});

export const revenue = defineMart({
  name: 'revenue',
  sql: ({ psb }) => `
    select coalesce(c.country, 'unknown') as country, sum(o.total) as total
    from ${psb}.shop_order o left join ${psb}.customer c on c.id = o.customer
    group by 1`,
  columns: { country: { sensitive: false }, total: { sensitive: false } },
  key: ['country'],
  rowsBy: ['country'],
  materialised: true,
});

export default defineWarehouse({
  root: import.meta.url,
  tables: [customer, order],
  codes: [
    {
      name: 'country',
      codes: ['AT', 'DE'],
      matches: [
        { value: 'Austria', code: 'AT' },
        { value: 'Germany', code: 'DE' },
        { value: 'GER', code: 'DE' },
      ],
    },
  ],
  sources: {
    customers: { table: customer, folder: 'landing/customers' },
    orders: {
      table: order,
      schedule: '15m',
      source: async () =>
        rest(`${await shopApi()}/orders`, {
          records: 'orders',
          paging: { type: 'cursor', next: 'next', parameter: 'from' },
        }),
    },
  },
  marts: [revenue],
  grants: [
    { role: 'austria', table: customer, rows: { country: ['AT'] }, reveal: ['name'] },
    { role: 'austria', mart: revenue, rows: { country: ['AT'] } },
  ],
  retention: [{ table: order, historyDays: 730 }],
  groups: { shop: [customer, order] },
});
