import { postgres } from '@red/connectors';
import { connect, defineTable, sql } from '@red/core';
import { raw, withLiterals } from '@red/core/internal';
import { erase, rewriteTables } from '@red/gdpr';
import { applyTable, correct, dropTable, historise, read, reverse, verify } from '@red/historisation';
import { applyMarts, checkSecurity, defineMart, grant, readAs, refreshMarts } from '@red/security-views';
import { expect, onTestFinished, test } from 'vitest';
import {
  analyse,
  customer,
  customers,
  day,
  expectForgotten,
  loadDay,
  order,
  orders,
  placesWithMarker,
  subject,
} from '../../packages/gdpr/test/shop.js';
import {
  item,
  itemWith,
  load,
  manyRows,
  timelineOf,
} from '../../packages/historisation/test/support/deliveries.js';
import { citusUrl, onCitus, uniquePrefix } from '../support/adapters.js';
import { createCitusDatabase, locally, runOn } from '../support/citus-database.js';
import { openCluster } from './cluster.js';

const undistributed = (table) => ({ ...table, distributed: false });

/** A handle that notes every statement of its transactions. */
function recording(db, statements) {
  const noting =
    (run) =>
    (statement, ...rest) => {
      statements.push(...withLiterals(statement).split(';'));
      return run(statement, ...rest);
    };
  const recorded = (tx) => ({
    ...tx,
    query: noting(tx.query),
    script: noting(tx.script),
    copyOutInParts: noting(tx.copyOutInParts),
  });
  return { ...db, transaction: (work, options) => db.transaction((tx) => work(recorded(tx)), options) };
}

onCitus('the shards', (open) => {
  test('of history, stored statements, staging and links lie together, on every worker', async () => {
    const db = await open();
    await loadDay(db, 1);
    const shards = await db.query(sql`
      select count(distinct logicalrelid) as tables, count(distinct colocationid) as groups,
             count(distinct groupid) > 1 as spread
      from pg_dist_partition join pg_dist_shard using (logicalrelid) join pg_dist_placement using (shardid)
      where logicalrelid::text ~ ${`^(${db.schema('psa')}|${db.schema('tsa')})[.]"?order`}`);
    expect(shards).toEqual([{ tables: '4', groups: '1', spread: 't' }]);
  });

  test('do the work of loads, corrections, reversals and reads', async () => {
    const [plain, statements] = [await open(), []];
    await load(plain, 1, manyRows(200));
    const db = recording(plain, statements);
    const run = await load(db, 3, manyRows(190, 'b'));
    await load(db, 2, manyRows(50, 'c'), { mode: 'delta' });
    await correct(db, item, {
      row: { id: 'k1', value: 'x' },
      from: '2020-03-01',
      to: '2020-03-02',
      reason: 'r',
    });
    await reverse(db, run.id);
    await read(db, item, { where: { value: 'c' }, limit: 5 });

    const history = new RegExp(`${db.schema('psa')}"[.]"item(_st)?"`);
    // The others look at the catalogue or take a lock.
    const touchesRows = (statement) =>
      history.test(statement) && !/pg_index|pg_attribute|where false/.test(statement);
    const onHistory = statements.filter(touchesRows);
    expect(new Set(onHistory.map((statement) => statement.trim().split(/\s/)[0]))).toEqual(
      new Set(['select', 'update', 'insert']),
    );
    const planOf = async (statement) =>
      (await plain.query(raw(`explain ${statement}`))).map((row) => row['QUERY PLAN']).join('\n');
    for (const statement of onHistory) {
      const plan = await planOf(statement);
      // A subplan or a map task would move rows between nodes.
      expect(plan).not.toMatch(/Distributed Subplan|MapMergeJob|pull to coordinator|repartition/);
      expect(plan).toMatch(/Task Count: \d+.*Node: host=.* on item(_st)?_\d+.*(Filter|Cond): /s);
    }

    statements.length = 0;
    await read(db, item, { where: { id: 'k7' } });
    expect(await planOf(statements.find(touchesRows))).toContain('Task Count: 1\n');
  });

  test('close the right versions whatever time zone and date style the workers have', async () => {
    const { url, workers } = await openCluster();
    const name = new URL(url).pathname.slice(1);
    const settings = [`timezone = 'Asia/Kathmandu'`, `datestyle = 'SQL, DMY'`].map(
      (s) => `alter database ${name} set ${s}`,
    );
    for (const worker of workers) await runOn(worker, locally, ...settings);
    const db = await connect(url);
    onTestFinished(() => db.close());
    const table = itemWith({}, { businessTime: 'timestamp' });
    for (const [value, number] of Object.entries({ a: 1, c: 4, b: 2 }))
      await historise(db, table, [{ id: 'A', value }], { businessDate: `2020-03-0${number}T00:00:00Z` });
    expect(await timelineOf(db, 'A', { table })).toBe('a[1,2) b[2,4) c[4,)');
    expect((await verify(db)).problems).toEqual([]);
  });

  test('take a table with the longest name', async () => {
    const db = await open();
    const columns = {
      id: 'text',
      value: 'text',
      parent: { type: 'text', references: 'other', optional: true },
    };
    const table = defineTable({ name: 'n'.repeat(59), key: ['id'], columns });
    await load(db, 1, manyRows(100), { table });
    await grant(db, { role: 'all', table });
    expect(await readAs(db, 'all', table)).toHaveLength(100);
    await dropTable(db, table.name);
  });

  test('can be the source of another table, distributed or not', async () => {
    const db = await open();
    await load(db, 1, manyRows(100));
    const source = postgres(db, { query: sql`select id, value from ${db.name('psb', 'item')}` });
    for (const distributed of [true, false]) {
      const table = itemWith({}, { name: distributed ? 'spread' : 'single', distributed });
      await historise(db, table, source, day(1));
      expect((await historise(db, table, source, day(2))).counts).toMatchObject({
        read: 100,
        unchanged: 100,
      });
    }
  });

  test('are written anew by rewriteTables', async () => {
    const db = await open();
    await loadDay(db, 1);
    const files = () =>
      db.query(sql`select result from run_command_on_shards(${withLiterals(db.name('psa', 'customer'))},
                                                            'select pg_relation_filenode(''%s'')') order by shardid`);
    const receipt = await erase(db, customer, subject);
    const before = await files();
    await rewriteTables(db, receipt);
    const renewed = (await files()).map(({ result }, index) => Number(result) > Number(before[index].result));
    expect(new Set(renewed)).toEqual(new Set([true]));
  });
});

onCitus('a table that is distributed later', () => {
  test('keeps every row, view, grant and mart, and leaves nothing on the coordinator', async () => {
    const { db, url } = await openCluster();
    const [single, child] = [customer, order].map(undistributed);
    for (const n of [1, 2]) {
      await historise(db, single, [...customers(n), { ...customers(n)[1], id: null }], {
        ...day(n),
        mode: 'delta',
      });
      await historise(db, child, orders(n), day(n));
    }
    const [{ role }] = await db.query(sql`select current_user as role`);
    await grant(db, { role, table: single, reveal: ['email'] });
    await applyMarts(db, [
      defineMart({ name: 'notes', sql: 'select count(note) as notes from psb.customer', subject: false }),
    ]);
    await runOn(
      url,
      'create view public.mine as select id from psb.customer',
      'grant select on psb.customer to pg_monitor',
    );
    await analyse(db);
    const relations =
      `psa.customer psa.customer_st tsa.customer psa.order_ht psa.order_hv psa.order_cvr psa.customer_dv
                       psa.customer_del psv.customer_dr apb.notes public.mine`.split(/\s+/);
    const rowsOf = async (name) =>
      (await db.query(raw(`table ${name}`))).map((row) => JSON.stringify(row)).sort();
    const everything = async () => [
      ...(await Promise.all(relations.map(rowsOf))),
      await runOn(
        url,
        `select oid::regclass, relacl::text, reloptions from pg_class
                        where relkind = 'v' and relnamespace::regnamespace::text ~ '^(ps|ap)' order by 1`,
      ),
      (await checkSecurity(db)).findings,
    ];
    const before = await everything();

    for (const table of [customer, order]) {
      await applyTable(db, table);
      expect(await everything()).toEqual(before);
    }
    expect(await runOn(url, `select pg_relation_size('psa.customer')::int as size`)).toEqual([{ size: 0 }]);
    await loadDay(db, 3);
    await analyse(db);
    expect(await placesWithMarker(db)).toContain('statistics of psa.customer.note');
    await erase(db, customer, subject);
    await expectForgotten(db);
  });

  test('is refused while a mart over it is inline, or a view reads its history', async () => {
    const { db, url } = await openCluster();
    await load(db, 1, { A: 'a' }, { table: undistributed(item) });
    const mart = { name: 'quick', sql: 'select id from psb.item' };
    await applyMarts(db, [defineMart({ ...mart, inline: true })]);
    await expect(applyTable(db, item)).rejects.toMatchObject({
      code: 'CHANGE_BLOCKED',
      message: expect.stringContaining('inline'),
    });
    await applyMarts(db, [defineMart(mart)]);
    await runOn(url, 'create view public.mine as select id from psa.item');
    await expect(applyTable(db, item)).rejects.toMatchObject({
      code: 'CHANGE_BLOCKED',
      message: expect.stringContaining('public.mine'),
    });
    await runOn(url, 'drop view public.mine');
    await applyTable(db, item);
    expect(await timelineOf(db, 'A')).toBe('a[1,)');
  });
});

onCitus('a mart', (open) => {
  test('may join distributed tables on any column, also when an erasure computes it again', async () => {
    const db = await open();
    await loadDay(db, 1);
    const joined = ({ psb }) =>
      `select c.note, o.total from ${psb}.order o join ${psb}.customer c on c.id = o.customer_id`;
    const marts = [true, false].map((materialised) =>
      defineMart({ name: `m_${materialised}`, sql: joined, materialised, subject: false, key: ['total'] }),
    );
    await applyMarts(db, marts);
    await refreshMarts(db);
    for (const mart of marts) await grant(db, { role: 'r', mart, reveal: ['total'] });
    const totals = async (mart) => (await readAs(db, 'r', mart)).map(({ total }) => total);
    for (const mart of marts) expect(await totals(mart)).toEqual([10, 20]);
    await erase(db, customer, subject);
    for (const mart of marts) expect(await totals(mart)).toEqual([20]);
  });

  test('whose SQL Citus cannot run is refused when it is applied', async () => {
    const db = await open();
    await loadDay(db, 1);
    const mart = defineMart({
      name: 'm',
      sql: ({ psb }) => `select sum(total) as total from ${psb}.order group by rollup (id)`,
    });
    await expect(applyMarts(db, [mart])).rejects.toMatchObject({
      code: 'INVALID_DEFINITION',
      message: expect.stringContaining('Citus cannot run it'),
    });
  });
});

onCitus('a table with one shard', () => {
  test('gives its changes in SQL', async () => {
    const { url, drop } = await createCitusDatabase(citusUrl, uniquePrefix(), 1);
    onTestFinished(drop);
    const db = await connect(url);
    onTestFinished(() => db.close());
    const table = defineTable({
      name: 'one',
      key: ['id'],
      columns: { id: 'text', status: 'text' },
      distributed: true,
    });
    await historise(db, table, [{ id: 'A', status: 'open' }], { businessDate: '2026-03-01' });
    await historise(db, table, [{ id: 'A', status: 'done' }], { businessDate: '2026-03-02' });
    expect(
      await runOn(url, `select old_value, new_value, run from psb.one_changes('2026-03-01', '2026-03-02')`),
    ).toEqual([{ old_value: 'open', new_value: 'done', run: 2 }]);
  });
});
