import { defineTable, sql } from '@red/core';
import { applyTable, historise } from '@red/historisation';
import { applyMarts, checkSecurity, defineMart, grant, readAs } from '@red/security-views';
import { expect, test } from 'vitest';
import {
  customer,
  customerWith,
  ids,
  loadCustomers,
  north,
  south,
} from '../../packages/security-views/test/support/customers.js';
import { denied, openSite } from '../../packages/security-views/test/support/site.js';
import { onCitus, serverUrl } from '../support/adapters.js';
import { locally, onWorker, runOn, workerUrls } from '../support/citus-database.js';

const asRole = (url, { name }) => Object.assign(new URL(url), { username: name, password: 'test' }).href;

async function openNorth(options) {
  const site = await openSite(options);
  const reader = await site.role('north');
  await loadCustomers(site.db);
  await grant(site.db, { role: reader.name, table: customer, rows: { region: ['North'] } });
  return { ...site, reader, workers: await workerUrls(serverUrl) };
}

async function tablesOf(node, prefix) {
  const tables = `select oid::regclass as name from pg_class where relkind = 'r' and relnamespace::regnamespace::text like '${prefix}%'`;
  return (await onWorker(node, tables)).map(({ name }) => name);
}

onCitus('a reader', () => {
  test('gets more than a million rows from a view and from a mart', async () => {
    const { db, reader, admin, prefix } = await openNorth();
    // The copies' keys lie on both sides of the last one that the key map knows.
    await admin.unsafe(`
      select setval(format('${prefix}_adm.%s_seq', key_map), 700000) from ${prefix}_adm.key_domain where name = 'table:customer';
      insert into ${prefix}_psa.customer (bsk, tdate_from, bdate_from, bdate_to, opened_run, stated_run, bdomain, region)
      select generate_series(11, 1000010), tdate_from, bdate_from, bdate_to, opened_run, stated_run, bdomain, region
      from (select * from ${prefix}_psa.customer where id = 'C1' limit 1) one`);
    const all = defineMart({
      name: 'all_keys',
      sql: ({ psb }) => `select bsk from ${psb}.customer where region = 'North'`,
      columns: { bsk: { sensitive: false } },
    });
    await applyMarts(db, [all]);
    await grant(db, { role: reader.name, mart: all });
    for (const view of ['customer', 'all_keys'])
      expect(
        await reader.query(`select count(*)::int, count(distinct bsk)::int as keys from ${view}`),
      ).toEqual([{ count: 1_000_001, keys: 1_000_001 }]);
  });

  test('is denied every table and shard, and their statistics, on every node', async () => {
    const { reader, admin, prefix, workers } = await openNorth();
    await admin.unsafe(`analyze ${prefix}_psa.customer`);
    const statistics = `select attname from pg_stats where schemaname like '${prefix}%'`;
    for (const node of [serverUrl, ...workers]) {
      const tables = await tablesOf(node, prefix);
      expect(tables.some((name) => /customer_\d+$/.test(name))).toBe(node !== serverUrl);
      for (const name of tables)
        await expect(onWorker(asRole(node, reader), `table ${name}`)).rejects.toMatchObject(denied);
      expect(await onWorker(asRole(node, reader), statistics)).toEqual([]);
      for (const call of [
        "secured_rows('', '', 'postgres', null) seen (id text)",
        "rows_from_own_session('select 1', '', null, null)",
      ])
        await expect(
          runOn(asRole(node, reader), `select * from ${prefix}_psa.${call}`),
        ).rejects.toMatchObject(denied);
    }
    expect((await Promise.all(workers.map((worker) => onWorker(worker, statistics)))).flat()).not.toEqual([]);
    expect(ids(await reader.query('select id from customer'))).toEqual(['C1']);
  });

  test("gets no view on a worker, also where Citus has copied it there for somebody's own", async () => {
    const { reader, admin, prefix, workers } = await openNorth();
    const onFirst = () => runOn(asRole(workers[0], reader), `table ${prefix}_psv.customer`);
    await expect(onFirst()).rejects.toThrow('psv.customer" does not exist');
    await admin.unsafe(`create view ${prefix}_psv.mine as table ${prefix}_psv.customer`);
    await expect(onFirst()).rejects.toMatchObject(denied);
    await runOn(workers[0], locally, `grant select on ${prefix}_psv.customer to ${reader.name}`);
    await expect(onFirst()).rejects.toThrow('adm.secured_query" does not exist');
  });

  test("never has one of the owner's connections to a worker in their transaction", async () => {
    const { db, reader, owner, prefix, workers } = await openNorth();
    const mart = defineMart({ name: 'm', sql: `select region from ${prefix}_psb.customer` });
    await applyMarts(db, [mart]);
    await grant(db, { role: reader.name, mart });
    const inTransaction = `select 1 from pg_stat_activity where usename = '${owner.name}' and state = 'idle in transaction'`;
    const held = async () =>
      (await Promise.all(workers.map((worker) => runOn(worker, inTransaction)))).flat();

    await reader.query('begin');
    await reader.query('set local citus.log_remote_commands = on');
    expect(
      [await reader.query('table customer'), await reader.query('table m')].map((rows) => rows.length),
    ).toEqual([1, 3]);
    expect(await held()).toEqual([]);
    expect(reader.notices).toEqual([]);
    await reader.query('commit');

    await owner.query(`begin; table ${prefix}_psb.customer`);
    expect(await held()).not.toEqual([]);
    await owner.query('commit');
  });

  test('with an old snapshot does not get a column that has since become sensitive', async () => {
    const { db, reader } = await openNorth();
    await reader.query('begin isolation level repeatable read; select 1');
    await applyTable(db, customerWith({ code: { type: 'text', sensitive: true } }));
    await expect(reader.query('select code from customer')).rejects.toMatchObject({ code: '40001' });
    await reader.query('rollback');
    expect(await reader.query('select code from customer')).toEqual([{ code: null }]);
  });

  test('finds a key by the index of each shard, also a personal key that is revealed', async () => {
    const { db, role, admin, prefix } = await openSite();
    const [reader, table] = [await role('north'), customerWith({ id: { type: 'text', personal: true } })];
    await loadCustomers(
      db,
      table,
      Array.from({ length: 8000 }, (_, index) => ({ ...north, id: `C${index}` })),
    );
    await grant(db, { role: reader.name, table, rows: { region: ['North'] }, reveal: ['id'] });
    await admin.unsafe(`analyze ${prefix}_psa.customer`);
    expect(await reader.query(`select code from lookup(null::customer_ta, '{"id": "C7"}')`)).toEqual([
      { code: '12' },
    ]);
    const used = `select 1 from pg_stat_user_indexes where schemaname = '${prefix}_psa' and indexrelname like 'lookup%' and idx_scan > 0`;
    for (const worker of await workerUrls(serverUrl))
      await expect.poll(() => onWorker(worker, used), { timeout: 30_000 }).toHaveLength(2);
  });

  test.each([
    [true, false],
    [false, true],
    [true, true],
  ])(
    'follows a reference where the child is distributed: %s, and the parent: %s',
    async (ofChild, ofParent) => {
      const { db, role } = await openSite();
      const reader = await role('north');
      const domains = { a: {}, b: {}, c: {} };
      const parent = customerWith({}, { domains, distributed: false });
      const child = defineTable({
        name: 'sale',
        key: ['id'],
        columns: { id: 'text', buyer: { type: 'text', references: 'customer' } },
        rowsBy: ['buyer.region'],
        domains,
        distributed: ofChild,
      });
      await historise(db, parent, [north, south], { domain: 'a' });
      await historise(
        db,
        parent,
        [
          { ...north, region: 'South' },
          { ...south, region: 'North' },
        ],
        { domain: 'b' },
      );
      for (const domain of ['b', 'c'])
        await historise(
          db,
          child,
          ['C1', 'C2', 'C9'].map((buyer) => ({ id: domain + buyer, buyer })),
          { domain },
        );
      await grant(db, { role: reader.name, table: child, rows: { 'buyer.region': ['North'] } });
      await applyTable(db, { ...parent, distributed: ofParent });
      expect(ids(await reader.query('select id from sale order by 1'))).toEqual(['bC2', 'cC1']);
      expect(ids(await readAs(db, reader.name, child))).toEqual(['bC2', 'cC1']);
      expect(ids(await db.query(sql`select buyer as id from ${db.name('psa', 'sale_cvr')}`))).toEqual([
        'C9',
        'C9',
      ]);
    },
  );
});

onCitus("a worker's own privileges", () => {
  test('give nothing by default, and the self-check finds those that are given', async () => {
    const {
      db,
      prefix,
      workers,
      prepared: web,
    } = await openNorth({
      async prepare({ role, owner }) {
        const web = await role('web');
        const defaults = ['schemas', 'tables'].map(
          (kind) => `alter default privileges for role ${owner.name} grant all on ${kind} to ${web.name}`,
        );
        for (const worker of await workerUrls(serverUrl)) await runOn(worker, locally, ...defaults);
        return web;
      },
    });
    const shard = (await tablesOf(workers[0], prefix)).find((name) => /psa\.customer_\d+$/.test(name));
    await expect(onWorker(asRole(workers[0], web), `table ${shard}`)).rejects.toMatchObject(denied);
    expect((await checkSecurity(db)).findings).toEqual([]);

    await onWorker(workers[0], locally, `grant select on ${shard} to ${web.name}`);
    expect((await checkSecurity(db)).findings).toMatchObject([
      { code: 'TECHNICAL_ACCESS', role: web.name, message: expect.stringContaining('on the worker') },
    ]);
  });
});
