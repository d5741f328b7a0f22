import { once } from 'node:events';
import { writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { apply, defineWarehouse, jobLog, onRunCommitted, runJobs, status } from '@red/automation';
import { inMemory, sql } from '@red/core';
import { historise, read, reverse } from '@red/historisation';
import { defineMart } from '@red/security-views';
import { expect, test } from 'vitest';
import { onEveryAdapter, onSqlAdapters, scratchFolder } from '../../../test/support/adapters.js';
import { deferred } from '../../../test/support/deferred.js';
import { mayStart } from '../src/jobs/job-state.js';
import { customer, customers, dropFile, eventually, item, landing, sale, working } from './support/shop.js';

const tea = [{ id: 'tea', units: 1 }];

onEveryAdapter('a worker', (open) => {
  test('loads the files that waited for it and those that come, and then runs what follows', async () => {
    const seen = [];
    const jobs = {
      count: { after: ['items'], run: async ({ db }) => seen.push((await read(db, item)).length) },
    };
    const [db, { warehouse, folder, drop }] = [await open(), landing({ mode: 'delta', quiet: 20 }, { jobs })];
    drop('2026-03-01.csv', 'tea,1');
    const worker = await working(db, warehouse);
    await eventually(() => expect(seen).toEqual([1]));
    dropFile(folder, '2026-03-02.csv', 'id,units\njam,1\n');
    await eventually(() => expect(seen).toEqual([1, 2]));
    await worker.stop();
    expect(
      (await jobLog(db))
        .map(({ job, status }) => `${job} ${status}`)
        .filter((line) => !line.startsWith('house')),
    ).toEqual(['count done', 'items done', 'count done', 'items done']);
  });

  test('tells of each run that commits, and of none that fails', async () => {
    const db = await open();
    await historise(db, item, tea);
    const told = [];
    const subscription = await onRunCommitted(db, ({ kind, table }) => told.push(`${kind} ${table}`));
    const { id } = await historise(db, customer, customers);
    await expect(historise(db, item, [])).rejects.toMatchObject({ code: 'DELIVERY_HELD' });
    await historise(db, item, tea, { dryRun: true });
    await reverse(db, id);
    await subscription.stop();
    expect(told).toEqual(['load customer', 'reversal customer']);
  });
});

onSqlAdapters('a worker', (open) => {
  test('is told of a batch that SQL closes', async () => {
    const db = await open();
    await apply(db, defineWarehouse({ tables: [] }));
    const told = [];
    const subscription = await onRunCommitted(db, ({ group }) => told.push(String(group)));
    const [{ batch }] = await db.query(sql`select ${db.name('adm', 'create_batch')}() as batch`);
    await db.query(sql`select ${db.name('adm', 'close_batch')}(${batch})`);
    await subscription.stop();
    expect(told).toEqual([batch]);
  });

  test('refreshes a mart after a load that no job made', async () => {
    const db = await open();
    const marts = [
      defineMart({
        name: 'units',
        materialised: true,
        sql: ({ psb }) => `select sum(units) from ${psb}.item`,
      }),
    ];
    const worker = await working(db, defineWarehouse({ tables: [item], marts }));
    await historise(db, item, tea);
    await eventually(async () =>
      expect(await db.query(sql`table ${db.name('apb', 'units')}`)).toEqual([{ sum: '1' }]),
    );
    await worker.stop();
  });
});

test('on one schedule parents come first, and a child stays due while its parent fails', async () => {
  const order = [];
  let calls = 0;
  const source = (name, rows) => () => {
    if (name === 'crm' && ++calls <= 2) throw new Error('down');
    order.push(name);
    return rows;
  };
  const sources = {
    shop: { table: sale, schedule: '20ms', source: source('shop', [{ id: 'S1', buyer: 'C1', total: 1 }]) },
    crm: { table: customer, schedule: '20ms', source: source('crm', customers) },
  };
  await working(inMemory(), defineWarehouse({ tables: [sale, customer], sources }));
  await eventually(() => expect(order.filter((name) => name === 'shop').length).toBeGreaterThan(2));
  expect(order[0]).toBe('crm');
});

test("a child's file waits for a parent's that came with it and is complete later", async () => {
  const [parents, children] = [scratchFolder(), scratchFolder()];
  writeFileSync(join(parents, 'a.csv'), 'id,region\nC1,North\n');
  writeFileSync(join(children, 'a.csv'), 'id,buyer,total\nS1,C1,1\n');
  const sources = {
    shop: { table: sale, folder: children, quiet: 0 },
    crm: { table: customer, folder: parents, quiet: 200 },
  };
  const { outcomes } = await working(inMemory(), defineWarehouse({ tables: [sale, customer], sources }));
  const done = () => outcomes.filter(({ runs }) => runs.length > 0).map(({ job }) => job);
  await eventually(() => expect(done()).toHaveLength(2));
  expect(done()).toEqual(['crm', 'shop']);
});

test('a parent that is always due does not starve its child', () => {
  const node = { job: { name: 'child' }, ancestors: new Set(['parent']) };
  const given = (parent) =>
    mayStart(
      node,
      new Map([
        ['child', { dueAt: 10 }],
        ['parent', parent],
      ]),
      50,
    );
  expect([{ dueAt: 10 }, { lease: { dueSince: 5 }, dueAt: 60 }, { lastStatus: 'failed' }].map(given)).toEqual(
    [false, false, false],
  );
  expect([{ dueAt: 11 }, { lease: { dueSince: 20 }, dueAt: 30 }, {}].map(given)).toEqual([true, true, true]);
});

test('a job that waits for a group runs once for each date that becomes complete', async () => {
  const db = inMemory();
  const dates = [];
  const jobs = { close: { waitFor: 'day', run: ({ businessDate }) => dates.push(businessDate) } };
  await working(db, defineWarehouse({ tables: [customer, item], groups: { day: [customer, item] }, jobs }));
  const load = (table, rows, day) => historise(db, table, rows, { businessDate: `2026-03-0${day}` });
  for (const day of [1, 2, 3, 4]) await load(customer, customers, day);
  await load(item, tea, 1);
  await eventually(() => expect(dates).toHaveLength(1));
  for (const day of [2, 4]) await load(item, tea, day);
  await eventually(() => expect(dates).toEqual(['2026-03-01', '2026-03-02', '2026-03-04']));
  await load(item, tea, 3);
  await eventually(() => expect(dates.slice(3)).toEqual(['2026-03-03']));
});

onEveryAdapter('a job that waits for a group', (open) => {
  test('begins with the latest date, and runs for an earlier one that completes while no worker runs', async () => {
    const db = await open();
    const dates = [];
    const jobs = { close: { waitFor: 'day', run: ({ businessDate }) => dates.push(businessDate) } };
    const warehouse = defineWarehouse({ tables: [item], groups: { day: [item] }, jobs });
    const load = (day) => historise(db, item, tea, { businessDate: `2026-03-0${day}` });
    for (const day of [1, 4]) await load(day);
    const worker = await working(db, warehouse);
    await eventually(() => expect(dates).toEqual(['2026-03-04']));
    await worker.stop();
    for (const day of [5, 2]) await load(day);
    await working(db, warehouse);
    await eventually(() => expect(dates).toEqual(['2026-03-04', '2026-03-02', '2026-03-05']));
  });
});

test('stop lets the job under way finish, and runJobs waits for it rather than run it alongside', async () => {
  const [db, started, release] = [inMemory(), deferred(), deferred()];
  const events = [];
  async function run() {
    events.push('start');
    started.resolve();
    await release.promise;
    events.push('end');
  }
  const warehouse = defineWarehouse({ tables: [], jobs: { slow: { schedule: '1d', run } } });
  const worker = await working(db, warehouse);
  await started.promise;
  const [stopped, byHand] = [worker.stop(), runJobs(db, warehouse)];
  await eventually(async () => expect((await status(db, warehouse)).jobs[0].state).toBe('running'));
  release.resolve();
  await Promise.all([stopped, byHand]);
  expect(events).toEqual(['start', 'end', 'start', 'end']);
  expect(worker.outcomes).toMatchObject([{ status: 'done' }]);
});

test('a job that outlasts the timeout of stop is cancelled, and stays due', async () => {
  const [db, started] = [inMemory(), deferred()];
  async function run({ signal }) {
    started.resolve();
    await once(signal, 'abort');
    signal.throwIfAborted();
  }
  const warehouse = defineWarehouse({ tables: [], jobs: { endless: { schedule: '1d', run } } });
  const worker = await working(db, warehouse);
  await started.promise;
  await worker.stop({ timeout: 0 });
  expect(worker.outcomes).toMatchObject([{ status: 'cancelled' }]);
  expect((await status(db, warehouse)).jobs[0].state).toBe('due');
});

test('a worker ends when a newer definition is applied', async () => {
  const db = inMemory();
  const worker = await working(db, defineWarehouse({ tables: [item] }));
  await apply(db, defineWarehouse({ tables: [item, customer] }));
  await expect(worker.stopped).rejects.toMatchObject({ code: 'DEFINITION_OUTDATED' });
});
