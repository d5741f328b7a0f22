import { defineTable } from '@red/core';
import { historise } from '@red/historisation';

export const employeeWith = (columns = {}, settings = {}) =>
  defineTable({
    name: 'employee',
    key: ['id'],
    columns: Object.fromEntries(
      Object.entries({
        id: 'text',
        tenant: 'text',
        title: 'text',
        salary: { type: 'numeric', sensitive: true },
        email: { type: 'text', personal: true },
        ...columns,
      }).filter(([, column]) => column),
    ),
    rowsBy: ['tenant', 'id'],
    ...settings,
  });
export const employee = employeeWith();

export const employees = ['T1', 'T1', 'T2', null].map((tenant, index) => ({
  id: `E${index + 1}`,
  tenant,
  title: 'Clerk',
  salary: `${index + 1}0`,
  email: `e${index + 1}@example.org`,
}));

export const loadEmployees = (db, rows = employees, table = employee) =>
  historise(db, table, rows, { businessDate: '2026-03-01' });

export const byTenant = { role: 'member', table: 'employee', rows: { tenant: { attribute: 'tenant' } } };
export const member = (tenant) => ({ roles: ['member'], attributes: { tenant } });
