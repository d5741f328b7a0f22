import { defineTable, identifier, sql } from '@red/core';
import { raw } from '@red/core/internal';
import { historise, verify } from '@red/historisation';
import { expect } from 'vitest';
import { citusUrl, memoryContents } from '../../../test/support/adapters.js';
import { inDatabase, onWorker, workerUrls } from '../../../test/support/citus-database.js';

export const customer = defineTable({
  name: 'customer',
  key: ['id'],
  columns: { id: 'text', email: { type: 'text', personal: true }, note: 'text', born: 'date' },
});
export const order = defineTable({
  name: 'order',
  key: ['id'],
  columns: {
    id: 'text',
    customer_id: { type: 'text', references: 'customer' },
    address: { type: 'text', personal: true },
    total: 'integer',
  },
});
export const visit = defineTable({
  name: 'visit',
  key: ['customer_id', 'number'],
  columns: {
    customer_id: { type: 'text', references: 'customer' },
    number: 'integer',
    device: { type: 'text', personal: true },
    pages: 'integer',
  },
});

/** Everything of this person's has "MARK" in it. */
export const subject = { id: 'MARK-id' };
export const day = (number) => ({ businessDate: `2026-03-0${number}` });

export const delta = (n) => ({ ...day(n), mode: 'delta', force: true });
export const marked = (n) => ({ ...delta(n), deleted: { column: 'op', value: 'D' } });

export const personal = { type: 'text', personal: true } as const;
export const to = (table) => ({ type: 'text', references: table }) as const;
export const ship = defineTable({
  name: 'ship',
  key: ['id'],
  columns: { id: 'text', sale: to('order'), phone: personal },
});
export const phone = defineTable({
  name: 'phone',
  key: ['no'],
  columns: { no: personal, owner: to('customer') },
});
export const sale = (customer_id, address, id = 'O1') => ({ id, customer_id, address, total: 1 });
export const theirs = sale(subject.id, 'MARK street');
export const anonymous = sale(null, null);
export const shipment = { id: 'P', sale: 'O1', phone: 'MARK-555' };

export const customers = (n) => [
  { id: 'MARK-id', email: `MARK-${n}@example.com`, note: 'MARK-note', born: null },
  { id: 'C2', email: `two-${n}@example.com`, note: null, born: null },
];
export const orders = (n) => [
  { id: 'O1', customer_id: 'MARK-id', address: `MARK-street ${n}`, total: 10 },
  { id: 'O2', customer_id: 'C2', address: `Elm Street ${n}`, total: 20 },
];
export const visits = (n) => [
  { customer_id: 'MARK-id', number: 1, device: `MARK-phone ${n}`, pages: 3 },
  { customer_id: 'C2', number: 1, device: 'tablet', pages: 4 },
];

export async function withCustomers(open) {
  const db = await open();
  await historise(db, customer, customers(1), day(1));
  return db;
}

export async function loadDay(db, n, options = {}) {
  return {
    customer: await historise(db, customer, customers(n), { ...day(n), ...options }),
    order: await historise(db, order, orders(n), { ...day(n), ...options }),
    visit: await historise(db, visit, visits(n), { ...day(n), ...options }),
  };
}

const ownTables = (db) => sql`
  select c.oid::regclass as name from pg_class c join pg_namespace n on n.oid = relnamespace
  where relkind = 'r' and starts_with(nspname, ${db.schema('adm').slice(0, -3)})`;

/** The places that hold the marker: every table and its statistics, or all state in memory. */
export async function placesWithMarker(db) {
  if (db.kind === 'memory')
    return memoryContents(db).flatMap(([name, text]) => (text.includes('MARK') ? [name] : []));
  const prefix = db.schema('adm').slice(0, -3);
  const searches = (await db.query(ownTables(db))).map(
    ({ name }) => `select '${name}' as place from ${name} t where t::text like '%MARK%'`,
  );
  const statistics = `
    select 'statistics of ' || schemaname || '.' || tablename || '.' || attname as place from pg_stats s
    where starts_with(schemaname, '${prefix}') and s::text like '%MARK%'`;
  const found = [...(await db.query(raw(searches.join(' union ')))), ...(await db.query(raw(statistics)))];
  for (const worker of citusUrl ? await workerUrls(await urlOf(db)) : [])
    found.push(...(await onWorker(worker, statistics)));
  // A shard has its table's name and a number.
  return [...new Set(found.map(({ place }) => place.replace(prefix, '').replace(/_\d{6,}\./, '.')))].sort();
}

async function urlOf(db) {
  return inDatabase(citusUrl, (await db.query(sql`select current_database() as name`))[0].name);
}

export async function analyse(db) {
  if (db.kind === 'memory') return;
  await db.query(raw(`analyze ${(await db.query(ownTables(db))).map(({ name }) => name).join(', ')}`));
}

/** Without this before it, `expectForgotten` would also pass where the marker was never stored. */
export async function expectStored(db, ...placesInPostgres) {
  const places = await placesWithMarker(db);
  expect(places).not.toEqual([]);
  if (db.kind !== 'memory') expect(places).toEqual(expect.arrayContaining(placesInPostgres));
}

export async function expectForgotten(db) {
  expect(await placesWithMarker(db)).toEqual([]);
  expect((await verify(db)).problems).toEqual([]);
}

/** A schema of the application's, which the search for markers covers. */
export async function application(db, statements) {
  const schema = db.schema('adm').replace(/adm$/, 'app');
  await db.transaction((tx) => tx.script(sql`create schema ${identifier(schema)}`));
  const run = (text) => db.transaction((tx) => tx.script(raw(text.replaceAll('app.', `${schema}.`))));
  await run(statements);
  return { run, name: (table) => `${schema}.${table}` };
}
