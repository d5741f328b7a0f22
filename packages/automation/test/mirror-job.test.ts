import { apply, defineWarehouse, plan, runJobs, status } from '@red/automation';
import { connect, defineTable, sql } from '@red/core';
import { read } from '@red/historisation';
import { mirror } from '@red/mirror';
import { defineMart, grant, readAs } from '@red/security-views';
import { describe, expect, onTestFinished, test } from 'vitest';
import { onEveryAdapter, openMemory } from '../../../test/support/adapters.js';
import { canMirror, rowsOf, tableOf, useSourceServer } from '../../mirror/test/support/source.js';
import { working } from './support/shop.js';

const openSource = useSourceServer();

const tables = "create table orders (id int primary key, state text); insert into orders values (1, 'new')";
const orders = defineTable({
  name: 'orders',
  key: ['id'],
  businessTime: 'timestamp',
  columns: { id: 'integer', state: 'text' },
});
const statusesOf = ({ jobs }) =>
  jobs.filter(({ job }) => job !== 'housekeeping').map(({ job, status }) => `${job} ${status}`);

describe.runIf(canMirror)('a mirror as a job', () => {
  onEveryAdapter('of a worker', (open) => {
    test('runs all the time, holds up no other job, and starts those that come after it', async () => {
      const [db, source] = [await open(), await openSource(tables)];
      const seen = [];
      const warehouse = defineWarehouse({
        tables: [],
        mirrors: { shop: { url: () => source.url } },
        jobs: {
          look: { after: ['shop'], run: async ({ db }) => seen.push((await rowsOf(db, 'orders'))[0].state) },
        },
      });
      const worker = await working(db, warehouse, { concurrency: 1 });
      await expect.poll(() => seen).toEqual(['new']);
      await source.run("update orders set state = 'paid'");
      await expect.poll(() => seen).toEqual(['new', 'paid']);
      expect(await status(db, warehouse)).toMatchObject({
        ok: true,
        mirrors: [{ mirror: 'shop', isRunning: true }],
      });
      expect(statusesOf(await runJobs(db, warehouse, { jobs: ['shop'] }))).toEqual(['shop idle']);
      await worker.stop();
      expect((await status(db, warehouse)).mirrors).toMatchObject([
        { state: 'up to date', isRunning: false },
      ]);
      expect((await plan(db, warehouse)).notes).toEqual([]);
    });
  });

  test('runs as a loader with kept definitions, before the marts that read its tables', async () => {
    const source = await openSource(tables);
    const loader = `${source.name}_loader`;
    await source.run(`create role ${loader} login`);
    const counted = defineMart({
      name: 'counted',
      materialised: true,
      sql: 'select state, count(*)::int as n from psb.orders group by 1',
    });
    const warehouse = defineWarehouse({
      tables: [orders],
      marts: [counted],
      mirrors: { shop: { url: source.url } },
      loaders: [loader],
      automaticChanges: false,
    });
    const owner = await connect(source.url);
    onTestFinished(() => owner.close());
    await apply(owner, warehouse);
    const db = await connect(source.url.replace('postgres@', `${loader}@`), { automaticChanges: false });
    onTestFinished(() => db.close());
    expect(statusesOf(await runJobs(db, warehouse))).toEqual(['shop done', 'counted done']);
    expect(statusesOf(await runJobs(db, warehouse))).toEqual(['shop idle', 'counted idle']);
    await source.run("update orders set state = 'paid'");
    expect(statusesOf(await runJobs(db, warehouse))).toEqual(['shop done', 'counted done']);
    expect(await owner.query(sql`select state from apb.counted`)).toEqual([{ state: 'paid' }]);

    await source.run("create table more (id int primary key); update orders set state = 'sent'");
    const report = await runJobs(db, warehouse);
    expect(report.jobs[0]).toMatchObject({ status: 'failed', error: { code: 'APPLY_NEEDED' } });
    expect([await read(db, orders), (await status(db, warehouse)).ok]).toEqual([
      [{ id: 1, state: 'sent' }],
      false,
    ]);
  });

  test('takes no protection away, which a call of its own does', async () => {
    const [db, source] = [await openMemory(), await openSource(tables)];
    const warehouseWith = (settings) =>
      defineWarehouse({ tables: [], mirrors: { shop: { url: source.url, ...settings } } });
    await runJobs(db, warehouseWith({}));
    await grant(db, { role: 'analyst', table: 'orders' });
    const seen = async () => readAs(db, { roles: ['analyst'] }, await tableOf(db, 'orders'));
    await runJobs(db, warehouseWith({ visible: ['orders.state'] }));
    expect(await seen()).toEqual([{ id: 1, state: null }]);
    await mirror(db, source.url, { visible: ['orders.state'], once: true });
    expect(await seen()).toEqual([{ id: 1, state: 'new' }]);
  });
});
