import { apply, defineWarehouse, plan, runJobs } from '@red/automation';
import { connect, defineTable, inMemory, sql } from '@red/core';
import { applyRetention, defineErasure, erase, setRetention } from '@red/gdpr';
import { historise, read, storedTables } from '@red/historisation';
import { storageOf } from '@red/historisation/internal';
import { codeCategory, listCodeCategories } from '@red/registry';
import { defineMart, grant, listGrants, readAs, refreshMarts } from '@red/security-views';
import { expect, onTestFinished, test } from 'vitest';
import { onEveryAdapter, onServer, onSqlAdapters, serverUrl } from '../../../test/support/adapters.js';
import { customer, customerDefinition, customers, headlines, item, sale } from './support/shop.js';

const north = { role: 'north', table: customer, rows: { region: ['North'] } };
const shop = {
  tables: [sale, customer],
  codes: [
    {
      name: 'city',
      codes: ['VIE'],
      associations: [{ code: 'VIE', name: 'in', to: { category: 'land', code: 'AT' } }],
    },
    { name: 'land', codes: ['AT'] },
  ],
  grants: [north],
  retention: [{ table: customer, historyDays: 30 }],
  sources: { crm: { table: customer, source: () => customers, schedule: '0 2 * * *' } },
};

onEveryAdapter('plan and apply', (open) => {
  test('plan changes nothing, apply does what it showed, and then there is nothing to do', async () => {
    const db = await open();
    const warehouse = defineWarehouse(shop);
    const planned = await plan(db, warehouse);
    expect(headlines(planned).filter((line) => line !== 'create format red')).toEqual([
      'create table sale',
      'create table customer',
      'create codes city',
      'create codes land',
      'change codes city',
      'create grant "north" on table "customer"',
      'create retention table customer',
      'create job crm',
      'create job housekeeping',
      'create definition warehouse',
    ]);
    expect(await plan(db, warehouse).then(headlines)).toEqual(headlines(planned));
    const changes = [];
    expect(await apply(db, warehouse, { onProgress: (change) => changes.push(change) })).toEqual({
      changes,
      notes: [],
    });
    expect(headlines({ changes })).toEqual(headlines(planned));
    expect(await plan(db, warehouse)).toEqual({ changes: [], notes: [] });
    expect(await apply(db, defineWarehouse(shop))).toEqual({ changes: [], notes: [] });

    await historise(db, customer, customers);
    expect(await readAs(db, 'north', customer)).toEqual([customers[0]]);
  });

  test('a failure in a late step leaves nothing of the earlier ones', async () => {
    const db = await open();
    const broken = defineWarehouse({ ...shop, retention: [{ dataset: 'none', historyDays: 1 }] });
    await expect(apply(db, broken)).rejects.toMatchObject({ code: 'DATASET_NOT_FOUND' });
    expect([await storedTables(db), await listCodeCategories(db), await listGrants(db)]).toEqual([
      [],
      [],
      [],
    ]);
    await expect(codeCategory(db, 'land')).rejects.toMatchObject({ code: 'UNKNOWN_CODE_CATEGORY' });
  });

  test('what leaves the definition is revoked or kept, and never destroyed', async () => {
    const db = await open();
    const byHand = { role: 'south', table: customer, rows: { region: ['South'] } };
    await grant(db, byHand);
    await apply(
      db,
      defineWarehouse({ ...shop, grants: [north, byHand], erasure: [{ table: sale, action: 'delete' }] }),
    );
    await grant(db, { role: 'north', table: sale });
    await historise(db, customer, customers, { businessDate: '2020-01-01' });
    await historise(db, customer, [customers[1]], { businessDate: '2020-02-01' });
    await historise(db, sale, [{ id: 'S1', buyer: 'C2', total: 5 }]);

    const smaller = defineWarehouse({ tables: [customer] });
    const planned = await plan(db, smaller);
    expect(headlines(planned)).toEqual([
      'remove grant "north" on table "customer"',
      'remove retention table customer',
      'remove erasure sale',
      'remove job crm',
      'change definition warehouse',
    ]);
    expect(planned.notes).toEqual([expect.stringContaining('"sale" is not in the definition')]);
    expect(await listGrants(db)).toHaveLength(3);

    await apply(db, smaller);
    expect((await listGrants(db)).map(({ role, table }) => `${role} ${table}`)).toEqual([
      'south customer',
      'north sale',
    ]);
    await applyRetention(db);
    expect(await read(db, customer, { on: '2020-01-15' })).toEqual(customers);
    await erase(db, customer, { id: 'C2' });
    expect(await read(db, sale)).toEqual([{ id: 'S1', buyer: null, total: 5 }]);
  });

  test('a narrowed grant replaces the wider one, also on a group', async () => {
    const db = await open();
    const withRegions = (region) =>
      defineWarehouse({
        tables: [customer],
        groups: { crm: [customer] },
        grants: [{ role: 'agent', group: 'crm', rows: { region } }],
      });
    await apply(db, withRegions(['North', 'South']));
    await historise(db, customer, customers);
    const { changes } = await apply(db, withRegions(['South']));
    expect(changes.slice(0, 2).map(({ summary }) => summary)).toEqual([
      'Grant to "agent" on group "crm": rows with region in (South)',
      'Revoke from "agent" on group "crm": rows with region in (North, South)',
    ]);
    expect(await readAs(db, 'agent', customer)).toEqual([customers[1]]);
  });

  test('jobs apply a new definition, but never an earlier one, and none if automatic changes are off', async () => {
    const db = await open();
    const [first, second] = [defineWarehouse(shop), defineWarehouse({ ...shop, grants: [] })];
    await runJobs(db, first);
    await runJobs(db, second);
    await expect(runJobs(db, first)).rejects.toMatchObject({ code: 'DEFINITION_OUTDATED' });
    await expect(runJobs(db, defineWarehouse({ ...shop, automaticChanges: false }))).rejects.toMatchObject({
      code: 'APPLY_NEEDED',
    });
    expect(await listGrants(db)).toEqual([]);
    await apply(db, first);
    expect((await runJobs(db, first)).ok).toBe(true);
  });
});

onSqlAdapters('plan and apply in SQL', (open) => {
  const regions = (column) =>
    defineMart({
      name: 'regions',
      sql: ({ psb }) => `select ${column} as region, count(*) from ${psb}.customer group by 1`,
      materialised: true,
    });

  test('plan shows the SQL, without secrets, and leaves the catalogue as it was', async () => {
    const db = await open();
    const objects = () =>
      db.query(
        sql`select count(*) from pg_class where relnamespace::regnamespace::text like ${db.schema('adm').replace('adm', '%')}`,
      );
    const before = await objects();
    const { changes } = await plan(
      db,
      defineWarehouse({ tables: [customer], marts: [regions('region')], grants: [north] }),
    );
    expect(await objects()).toEqual(before);

    const sqlOf = (kind) => changes.find((change) => change.kind === kind).sql.join(';\n');
    expect(sqlOf('table')).toContain(`create table "${db.schema('psa')}"."customer" (`);
    expect(sqlOf('mart')).toContain('select region as region, count(*)');
    expect(sqlOf('grant')).toMatch(/insert into .*access_grant.*\n.*'north'/);
    expect(changes.flatMap((change) => change.sql).join('\n')).not.toMatch(/[0-9a-f]{128}|mart_probe/);
  });

  test('a column is renamed together with the mart that reads it', async () => {
    const db = await open();
    await apply(db, defineWarehouse({ tables: [customer], marts: [regions('region')] }));
    await historise(db, customer, customers);
    const columns = { id: 'text', area: { type: 'text', renamedFrom: 'region' }, fax: 'text' };
    const tables = [defineTable({ ...customerDefinition, columns, rowsBy: [] })];

    await expect(apply(db, defineWarehouse({ tables, marts: [regions('region')] }))).rejects.toMatchObject({
      code: 'CHANGE_BLOCKED',
    });
    const { changes } = await apply(db, defineWarehouse({ tables, marts: [regions('area')] }));
    expect(changes[0].summary).toBe(
      'Change table "customer": rename "region" to "area"; add column "fax"; set rowsBy',
    );
    expect((await refreshMarts(db))[0].rows).toBe(2);
  });

  test('a cycle through what a mart reads is refused', async () => {
    const sources = { crm: { table: customer, source: () => customers, after: ['regions'] } };
    await expect(
      apply(await open(), defineWarehouse({ tables: [customer], marts: [regions('region')], sources })),
    ).rejects.toMatchObject({
      code: 'JOB_CYCLE',
      details: { cycle: ['crm', 'regions', 'crm'] },
    });
  });
});

onServer('apply on a server', (open) => {
  test('of several that race, one makes the changes and the others find none', async () => {
    const prefix = (await open()).schema('adm').replace('adm', '');
    const handles = await Promise.all([1, 2, 3].map(() => connect(serverUrl, { prefix })));
    for (const db of handles) onTestFinished(() => db.close());
    const plans = await Promise.all(handles.map((db) => apply(db, defineWarehouse(shop))));
    expect(plans.filter(({ changes }) => changes.length > 0)).toHaveLength(1);
    expect(await listGrants(handles[0], { history: true })).toHaveLength(1);
  });
});

test('a legal hold that was placed by hand outlasts the definition, and one of its own does not', async () => {
  const db = inMemory();
  const define = (hold = {}) =>
    defineWarehouse({
      tables: [item],
      retention: [{ table: item, historyDays: 1, ...hold }],
      erasure: [{ table: item, action: 'delete', ...hold }],
    });
  const holds = () =>
    db.transaction(async (tx) => [
      (await storageOf(tx).retention.rules())[0]?.holdUntil,
      (await storageOf(tx).ledger.rules()).get('item')?.holdUntil,
    ]);
  const holdUntil = '2999-01-01';
  await apply(db, define({ holdUntil }));
  await apply(db, define());
  expect(await holds()).toEqual([undefined, undefined]);

  await setRetention(db, { table: item, historyDays: 1, holdUntil });
  await defineErasure(db, item, { action: 'anonymise', holdUntil });
  expect(headlines(await apply(db, define()))[0]).toBe('change erasure item');
  expect((await apply(db, defineWarehouse({ tables: [item] }))).notes).toHaveLength(2);
  expect(await holds()).toEqual([holdUntil, holdUntil]);
});
