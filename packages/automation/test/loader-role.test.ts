import { apply, defineWarehouse, plan, runJobs, status } from '@red/automation';
import { defineTable, identifier, sql } from '@red/core';
import { erase, restrict } from '@red/gdpr';
import { applyTable, correct, historise, read, reverse } from '@red/historisation';
import { defineMart, refreshMarts, restrictedKeys } from '@red/security-views';
import { expect, test } from 'vitest';
import { asSuperuser, citusUrl, uniquePrefix } from '../../../test/support/adapters.js';
import { connectAs, createRole } from '../../../test/support/roles.js';
import { analyse, placesWithMarker } from '../../gdpr/test/shop.js';
import {
  customer,
  customerDefinition,
  customers,
  headlines,
  item,
  landing,
  sale,
  statuses,
} from './support/shop.js';

const coded = defineTable({
  name: 'shop',
  key: ['id'],
  columns: { id: 'text', land: { type: 'text', codes: 'land' } },
});

async function indexesOf(db) {
  const prefix = db.schema('adm').replace('adm', '');
  const found = await db.query(sql`
    select replace(indexdef, ${prefix}, '') as definition from pg_indexes
    where starts_with(schemaname, ${prefix}) order by 1`);
  return found.map(({ definition }) => definition);
}

asSuperuser.onServer('a loader that owns nothing', (open) => {
  test('runs every kind of job, first loads included, and loads, corrects and reverses by hand', async () => {
    const owner = await open();
    const role = await createRole(owner);
    const { folder, drop } = landing();
    const warehouse = defineWarehouse({
      tables: [customer, sale, item, coded],
      codes: [{ name: 'land', codes: ['AT'] }],
      marts: [
        defineMart({
          name: 'units',
          materialised: true,
          sql: ({ psb }) => `select sum(units) from ${psb}.item`,
        }),
      ],
      grants: [{ role: 'north', table: customer, rows: { region: ['North'] } }],
      retention: [{ table: item, historyDays: 1 }, { runLogDays: 0 }],
      sources: {
        crm: { table: customer, source: () => customers, dataset: 'crm' },
        sales: {
          table: sale,
          source: () => [
            { id: 'S1', buyer: 'C9', total: 1 },
            { id: 'S2', buyer: 'C2', total: 'x' },
          ],
        },
        shops: {
          table: coded,
          source: () => [
            { id: 'a', land: 'AT' },
            { id: 'b', land: '??' },
          ],
        },
        items: { table: item, folder, quiet: 0 },
      },
      schedules: { housekeeping: '1d' },
      loaders: [role],
      automaticChanges: false,
    });
    await apply(owner, warehouse);
    expect((await plan(owner, warehouse)).changes).toEqual([]);
    const db = await connectAs(owner, role);

    drop('2020-03-01.csv', 'tea,1');
    drop('2020-03-02.csv', 'tea,2');
    const report = await runJobs(db, warehouse);
    expect(report.jobs.flatMap(({ reason }) => reason ?? [])).toEqual([]);
    expect(Object.keys(statuses(report))).toEqual([
      'crm',
      'sales',
      'shops',
      'items',
      'units',
      'housekeeping',
    ]);
    expect((await status(db, warehouse)).ok).toBe(true);

    await erase(owner, customer, { id: 'C1' });
    const again = await historise(db, customer, customers);
    await historise(db, sale, [{ id: 'S3', buyer: 'C1', total: 1 }], { mode: 'delta' });
    await correct(db, customer, {
      row: { id: 'C2', region: 'West' },
      from: '2020-01-01',
      to: '2020-02-01',
      reason: 'moved',
    });
    await reverse(db, again.id);
    expect([again.counts.suppressed, await read(db, customer)]).toEqual([1, [customers[1]]]);
  });

  test('is told to apply where a load would need a change, and reaches tables that are applied later', async () => {
    const owner = await open();
    const role = await createRole(owner);
    const define = (tables, loaders = [role]) => defineWarehouse({ tables, loaders });
    await apply(owner, define([customer]));
    const db = await connectAs(owner, role);
    const wider = defineTable({
      ...customerDefinition,
      columns: { ...customerDefinition.columns, fax: 'text' },
    });
    const faxes = [{ id: 'C1', region: 'North', fax: '1' }];
    const tea = [{ id: 'tea', units: 1 }];
    const refusal = { code: 'APPLY_NEEDED', message: expect.stringContaining('run apply') };

    await expect(historise(db, item, tea)).rejects.toMatchObject(refusal);
    await expect(historise(db, wider, faxes)).rejects.toMatchObject(refusal);
    await expect(historise(db, customer, faxes, { unknownColumns: 'add' })).rejects.toMatchObject(refusal);
    await expect(runJobs(db, define([wider, item]))).rejects.toMatchObject(refusal);

    await apply(owner, define([wider, item]));
    expect([(await historise(db, item, tea)).status, (await historise(db, wider, faxes)).status]).toEqual([
      'done',
      'done',
    ]);

    const denied = { details: { sqlState: '42501' } };
    for (const table of [
      'access_grant',
      'entitlement',
      'table_definition',
      'mart',
      'retention_rule',
      'warehouse_definition',
    ])
      await expect(db.query(sql`delete from ${db.name('adm', table)}`)).rejects.toMatchObject(denied);
    await expect(db.query(sql`table ${db.name('adm', 'mask_secret')}`)).rejects.toMatchObject(denied);

    expect(headlines(await apply(owner, define([wider, item], [])))[0]).toBe(`remove loader ${role}`);
    await expect(read(db, item)).rejects.toMatchObject(denied);
  });

  // A distributed table has its indexes from the start.
  test.skipIf(citusUrl)(
    'has the indexes built at the end of a first load, also an empty one, and never any others',
    async () => {
      const [owner, reference] = [await open(), await open()];
      const role = await createRole(owner);
      const tables = [customer, sale, item];
      await apply(owner, defineWarehouse({ tables, loaders: [role], automaticChanges: false }));
      await apply(reference, defineWarehouse({ tables }));
      const db = await connectAs(owner, role);
      const call = (name, argument) => db.query(sql`select ${db.name('adm', name)}(${argument})`);
      const before = await indexesOf(owner);
      expect(before).toEqual(await indexesOf(reference));

      const sales = [{ id: 'S1', buyer: 'C1', total: 1 }];
      await historise(db, sale, sales, { dryRun: true });
      await call('index_key_map', 'no such domain');
      expect(await indexesOf(owner)).toEqual(before);
      for (const each of [db, reference]) {
        await historise(each, sale, sales);
        await historise(each, item, [], { mode: 'delta' });
        await historise(each, item, [{ id: 'tea', units: 1 }], { mode: 'delta' });
      }
      await call('index_table', 'sale');
      await call('index_key_map', 'table:sale');
      expect(await indexesOf(owner)).toEqual(await indexesOf(reference));
      expect(await indexesOf(owner)).toEqual(
        expect.arrayContaining(
          ['sale', 'item'].map((name) => expect.stringContaining(`psa.${name} USING btree (bsk,`)),
        ),
      );

      const denied = { details: { sqlState: '42501' } };
      await expect(call('index_table', 'customer_ctl')).rejects.toMatchObject(denied);
      const rename = sql`update ${db.name('adm', 'key_domain')} set key_map = 'run', indexed = false`;
      await expect(db.query(rename)).rejects.toMatchObject(denied);
      for (const name of ['index_table', 'index_key_map']) {
        const signature = `${db.schema('adm')}.${name}(text)`;
        const mayCall = sql`select has_function_privilege('public', ${signature}, 'execute') as may`;
        expect(await owner.query(mayCall)).toEqual([{ may: 'f' }]);
      }
    },
  );

  test("gets the indexes from apply where the owner's function could not build them", async () => {
    const owner = await open();
    const [role, weaker] = [await createRole(owner), await createRole(owner)];
    await applyTable(owner, item);
    await owner.query(sql`alter function ${owner.name('adm', 'index_table')} owner to ${identifier(weaker)}`);
    const { changes } = await apply(owner, defineWarehouse({ tables: [item], loaders: [role] }));
    expect(changes.map(({ summary }) => summary)).toContain('Index table "item" ahead of its first load');
    const db = await connectAs(owner, role);
    expect((await historise(db, item, [{ id: 'tea', units: 1 }])).status).toBe('done');
  });

  test('roles that come later are admitted by the next apply', async () => {
    const owner = await open();
    const role = uniquePrefix();
    const warehouse = defineWarehouse({ tables: [item], loaders: [role], grants: [{ role, table: item }] });
    expect((await apply(owner, warehouse)).notes).toEqual([expect.stringContaining('has no role')]);
    await createRole(owner, role);
    expect(headlines(await apply(owner, warehouse)).slice(0, 2)).toEqual([
      `change grant "${role}" on table "item"`,
      `change loader ${role}`,
    ]);
    const db = await connectAs(owner, role);
    await historise(db, item, [{ id: 'tea', units: 1 }]);
    expect(await db.query(sql`select id from ${db.name('psv', 'item')}`)).toEqual([{ id: 'tea' }]);
  });

  test("erases and hides the stored rows that its load shows to be a subject's", async () => {
    const owner = await open();
    const role = await createRole(owner);
    const personal = { type: 'text', personal: true } as const;
    const phone = defineTable({
      name: 'phone',
      key: ['no'],
      columns: { no: personal, owner: { type: 'text', references: 'customer' } },
    });
    const call = defineTable({
      name: 'call',
      key: ['id'],
      columns: { id: 'text', no: { type: 'text', references: 'phone' }, callee: personal },
    });
    const callees = defineMart({
      name: 'callees',
      sql: ({ psb }) => `select callee from ${psb}.call`,
      subject: false,
      materialised: true,
    });
    await apply(
      owner,
      defineWarehouse({ tables: [customer, phone, call], marts: [callees], loaders: [role] }),
    );
    await erase(owner, customer, { id: 'C1' });
    await restrict(owner, customer, { id: 'C2' });

    const db = await connectAs(owner, role);
    const calls = Array.from({ length: 30 }, (_, id) => ({ id: `A${id}`, no: '1', callee: 'MARK' }));
    await historise(db, call, [{ id: 'B', no: '2', callee: 'Eve' }, ...calls], { user: 'MARK' });
    await refreshMarts(db, { user: 'MARK' });
    await analyse(owner);
    expect(await placesWithMarker(owner)).toEqual(
      expect.arrayContaining(
        ['psa.call.callee', 'apb.callees.callee', 'adm.run.user_name'].map((name) => `statistics of ${name}`),
      ),
    );
    await historise(db, phone, [
      { no: '1', owner: 'C1' },
      { no: '2', owner: 'C2' },
    ]);
    expect((await read(db, call)).flatMap(({ callee }) => callee ?? [])).toEqual(['Eve']);
    expect(await placesWithMarker(owner)).toEqual([]);
    expect(await owner.transaction((tx) => restrictedKeys(tx, 'call'))).toEqual([1]);
  });
});
