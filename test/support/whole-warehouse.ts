import { currentInstant, readAt, rowHistory, trackTable, undoBatch, withBatch } from '@red/audit';
import { apply, defineWarehouse, jobLog, plan, runJobs } from '@red/automation';
import { csv } from '@red/connectors';
import { defineTable, identifier, sql } from '@red/core';
import { raw } from '@red/core/internal';
import { erase, exportLedger, exportSubject, linkTable, restrict } from '@red/gdpr';
import {
  correct,
  fuse,
  historise,
  knownNow,
  read,
  rejects,
  reverse,
  verify,
  versions,
} from '@red/historisation';
import { codeCategory, findRuns, keyDomain, runLog } from '@red/registry';
import { checkSecurity, defineMart, listGrants, readAs, refreshMarts } from '@red/security-views';
import { expect } from 'vitest';
import { scratchFile } from './adapters.js';

// A small warehouse that uses every feature, and what must hold for it wherever it is moved.

export const customer = defineTable({
  name: 'customer',
  key: ['id'],
  columns: {
    id: 'text',
    region: { type: 'text', codes: 'region' },
    email: { type: 'text', personal: true },
    balance: { type: 'numeric', sensitive: true },
  },
  computed: { in_debt: { type: 'boolean', sql: 'balance < 0', sensitive: false } },
  rowsBy: ['region'],
  dataset: 'shop',
});

/** Its name is also that of a layer. */
const history = defineTable({
  name: 'history',
  key: ['id'],
  columns: {
    id: 'bigint',
    customer_id: { type: 'text', references: 'customer' },
    at: 'timestamp',
    day: 'date',
    weight: 'double',
    token: 'uuid',
    details: 'json',
    pieces: 'integer',
  },
  businessTime: 'timestamp',
  validity: { from: 'since', to: 'until', end: 'exclusive' },
});

const balances = defineMart({
  name: 'balances',
  sql: ({ psb }) => `select region, sum(balance) as total from ${psb}.customer group by region`,
  columns: { region: { sensitive: false } },
  key: ['region'],
  rowsBy: ['region'],
  materialised: true,
  subject: false,
});
const regions = defineMart({
  name: 'regions',
  sql: ({ apb }) => `select region, 'psb.customer' as origin from ${apb}.balances`,
  columns: { region: { sensitive: false }, origin: { sensitive: false } },
  key: ['region'],
  rowsBy: ['region'],
});

const definitionFor = (role) =>
  defineWarehouse({
    tables: [customer, history],
    codes: [{ name: 'region', codes: ['North', 'South'], matches: [{ value: 'N', code: 'North' }] }],
    marts: [balances, regions],
    groups: { people: [customer] },
    grants: [
      { role, group: 'people', rows: { region: ['North'] }, mask: { email: 'hash' } },
      { role, mart: balances, rows: { region: ['North'] }, reveal: ['total'] },
      { role, mart: regions, rows: { region: ['North'] } },
    ],
    retention: [{ dataset: 'shop', historyDays: 36_500 }],
    jobs: { greet: { run: () => {} } },
  });

function extract(day, balance, more = '') {
  const lines = ['C1,N,one@example.com,1.10', `C2,South,two@example.com,${balance}`, 'C3,N,,-3', 'C4,N,,4'];
  const text = `id,region,email,balance\n${lines.join('\n')}\nGONE,N,gone@example.com,9\n${more}`;
  return csv(scratchFile(`customers-${day}.csv`, text));
}

const loadDay = (db, day, balance, more) =>
  historise(db, customer, extract(day, balance, more), { businessDate: `2026-03-0${day}` });

/** Returns the runs and tokens that later checks need. */
export async function fillWarehouse(db, role) {
  await apply(db, definitionFor(role));
  const first = await loadDay(db, 1, 20);
  const second = await loadDay(db, 2, 21, 'C5,N,,unreadable\nC6,West,,6\n');
  await loadDay(db, 3, 21);
  await reverse(db, (await loadDay(db, 4, 99)).id);
  const row = { id: 'C1', region: 'North', email: 'one@example.com', balance: '7' };
  await correct(db, customer, { row, from: '2026-03-01', to: '2026-03-02', reason: 'a call' });
  await fuse(db, customer, { keys: [{ id: 'C4' }], into: { id: 'C3' }, reason: 'one shop' });
  const entry = {
    id: '9007199254740993',
    customer_id: 'C1',
    at: '2026-03-01T10:00:00.123456Z',
    day: '2026-03-01',
    weight: 0.1 + 0.2,
    token: '123e4567-e89b-12d3-a456-426614174000',
    details: { 'a\tb': '\\N \n 日本' },
    pieces: null,
    since: '2026-03-01T00:00:00Z',
    until: null,
  };
  await historise(db, history, [entry, { ...entry, id: 2, customer_id: 'GONE' }]);
  await (await keyDomain(db, { name: 'product', bytes: 4 })).resolveMany(['A-1', 'A-2']);
  await erase(db, customer, { id: 'GONE' });
  await restrict(db, customer, { id: 'C3' });
  await runJobs(db, definitionFor(role));
  return { role, second, tokens: [first.knownAt, second.knownAt, await knownNow(db)] };
}

export async function answersOf(db, { role, second, tokens }) {
  const answers = [];
  for (const knownAt of tokens) {
    answers.push(await read(db, history, { knownAt }));
    for (const on of ['2026-03-01', '2026-03-02', '2026-03-09'])
      answers.push(await read(db, customer, { on, knownAt }));
  }
  return {
    answers,
    versions: await versions(db, customer, { id: 'C2' }, { knownAt: 'ever' }),
    fused: await read(db, customer, { fused: true }),
    rejects: await rejects(db, customer),
    subject: (await exportSubject(db, customer, { id: 'C1' })).tables,
    runs: await findRuns(db),
    log: await runLog(db, { run: second.id }),
    jobs: await jobLog(db),
    unmatched: await (await codeCategory(db, 'region')).unmatched(),
    grants: await listGrants(db, { history: true }),
    seen: await Promise.all([customer, balances, regions].map((each) => readAs(db, role, each))),
    ledger: await exportLedger(db),
  };
}

/** Carries on with the warehouse as its users would. With `isRole`, the database has the reader's role. */
export async function expectItWorks(db, facts, before, isRole = true) {
  expect((await verify(db)).problems).toEqual([]);
  expect(await answersOf(db, facts)).toEqual(before);
  expect((await plan(db, definitionFor(facts.role))).changes).toEqual([]);
  await expect(loadDay(db, 3, 21)).rejects.toMatchObject({ code: 'ALREADY_LOADED' });
  expect(await (await keyDomain(db, { name: 'product', bytes: 4 })).resolveMany(['A-2', 'A-3'])).toEqual([
    2, 3,
  ]);

  const next = await loadDay(db, 5, 50, 'C7,N,,70\n');
  expect(next.counts).toMatchObject({ added: 1, changed: 1, unchanged: 3, suppressed: 1 });
  expect(next.id).toBeGreaterThan(Math.max(...before.runs.map(({ id }) => id)));
  expect(next.knownAt > facts.tokens.at(-1)).toBe(true);
  expect(await read(db, customer, { knownAt: await knownNow(db) })).toHaveLength(5);
  expect(await read(db, history, { knownAt: next.knownAt })).toHaveLength(2);
  await historise(db, history, [], { force: true });
  await reverse(db, facts.second.id, { cascade: true });
  expect(await read(db, customer, { on: '2026-03-02', where: { id: 'C2' } })).toMatchObject([
    { balance: '20' },
  ]);
  expect((await answersOf(db, facts)).answers).toEqual(before.answers);

  await erase(db, customer, { id: 'C1' });
  await refreshMarts(db);
  if (isRole) {
    const seen = (layer, name) => asRole(db, facts.role, sql`select * from ${db.name(layer, name)}`);
    expect(await seen('psv', 'customer')).toMatchObject([{ id: 'C7', balance: null }]);
    expect(await seen('apv', 'balances')).toEqual([{ region: 'North', total: '71' }]);
    expect(await seen('apv', 'regions')).toEqual([{ region: 'North', origin: 'psb.customer' }]);
    await expect(seen('psb', 'customer')).rejects.toMatchObject({ details: { sqlState: '42501' } });
    expect((await checkSecurity(db)).findings).toEqual([]);
  }
  expect((await verify(db)).problems).toEqual([]);
}

export function asRole(db, role, query) {
  return db.transaction(async (tx) => {
    await tx.script(sql`set local role ${identifier(role)}`);
    return tx.query(query);
  });
}

export const run = (db, statements) => db.transaction((tx) => tx.script(raw(statements)));

/** A table of the application's that has lost a column, so that its columns get other numbers in a restore. */
export async function trackTickets(db, table = 'public.ticket') {
  await run(db, `create table ${table} (id int primary key, old text, customer_id text, body text)`);
  await trackTable(db, table);
  await run(db, `insert into ${table} values (1, 'o', 'C1', 'first'), (2, 'o', 'C2', 'second')`);
  await run(db, `alter table ${table} drop old`);
  await linkTable(db, table, { subject: customer, columns: ['customer_id'], personal: ['body'] });
  const instant = await currentInstant(db);
  const batch = await withBatch(db, {}, (tx) =>
    tx.query(raw(`update ${table} set body = 'later' where id = 2`)),
  );
  return { table, instant, batch };
}

/** After `expectItWorks`, which erased the first ticket's customer. */
export async function expectTicketsWork(db, { table, instant, batch }) {
  expect(await readAt(db, table, instant)).toMatchObject([
    { id: 1, customer_id: null, body: null },
    { id: 2, customer_id: 'C2', body: 'second' },
  ]);
  await undoBatch(db, batch.id);
  await run(db, `update ${table} set body = 'last' where id = 2`);
  const changes = await rowHistory(db, table, { id: 2 });
  expect(changes.map(({ after }) => after.body)).toEqual(['second', 'later', 'second', 'last']);
}
