import { csv } from '@red/connectors';
import { defineTable } from '@red/core';
import { historise, read, versions } from '@red/historisation';

/** The table `item` of an `id` and a `value`, with more columns or settings. */
export const itemWith = (columns = {}, settings = {}) =>
  defineTable({ name: 'item', key: ['id'], columns: { id: 'text', value: 'text', ...columns }, ...settings });

export const item = itemWith();

export const day = (number) => `2020-03-${String(number).padStart(2, '0')}`;

export const openEnd = '9999-12-31';

export const rowsOf = (values) => Object.entries(values).map(([id, value]) => ({ id, value }));

export const manyRows = (count, value = 'a') =>
  Array.from({ length: count }, (_, index) => ({ id: `k${index}`, value }));

export const file = (text, options = {}) => csv(Buffer.from(text), options);

export const csvText = (rows) => `id,value\n${rows.map(({ id, value }) => `${id},${value}\n`).join('')}`;

/** Loads a source, or `{ id: value }`, for a day of March 2020. */
export function load(db, number, source, { table = item, ...options } = {}) {
  const records = source.constructor === Object && !('open' in source) ? rowsOf(source) : source;
  return historise(db, table, records, { businessDate: day(number), ...options });
}

/** A key's believed versions, written like `a[1,3) b[3,)` with the days of March. */
export async function timelineOf(db, id, { table = item, ...options } = {}) {
  const short = (moment) => (moment.startsWith(openEnd) ? '' : Number(moment.slice(8, 10)));
  const found = await versions(db, table, { id }, options);
  return found.map(({ row, from, to }) => `${row.value}[${short(from)},${short(to)})`).join(' ');
}

/** The rows as `{ id: value }`. */
export async function valuesOf(db, { table = item, ...options } = {}) {
  return Object.fromEntries((await read(db, table, options)).map(({ id, value }) => [id, value]));
}

export const counts = (given) => ({
  read: 0,
  added: 0,
  changed: 0,
  unchanged: 0,
  deleted: 0,
  duplicate: 0,
  rejected: 0,
  suppressed: 0,
  ...given,
});

/** The error of work that must fail. */
export const failure = (work) =>
  work.then(
    () => Promise.reject(new Error('The call succeeded.')),
    (error) => error,
  );

export const codeOf = async (work) => (await failure(work)).code;

export async function collect(items) {
  const all = [];
  for await (const each of items) all.push(each);
  return all;
}
