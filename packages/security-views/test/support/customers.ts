import { defineTable } from '@red/core';
import { historise } from '@red/historisation';

const customerDefinition = {
  name: 'customer',
  key: ['id'],
  columns: {
    id: 'text',
    region: 'text',
    code: 'text',
    balance: { type: 'numeric', sensitive: true },
    phone: { type: 'text', personal: true },
  },
  rowsBy: ['region'],
} as const;
export const customer = defineTable(customerDefinition);

/** The definition with other columns or settings. */
export const customerWith = (columns, settings = {}) =>
  defineTable({
    ...customerDefinition,
    ...settings,
    columns: Object.fromEntries(
      Object.entries({ ...customerDefinition.columns, ...columns }).filter(([, column]) => column),
    ),
  });

export const north = { id: 'C1', region: 'North', code: '12', balance: '10.50', phone: '+49 30 1111111' };
export const south = { id: 'C2', region: 'South', code: 'abc', balance: '20', phone: '+49 89 2222222' };
export const nowhere = { id: 'C3', region: null, code: '3', balance: '30', phone: '333' };

export const loadCustomers = (db, table = customer, rows = [north, south, nowhere]) =>
  historise(db, table, rows, { businessDate: '2026-03-01' });

export const ids = (rows) => rows.map(({ id }) => id);
export const hidden = (row) => ({ ...row, balance: null, phone: null });
