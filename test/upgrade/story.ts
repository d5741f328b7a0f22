import { mkdirSync, utimesSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { closeBatch, currentInstant, openBatch, trackTable, untrackTable, withBatch } from '@red/audit';
import { apply, defineWarehouse, runJobs } from '@red/automation';
import { csv, postgres } from '@red/connectors';
import { defineTable } from '@red/core';
import { raw } from '@red/core/internal';
import { applyRetention, erase, linkTable, restrict } from '@red/gdpr';
import {
  correct,
  dropColumn,
  dropTable,
  fuse,
  historise,
  knownNow,
  replayRejects,
  reverse,
} from '@red/historisation';
import { codeCategory, keyDomain, withRun } from '@red/registry';
import { defineMart, grant, refreshMarts, revoke } from '@red/security-views';

// What the release did to write the fixtures. It is frozen with them: it runs under that release as it does under
// today's code, and imports nothing of the other tests.

export const roles = { north: 'red_upgrade_north', all: 'red_upgrade_all', loader: 'red_upgrade_loader' };

const personal = { type: 'text', personal: true };
const open = { sensitive: false };

export function defineTables(distributed) {
  const table = (definition) => defineTable({ key: ['id'], distributed, ...definition });
  return {
    customer: table({
      name: 'customer',
      columns: {
        id: 'text',
        region: { type: 'text', codes: 'region' },
        email: personal,
        phone: { ...personal, optional: true },
        born: { type: 'date', personal: true, optional: true },
        balance: { type: 'numeric', sensitive: true },
      },
      computed: { in_debt: { type: 'boolean', sql: 'balance < 0', sensitive: false } },
      rowsBy: ['region'],
      dataset: 'shop',
    }),
    sale: table({
      name: 'sale',
      columns: {
        id: 'bigint',
        buyer: { type: 'text', references: 'customer' },
        address: personal,
        total: 'integer',
      },
      rowsBy: ['buyer.region'],
      dataset: 'shop',
    }),
    invoice: table({
      name: 'invoice',
      key: ['sale', 'part'],
      columns: {
        sale: { type: 'bigint', references: 'sale' },
        part: { type: 'integer', nullable: true },
        payer: personal,
      },
    }),
    reading: table({
      name: 'reading',
      columns: { id: 'uuid', weight: 'double', details: 'json', at: 'timestamp' },
      businessTime: 'timestamp',
      timeZone: 'Europe/Vienna',
      events: true,
    }),
    // An inline mart reads it, so it cannot be distributed.
    price: table({
      name: 'price',
      columns: { id: 'text', amount: 'numeric' },
      validity: { from: 'first_day', to: 'last_day', end: 'inclusive' },
      distributed: false,
    }),
    stock: table({
      name: 'stock',
      columns: { id: 'text', units: 'integer' },
      domains: { shop: {}, depot: { columns: { id: 'SKU', units: 'QTY' } } },
    }),
    product: table({
      name: 'product',
      columns: {
        id: 'text',
        title: { type: 'text', renamedFrom: 'name', exposeAs: 'name' },
        size: 'bigint',
        seen: { type: 'date', tracked: false },
        cost: { type: 'numeric', hidden: true },
        code: { type: 'text', retired: true },
      },
    }),
    rate: table({ name: 'rate', columns: { id: 'text', percent: 'integer' } }),
    parcel: table({ name: 'parcel', columns: { id: 'text', state: 'text' }, stage: 'all' }),
    supplier: table({ name: 'supplier', columns: { id: 'integer', name: 'text', revision: 'bigint' } }),
  };
}

export const marts = {
  balances: defineMart({
    name: 'balances',
    sql: 'select region, sum(balance) as total from psb.customer group by region',
    columns: { region: open },
    key: ['region'],
    rowsBy: ['region'],
    materialised: true,
    subject: false,
  }),
  contacts: defineMart({
    name: 'contacts',
    sql: 'select bsk, id, email from psb.customer',
    columns: { bsk: open, id: open, email: { personal: true } },
    key: ['id'],
    materialised: true,
    subject: { table: 'customer', bsk: 'bsk' },
  }),
  regions: defineMart({
    name: 'regions',
    sql: 'select region, total > 0 as in_credit from apb.balances',
    columns: { region: open, in_credit: open },
    key: ['region'],
    rowsBy: ['region'],
  }),
  offers: defineMart({
    name: 'offers',
    sql: 'select id, amount from psb.price',
    columns: { id: open },
    key: ['id'],
    inline: true,
  }),
};

/** `folder` holds the landing folder, and the files that are loaded by hand. */
export function defineShop({ folder, distributed }) {
  const tables = defineTables(distributed);
  const { customer, sale, invoice, product, rate, parcel, supplier } = tables;
  const north = { role: roles.north, rows: { region: ['North'] } };
  return defineWarehouse({
    root: folder,
    tables: Object.values(tables),
    sources: {
      parcels: { table: parcel, folder: 'landing', quiet: 0, retries: 0 },
      suppliers: {
        table: supplier,
        source: ({ db }) => postgres(db, { table: 'supplier', cursor: { column: 'revision', overlap: 0 } }),
      },
    },
    codes: [{ name: 'region', codes: ['North', 'South'], matches: [{ value: 'N', code: 'North' }] }],
    marts: Object.values(marts),
    groups: { people: [customer] },
    grants: [
      { ...north, group: 'people', mask: { email: 'hash', phone: 'partial', born: 'year' } },
      { ...north, mart: marts.balances, reveal: ['total'] },
      { ...north, mart: marts.regions },
      { role: roles.north, table: sale, rows: { 'buyer.region': ['North'] } },
      { role: roles.all, table: customer, reveal: ['balance'] },
      { role: roles.all, table: product },
      { role: roles.all, mart: marts.contacts, reveal: ['email'] },
      { role: roles.all, mart: marts.offers, reveal: ['amount'] },
    ],
    retention: [
      { table: rate, historyDays: 90 },
      { dataset: 'shop', historyDays: 90_000 },
    ],
    erasure: [{ table: invoice, holdUntil: '2999-01-01' }],
    jobs: { greet: { run: () => {} } },
    calendar: { timeZone: 'Europe/Vienna' },
    loaders: [roles.loader],
  });
}

export const run = (db, statements) => db.transaction((tx) => tx.script(raw(statements)));

export function writeFile(folder, name, text) {
  mkdirSync(join(folder, 'landing'), { recursive: true });
  writeFileSync(join(folder, name), text);
  return join(folder, name);
}

const landedFiles = {
  'landing/parcels-2025-03-01.csv': 'id,state\nP1,packed\nP2,packed\n',
  'landing/parcels-2025-03-02.csv': 'id,state\nP1,sent\nP2,packed\n',
  'landing/parcels-2025-02-28.csv': 'wrong,header\n1,2\n',
};

export function landFiles(folder) {
  const written = new Date('2025-03-03');
  for (const [name, text] of Object.entries(landedFiles))
    utimesSync(writeFile(folder, name, text), written, written);
}

const on = (day) => ({ businessDate: `2025-03-0${day}` });

export function loadCustomers(db, { folder, distributed }, day, balance, more = '') {
  const text = `id,region,email,phone,born,balance
C1,N,one@example.com,+43 660 1111111,1980-05-17,1.10
C2,South,two@example.com,,,${balance}
C3,N,three@example.com,,,-3
C4,N,,,,4
C8,N,eight@example.com,123,1990-12-31,8
GONE,N,gone@example.com,,,9
${more}`;
  const file = csv(writeFile(folder, `customers-${day}.csv`, text));
  return historise(db, defineTables(distributed).customer, file, on(day));
}

/** `product` under an earlier definition, and a table that is dropped again. */
async function changeTables(db, distributed) {
  const columns = { id: 'text', name: 'text', size: 'integer', cost: 'numeric', code: 'text', fax: 'text' };
  const first = defineTable({
    name: 'product',
    key: ['id'],
    columns: { ...columns, seen: { type: 'date', tracked: false } },
    distributed,
  });
  const tea = { id: 'tea', name: 'Tea', size: 1, cost: '0.50', code: 'T', fax: '1', seen: '2025-03-01' };
  await historise(db, first, [tea], on(1));
  await historise(db, first, [{ ...tea, fax: '2' }], on(2));
  await historise(db, first, [{ ...tea, fax: '2', seen: '2025-03-03' }], on(3));
  await dropColumn(db, first, 'fax');

  const draft = defineTable({ name: 'draft', key: ['id'], columns: { id: 'text' }, distributed });
  await historise(db, draft, [{ id: 'D1' }], on(1));
  await dropTable(db, draft);
}

async function loadPeople(db, place) {
  const { customer, sale, invoice } = defineTables(place.distributed);
  const first = await loadCustomers(db, place, 1, 20);
  const second = await loadCustomers(db, place, 3, 21, 'C5,N,,,,unreadable\nC6,West,,,,6\n');
  const late = await loadCustomers(db, place, 2, 22);
  const replay = await replayRejects(db, customer, {
    run: second.id,
    fix: (fields) => (fields.id === 'C5' ? { ...fields, balance: '5' } : undefined),
  });
  await reverse(db, (await loadCustomers(db, place, 4, 99)).id, { reason: 'wrong file' });
  const row = { id: 'C1', region: 'North', email: 'one@example.com', phone: null, born: null, balance: '7' };
  const correction = await correct(db, customer, {
    row,
    from: '2025-03-01',
    to: '2025-03-02',
    reason: 'a call',
  });
  await fuse(db, customer, { keys: [{ id: 'C4' }], into: { id: 'C3' }, reason: 'one shop' });

  const sales = ['C1', 'C2', 'GONE', 'C3', 'C9'].map((buyer, index) => ({
    id: index + 1,
    buyer,
    address: `${index + 1} Elm Street`,
    total: 10 * index,
  }));
  await historise(db, sale, sales, on(1));
  await historise(db, sale, [{ ...sales[1], buyer: 'C8' }], { ...on(2), mode: 'delta' });
  const invoices = [
    { sale: 1, part: null, payer: 'One' },
    { sale: 3, part: 1, payer: 'Gone' },
  ];
  await historise(db, invoice, invoices, on(1));
  return { first, second, late, replay, correction };
}

/** Several runs on one date, whose order decides. */
async function loadStock(db, { stock }) {
  const load = (rows, options) => historise(db, stock, rows, { domain: 'shop', mode: 'delta', ...options });
  const sequenced = { ...on(2), sequenceColumn: 'seq', deleted: { column: 'op', value: 'D' } };
  const all = ['tea', 'jam', 'oil', 'rye'].map((id) => ({ id, units: 1 }));
  await load(all, { ...on(1), mode: 'full' });
  await load([{ SKU: 'tea', QTY: 500 }], { ...on(1), mode: 'full', domain: 'depot' });
  const highest = await load([{ id: 'tea', units: 9, seq: 9, op: 'U' }], sequenced);
  await load(
    [
      { id: 'tea', units: 5, seq: 5, op: 'U' },
      { id: 'rye', units: null, seq: 6, op: 'D' },
    ],
    sequenced,
  );
  const morning = await load(
    [
      { id: 'jam', units: '12x' },
      { id: 'oil', units: 2 },
    ],
    on(2),
  );
  const afternoon = await load(
    [
      { id: 'jam', units: 99 },
      { id: 'oil', units: 3 },
    ],
    on(2),
  );
  const lateReplay = await replayRejects(db, stock, {
    run: morning.id,
    fix: (fields) => ({ ...fields, units: 12 }),
  });
  await correct(db, stock, { remove: { id: 'oil' }, from: '2025-03-05', domain: 'shop', reason: 'sold out' });
  await reverse(db, (await load([{ id: 'tea', units: 666 }], on(3))).id, { purge: true });
  await load([], { ...on(4), mode: 'full' }).catch((error) => {
    if (error.code !== 'DELIVERY_HELD') throw error;
  });
  return { highest, afternoon, lateReplay };
}

async function loadOthers(db, { reading, price, product, rate }) {
  const event = {
    id: '123e4567-e89b-12d3-a456-426614174000',
    weight: 0.1 + 0.2,
    details: { 'a\tb': '\\N \n 日本' },
    at: '2025-03-01T10:00:00.123456Z',
  };
  const events = [event, { ...event, weight: null, at: '2025-03-02 10:00' }];
  await historise(db, reading, events, { mode: 'delta', dateColumn: 'at' });

  const winter = { id: 'tea', amount: '3.20', first_day: '2025-01-01', last_day: '2025-02-28' };
  await historise(
    db,
    price,
    [winter, { ...winter, amount: '3.50', first_day: '2025-03-01', last_day: null }],
    on(1),
  );

  const tea = { id: 'tea', title: 'Green tea', size: '9007199254740993', cost: '0.50', seen: '2025-03-04' };
  await historise(db, product, [tea], on(4));

  for (const [percent, businessDate] of ['2020-01-01', '2021-01-01', '2025-05-01'].entries())
    await historise(db, rate, [{ id: 'vat', percent }], { businessDate });
  await applyRetention(db);
}

async function useRegistry(db) {
  const keys = await keyDomain(db, { name: 'article', bytes: 4 });
  await keys.import([['A-1', 500]]);
  await keys.resolveMany([['A', null], 'x'.repeat(600)]);
  await keys.alias('ART-0001', { of: 'A-1' });

  const region = await codeCategory(db, 'region');
  await region.define([{ code: 'East', name: { en: 'East', de: 'Ost' } }]);
  await region.match([{ value: 'E', code: 'East', context: 'europe' }]);
  await region.associate([{ code: 'East', name: 'borders', to: 'North' }]);

  const own = await withRun(db, { kind: 'import', file: { name: 'own.csv', checksum: '9f2c' } }, (each) =>
    each.log('Header accepted'),
  );
  await withRun(db, { kind: 'totals', dependsOn: [own.group], parameters: { shop: 7 } }, () => {});
  return own;
}

async function trackTables(db, { customer }) {
  await run(
    db,
    `create table public.ticket (id int primary key, old text, customer_id text, body text);
     create table public.note (id int primary key, body text);
     create table public.visit (id int primary key, page text) partition by range (id);
     create table public.visit_low partition of public.visit for values from (0) to (100)`,
  );
  await trackTable(db, 'public.ticket');
  await trackTable(db, 'public.note', { fields: false });
  await trackTable(db, 'public.visit');
  await run(
    db,
    `insert into public.ticket values (1, 'o', 'C1', 'first'), (2, 'o', 'C2', 'second'), (3, 'o', 'GONE', 'third');
     insert into public.note values (1, 'kept');
     insert into public.visit values (1, 'home'), (2, 'shop')`,
  );
  await untrackTable(db, 'public.note');
  await run(db, 'alter table public.ticket drop old');
  await linkTable(db, 'public.ticket', { subject: customer, columns: ['customer_id'], personal: ['body'] });
  const instant = await currentInstant(db);
  const batch = await withBatch(db, { user: 'support' }, (tx) =>
    tx.query(raw(`update public.ticket set body = 'later' where id = 2`)),
  );
  const opened = await openBatch(db, { user: 'cleaner' });
  await run(db, `${opened.stamp}; delete from public.visit where id = 2`);
  await closeBatch(db, opened.id, 'done');
  return { instant, batch: batch.id };
}

/** Fills a new warehouse. Gives the ids and tokens that questions about it need. */
export async function writeStory(db, place) {
  const tables = defineTables(place.distributed);
  const { customer } = tables;
  await changeTables(db, place.distributed);
  await apply(db, defineShop(place));
  const runs = { ...(await loadPeople(db, place)), ...(await loadStock(db, tables)) };
  await loadOthers(db, tables);
  const own = await useRegistry(db);
  const tracked = await trackTables(db, tables);

  await grant(db, { role: roles.north, table: tables.price, author: 'admin' });
  await revoke(db, { role: roles.north, table: tables.price });
  await grant(db, { role: 'not a database role', table: customer, rows: { region: ['South'] } });

  await run(
    db,
    `create table public.supplier (id int primary key, name text, revision bigint);
     insert into public.supplier values (1, 'Harbour', 10), (2, 'Linden', 20);
     create view public.customer_report as select id, region from psb.customer`,
  );
  landFiles(place.folder);
  await runJobs(db, defineShop(place), { jobs: ['parcels', 'suppliers', 'greet'], ...on(4), concurrency: 1 });
  await refreshMarts(db);
  const receipt = await erase(db, customer, { id: 'GONE' }, { request: 'R-1' });
  await restrict(db, customer, { id: 'C3' });

  const { first, second, afternoon } = runs;
  return {
    runs: Object.fromEntries(Object.entries(runs).map(([name, { id }]) => [name, id])),
    tokens: [first.knownAt, second.knownAt, afternoon.knownAt, await knownNow(db)],
    group: own.group,
    erasure: receipt.id,
    ...tracked,
  };
}
