import { readAt, rowHistory, trackedTables } from '@red/audit';
import { jobLog, status } from '@red/automation';
import { identifier, sql } from '@red/core';
import { raw } from '@red/core/internal';
import { exportLedger, exportSubject, inventory } from '@red/gdpr';
import {
  changes,
  diff,
  missingReferences,
  provenance,
  read,
  readJoined,
  rejects,
  storedTables,
  versions,
} from '@red/historisation';
import { codeCategory, findRuns, keyDomain, lineage, listDatasets, runLog } from '@red/registry';
import { explainAccess, listGrants, listTableGroups, readAs } from '@red/security-views';
import { defineTables, marts, roles } from './story.js';

// What the release was asked about the story. It is frozen with the fixtures, and no answer depends on today's date.

const days = ['2025-03-01', '2025-03-02', '2025-03-03', '2025-03-09'];
const instants = ['2025-03-01T10:00:00.123456Z', '2025-03-02T09:00:00Z'];
const viewsOf = (name) => [name, `${name}_ta`, `${name}_dr`];

/** One at a time, since a folder has one connection. */
async function each(items, ask) {
  const answers = [];
  for (const item of items) answers.push(await ask(item));
  return answers;
}

export function selectAs(db, role, from) {
  return db.transaction(async (tx) => {
    if (role) await tx.script(sql`set local role ${identifier(role)}`);
    const rows = await tx.query(raw(`select to_jsonb(r)::text as row from ${from} r`));
    return rows.map(({ row }) => row).sort();
  });
}

/** Plain SQL, which needs no call to RED. */
export function sqlQuestions(db) {
  const stable = Object.keys(defineTables(false)).flatMap(viewsOf);
  const ask = (role, relations) =>
    relations.map((from) => [`${from} as ${role ?? 'owner'}`, () => selectAs(db, role, from)]);
  return Object.fromEntries([
    ...ask(undefined, [
      ...stable.map((view) => `psb.${view}`),
      ...Object.keys(marts).map((mart) => `apb.${mart}`),
      'public.customer_report',
    ]),
    ...ask(roles.north, [
      ...['customer', 'sale', 'price'].flatMap(viewsOf).map((view) => `psv.${view}`),
      `psv.lookup(null::psv.customer, '{"id": ["C1", "C2"]}')`,
      'apv.balances',
      'apv.regions',
    ]),
    ...ask(roles.all, [
      ...['customer', 'product'].flatMap(viewsOf).map((view) => `psv.${view}`),
      'apv.contacts',
      'apv.offers',
    ]),
  ]);
}

/** Questions whose answers are rows, and must stay exactly as they were. */
export function rowQuestions(db, { tokens, instant }, distributed) {
  const tables = defineTables(distributed);
  const { customer, sale, stock, reading, rate } = tables;
  const past = (table) => {
    const dates = table === reading ? instants : table === rate ? ['2999-01-01'] : days;
    // Retention has left `rate` a horizon, and the other tables were loaded after the first tokens.
    const known = table === customer || table === stock ? tokens : tokens.slice(-1);
    return each([undefined, ...known], (knownAt) =>
      each(dates, (on) => read(db, table, { on, knownAt, withDomain: true })),
    );
  };
  const seen = (role, targets) => each(targets, (target) => readAs(db, role, target));
  return {
    ...Object.fromEntries(Object.values(tables).map((table) => [`read ${table.name}`, () => past(table)])),
    fused: () => read(db, customer, { fused: true }),
    joined: () => readJoined(db, sale, { buyer_row: { table: customer } }),
    'behind the horizon': () => read(db, rate, { on: '2020-06-01' }).catch(({ code }) => code),
    'read as north': () => seen(roles.north, [customer, sale, tables.price, marts.balances, marts.regions]),
    'read as all': () => seen(roles.all, [customer, tables.product, marts.contacts, marts.offers]),
    'read as a name': () => readAs(db, 'not a database role', customer, { on: days[1], knownAt: tokens[1] }),
    'tracked rows': () => each(['ticket', 'visit'], (table) => readAt(db, table, instant)),
    keys: async () => {
      const keys = await keyDomain(db, { name: 'article', bytes: 4 });
      const customers = await keyDomain(db, { name: 'table:customer' });
      return [
        await keys.lookupMany(['A-1', 'ART-0001', ['A', null], 'x'.repeat(600)]),
        await keys.naturalKeys([500, 501]),
        await customers.lookupMany(['C1', 'C9', 'GONE']),
      ];
    },
  };
}

/** Questions whose answers are records, to which a later release may add properties. */
export function recordQuestions(db, { runs, tokens, group }, distributed) {
  const tables = defineTables(distributed);
  const { customer, sale, stock, product } = tables;
  async function feed(table) {
    const all = [];
    for await (const change of changes(db, table, { until: tokens.at(-1) })) all.push(change);
    return all;
  }
  return {
    changes: () => each(Object.values(tables), feed),
    versions: () =>
      each(
        [
          [customer, 'C1'],
          [customer, 'C2'],
          [stock, 'jam'],
          [product, 'tea'],
        ],
        ([table, id]) => versions(db, table, { id }, { knownAt: 'ever' }),
      ),
    diff: () => diff(db, customer, { from: { on: days[0], knownAt: tokens[0] }, to: { on: days[2] } }),
    provenance: () => each([runs.second, runs.replay, runs.correction], (id) => provenance(db, customer, id)),
    rejects: () =>
      each([customer, stock], (table) => each([false, true], (replayed) => rejects(db, table, { replayed }))),
    'missing references': () => missingReferences(db, sale),
    definitions: () => storedTables(db),
    runs: () => findRuns(db),
    'run log': () => runLog(db, { run: runs.second }),
    lineage: () => lineage(db, group),
    datasets: () => listDatasets(db),
    codes: async () => {
      const region = await codeCategory(db, 'region');
      return [
        await region.list({ language: 'de' }),
        await region.matches(),
        await region.history(),
        await region.unmatched(),
      ];
    },
    grants: () => listGrants(db, { history: true }),
    groups: () => listTableGroups(db),
    access: () => explainAccess(db, roles.north),
    subject: async () => {
      const { keys, tables: stored, tracked } = await exportSubject(db, customer, { id: 'C1' });
      return { keys, stored, tracked };
    },
    inventory: () => inventory(db),
    ledger: () => exportLedger(db),
    'tracked tables': () => trackedTables(db),
    'row history': () =>
      each(['ticket', 'visit', 'note'], (table) => each([1, 2], (id) => rowHistory(db, table, { id }))),
    'job log': () => jobLog(db),
    status: async () => {
      const { tables: feeds } = await status(db);
      return feeds.map(({ table, domain, lastDate }) => ({ table, domain, lastDate }));
    },
  };
}

/** The answers as JSON keeps them. */
export async function ask(questions) {
  const answers = await each(Object.entries(questions), async ([name, question]) => [name, await question()]);
  return JSON.parse(JSON.stringify(Object.fromEntries(answers)));
}
