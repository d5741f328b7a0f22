import { defineWarehouse, type Warehouse } from '@red/automation';
import { defineTable } from '@red/core';
import { z } from 'zod';

export const employeeDefinition = {
  name: 'employee',
  key: ['tenant', 'id'],
  columns: {
    tenant: 'text',
    id: 'text',
    // The employee's own login. Deleting it erases their name here too.
    account: { type: 'text', optional: true, references: 'public.account' },
    name: { type: 'text', required: true, personal: true, check: z.string().min(1, 'must not be empty') },
    title: { type: 'text', required: true },
    salary: {
      type: 'integer',
      required: true,
      sensitive: true,
      check: z.int().positive('must be above zero'),
    },
  },
  rowsBy: ['tenant', 'account'],
} as const;

export const employee = defineTable(employeeDefinition);

/** The table as a release of the service knows it. */
export type Employee = typeof employee;

/** Three grants serve every tenant: HR sees all of it, and a member sees their colleagues and their own salary. */
export function warehouseOf(table: Employee, applications: string[] = []): Warehouse {
  const tenant = { attribute: 'tenant' };
  return defineWarehouse({
    tables: [table],
    grants: [
      { role: 'hr', table, rows: { tenant }, reveal: ['name', 'salary'] },
      { role: 'member', table, rows: { tenant }, reveal: ['name'] },
      { role: 'member', table, rows: { tenant, account: { attribute: 'account' } }, reveal: ['salary'] },
    ],
    erasure: [{ table, action: 'anonymise' }],
    applications,
  });
}
