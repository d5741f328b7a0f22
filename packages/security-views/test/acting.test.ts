import { readFileSync } from 'node:fs';
import { join } from 'node:path';
import { apply, defineWarehouse } from '@red/automation';
import { connect, defineTable, sql, within } from '@red/core';
import { applyTable, diff, dropTable, historise, put, versions } from '@red/historisation';
import {
  actAs,
  applyMarts,
  checkSecurity,
  defineMart,
  grant,
  readAs,
  refreshMarts,
} from '@red/security-views';
import { describe, expect, onTestFinished, test } from 'vitest';
import {
  citusUrl,
  nodePostgresPool,
  onServer,
  ownDatabase,
  ownerUrl,
  serverUrl,
} from '../../../test/support/adapters.js';
import { root, runNode } from '../../../test/support/child-process.js';
import { startCountingRelay } from '../../../test/support/counting-relay.js';
import { clientKinds, openApplication } from '../../../test/support/host-clients.js';
import { ids } from './support/customers.js';
import { denied, openSite } from './support/site.js';
import { byTenant, employee, employees, employeeWith, loadEmployees, member } from './support/tenants.js';

const everyone = 'select id from employee order by id';

/** A site with tenants, and an application whose `client` has the secured views on its search path. */
async function openTenants(rows = employees) {
  const site = await openSite();
  const app = await site.role('app');
  await loadEmployees(site.db, rows);
  await apply(site.db, defineWarehouse({ tables: [], applications: [app.name] }));
  await grant(site.db, { ...byTenant, mask: { email: 'hash' } });
  const pool = nodePostgresPool(app.url, { max: 2 });
  const appDb = await connect(pool, { prefix: site.prefix });
  const client = await pool.connect();
  onTestFinished(() => client.release());
  await client.query(`set search_path = ${site.prefix}_psv, ${site.prefix}_apv`);
  const query = async (text) => (await client.query(text)).rows;
  return { ...site, app, appDb, client, query, tx: () => within(appDb, client) };
}

describe.skipIf(!serverUrl)('actAs through a pooler', () => {
  test('lasts for one transaction of each kind of client, also across other calls and savepoints', async () => {
    const { db, prefix } = await openApplication('node-postgres', ownerUrl);
    await loadEmployees(db);
    await grant(db, byTenant);
    for (const kind of clientKinds) {
      const application = await openApplication(kind, ownerUrl, { prefix });
      const seen = async (run) => ids(await run(`select id from ${prefix}_psv.employee order by id`));
      await application.transaction(async (client, run) => {
        const tx = within(application.db, client);
        await actAs(tx, member('T1'));
        await put(tx, employee, { ...employees[0], title: kind });
        expect(ids(await readAs(tx, member('T2'), employee))).toEqual(['E3']);
        expect(await seen(run)).toEqual(['E1', 'E2']);
        await run('savepoint other');
        await actAs(tx, member('T2'));
        expect(await seen(run)).toEqual(['E3']);
        await run('rollback to other');
        expect(await seen(run)).toEqual(['E1', 'E2']);
      });
      expect(await application.transaction((_, run) => seen(run))).toEqual([]);
    }
  });
});

onServer('an application', () => {
  // An application can have no distributed table.
  test.skipIf(citusUrl)(
    'acts as its readers in views, lookups, marts and prepared statements, and otherwise as itself',
    async () => {
      const { db, app, appDb, client, query, tx, prefix } = await openTenants();
      const marts = [true, false].map((materialised) =>
        defineMart({
          name: materialised ? 'stored' : 'live',
          sql: `select tenant, count(*)::int as staff from ${prefix}_psb.employee group by 1`,
          columns: { tenant: { sensitive: false }, staff: { sensitive: false } },
          rowsBy: ['tenant'],
          materialised,
        }),
      );
      await applyMarts(db, marts);
      await refreshMarts(db);
      for (const mart of marts) await grant(db, { role: 'member', mart, rows: byTenant.rows });
      await query(`set plan_cache_mode = force_generic_plan; prepare page as ${everyone}`);

      for (const [tenant, own] of [
        ['T1', ['E1', 'E2']],
        ['T2', ['E3']],
      ]) {
        await query('begin read only');
        await actAs(tx(), member(tenant));
        expect(ids(await query('execute page'))).toEqual(own);
        expect(ids(await query(`select id from lookup(null::employee_dr, '{"title": "Clerk"}')`))).toEqual(
          own,
        );
        for (const mart of marts) {
          expect(await query(`table ${mart.name}`)).toEqual([{ tenant, staff: own.length }]);
          if (mart.materialised)
            expect(await readAs(db, member(tenant), mart)).toEqual([{ tenant, staff: own.length }]);
        }
        const hashes = (await query('select email from employee order by id')).map(({ email }) => email);
        expect(hashes[0]).toMatch(/^[0-9a-f]{64}$/);
        expect((await readAs(appDb, member(tenant), employee)).map(({ email }) => email)).toEqual(hashes);
        expect((await readAs(appDb, member(tenant), employee, { where: { id: own[0] } }))[0].email).toBe(
          hashes[0],
        );
        expect(
          (await versions(appDb, employee, { id: own[0] }, { reader: member(tenant) }))[0].row.email,
        ).toBe(hashes[0]);
        expect(
          await diff(appDb, employee, { from: { on: '2026-01-01' }, reader: member(tenant) }),
        ).toHaveLength(own.length);
        await query('commit');
        expect(await query('execute page')).toEqual([]);
      }
      await expect(actAs(tx(), member('T1'))).rejects.toMatchObject({ code: 'TRANSACTION_ENDED' });

      // Its own grants do not add to those of a reader, and a setting for the session is no identity.
      await grant(db, { role: app.name, table: employee, rows: { id: ['E4'] } });
      await query('begin');
      await actAs(tx(), null);
      expect(await query(everyone)).toEqual([]);
      await actAs(tx(), member('T2'));
      await query(
        `select set_config('${prefix}_adm.reader', current_setting('${prefix}_adm.reader'), false)`,
      );
      expect(ids(await query(everyone))).toEqual(['E3']);
      await client.query('commit');
      expect(ids(await query(everyone))).toEqual(['E4']);
      expect(await checkSecurity(db)).toMatchObject({ findings: [], applications: [app.name] });
    },
  );

  test('is the only one who can act', async () => {
    const { db, role, owner, admin, app, client, query, tx, prefix } = await openTenants();
    const reader = await role('reader');
    await grant(db, { role: reader.name, table: employee, rows: { id: ['E4'] } });
    await grant(db, { ...byTenant, role: reader.name });
    await owner.query(`
      create function ${prefix}_psv.as_owner() returns bigint language sql security definer
      as 'select count(*) from ${prefix}_psv.employee'`);
    await admin.unsafe(`grant ${reader.name} to ${app.name}`);
    await query('begin');
    await actAs(tx(), member('T1'));
    const [{ signed }] = await query(`select current_setting('${prefix}_adm.reader') as signed`);
    await query(`set local role ${reader.name}`);
    expect(ids(await query(everyone))).toEqual(['E4']);
    await expect(actAs(within(db, client), member('T1'))).rejects.toMatchObject({
      code: 'PERMISSION_DENIED',
    });
    expect(ids(await query(everyone))).toEqual(['E4']);
    await query('commit');

    for (const value of [signed, signed.slice(64), 'x'.repeat(70)]) {
      await reader.query(`set ${prefix}_adm.reader = '${value}'`);
      expect(ids(await reader.query(everyone))).toEqual(['E4']);
      expect(await reader.query('select as_owner() as seen')).toEqual([{ seen: '0' }]);
    }
    await reader.query('set debug_print_plan = on; set client_min_messages = log');
    reader.notices.length = 0;
    await reader.query(everyone);
    expect(reader.notices).toEqual(['plan:']);
    for (const name of ['act_as', 'hash_mask'])
      await expect(reader.query(`select ${prefix}_psa.${name}('{}')`)).rejects.toMatchObject(denied);
  });

  test.skipIf(citusUrl)(
    "reads only a tenant's rows, also through a reference and after a rename",
    async () => {
      const many = Array.from({ length: 3000 }, (_, n) => ({
        ...employees[0],
        id: `E${n}`,
        tenant: `T${n % 1000}`,
      }));
      const { db, admin, app, query, tx, prefix } = await openTenants(many);
      const claim = defineTable({
        name: 'claim',
        key: ['id'],
        columns: { id: 'integer', by: { type: 'text', references: 'employee' } },
        rowsBy: ['by.tenant'],
      });
      await historise(
        db,
        claim,
        many.map(({ id }, n) => ({ id: n, by: id })),
      );
      await grant(db, { role: 'member', table: claim, rows: { 'by.tenant': { attribute: 'tenant' } } });
      await grant(db, { role: 'member', table: employee, rows: { id: { attribute: 'user' } } });
      const renamed = employeeWith(
        { tenant: undefined, firm: { type: 'text', renamedFrom: 'tenant' } },
        { rowsBy: ['firm', 'id'] },
      );
      await applyTable(db, renamed);
      await apply(db, defineWarehouse({ tables: [], applications: [app.name] }));
      await admin.unsafe(`analyze ${prefix}_psa.employee, ${prefix}_psa.claim`);

      const reader = { roles: ['member'], attributes: { tenant: 'T7', user: 'E8' } };
      await query('begin');
      await actAs(tx(), reader);
      for (const [table, count] of [
        [renamed, 4],
        [claim, 3],
      ]) {
        for (const from of [table.name, `${table.name}_dr`, `lookup(null::${table.name}, '{}')`])
          expect(await query(`select from ${from}`)).toHaveLength(count);
        expect(await readAs(tx(), reader, table)).toHaveLength(count);
        expect(await diff(tx(), table, { from: { on: '2020-01-01' }, reader })).toHaveLength(count);
      }
      const [{ read }] = await query(`
      select sum(seq_tup_read + idx_tup_fetch)::int as read from pg_stat_xact_user_tables
      where schemaname = '${prefix}_psa' and relname in ('employee', 'claim')`);
      expect(read).toBeLessThan(200);
      await query('commit');

      for (const table of [claim, renamed]) await dropTable(db, table.name);
      const left = await db.query(
        sql`select from pg_proc where pronamespace = ${db.schema('psa')}::regnamespace and proname ~ '^rows_.{33}$'`,
      );
      expect(left).toEqual([]);
    },
  );

  test.skipIf(citusUrl)('acts in one round trip, and reads a page in one', async () => {
    const { app, prefix } = await openTenants();
    const relay = await startCountingRelay(app.url);
    onTestFinished(relay.stop);
    for (const kind of ['node-postgres', 'postgres.js', 'Kysely', 'Drizzle on node-postgres']) {
      const application = await openApplication(kind, relay.url, { prefix });
      const trips = [];
      for (let turn = 0; turn < 2; turn++) {
        await application.transaction(async (client) => {
          trips[turn] = await relay.roundTrips(() => actAs(within(application.db, client), member('T1')));
        });
      }
      expect([kind, trips[1]]).toEqual([kind, 1]);
      const page = (tenant) => readAs(application.db, member(tenant), employee, { page: { size: 1 } });
      await page('T1');
      expect(await relay.roundTrips(() => page('T2'))).toBe(1);
    }
  });

  test('gets its rows under read committed, though a column is added while its query waits', async () => {
    const { db, admin, app, client, query, tx } = await openTenants();
    const claim = (columns) =>
      defineTable({
        name: 'claim',
        key: ['id'],
        columns: { id: 'text', by: { type: 'text', references: 'employee' }, ...columns },
        rowsBy: ['by.tenant'],
      });
    await historise(db, claim({}), [{ id: 'C1', by: 'E3' }]);
    await grant(db, { role: 'member', table: 'claim', rows: { 'by.tenant': ['T2'] } });
    const added = {};
    for (const [table, text, id] of [
      [employeeWith, everyone, 'E3'],
      [employeeWith, `select * from lookup(null::employee, '{}')`, 'E3'],
      [claim, `select id from lookup(null::claim, '{"id": "C1"}')`, 'C1'],
      [claim, 'declare waiting cursor for select id from claim; fetch all waiting', 'C1'],
    ]) {
      added[`added_${Object.keys(added).length}`] = 'text';
      await query('begin');
      await actAs(tx(), member('T2'));
      let answer: Promise<unknown>;
      await db.transaction(async (deploy) => {
        await applyTable(within(db, deploy), table(added));
        answer = client.query(text);
        const waits = () =>
          admin`select from pg_stat_activity where usename = ${app.name} and wait_event_type = 'Lock'`;
        await expect.poll(waits).toHaveLength(1);
      });
      expect(ids([await answer].flat().at(-1).rows)).toEqual([id]);
      await query('commit');
    }
  });
});

test.runIf(serverUrl && !citusUrl)("the manual's program for tenants prints what the page says", async () => {
  const page = readFileSync(join(root, 'docs/guides/tenants.md'), 'utf8');
  const [, code, output] = /^```js\n(.*?)^```\n\n```text\n(.*?)^```/ms.exec(page);
  const env = { ...process.env, DATABASE_URL: await ownDatabase() };
  expect(await runNode(['--import', 'tsx', '--input-type=module', '--eval', code], { env })).toBe(output);
});
