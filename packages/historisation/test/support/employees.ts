import { defineTable } from '@red/core';
import { versions } from '@red/historisation';
import { day, openEnd } from './deliveries.js';

export const employeeWith = (columns = {}, settings = {}) =>
  defineTable({
    name: 'employee',
    key: ['id'],
    columns: { id: 'text', title: 'text', salary: 'integer', ...columns },
    ...settings,
  });

export const employee = employeeWith();
export const [e1, e2] = [{ id: 'E1' }, { id: 'E2' }];
export const clerk = (key = e1) => ({ ...key, title: 'Clerk', salary: 100 });
export const during = (from, to) => ({ from: day(from), to: to && day(to) });

/** A key's believed versions, written like `Clerk 100 [1,3)` with the days of March. */
export async function careerOf(db, key = e1, { table = employee, ...options } = {}) {
  const short = (moment) => (moment === openEnd ? '' : Number(moment.slice(8, 10)));
  const found = await versions(db, table, key, options);
  return found.map(({ row, from, to }) => `${row.title} ${row.salary} [${short(from)},${short(to)})`);
}
