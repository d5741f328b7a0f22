import { writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { setTimeout } from 'node:timers/promises';
import { pathToFileURL } from 'node:url';
import { businessDay, defineCalendar, defineWarehouse, jobLog, runJobs, status } from '@red/automation';
import { csv } from '@red/connectors';
import { defineTable, inMemory, sql } from '@red/core';
import { historise, read } from '@red/historisation';
import { defineMart } from '@red/security-views';
import { expect, onTestFinished, test, vi } from 'vitest';
import { onEveryAdapter, onSqlAdapters, scratchFolder } from '../../../test/support/adapters.js';
import { deferred } from '../../../test/support/deferred.js';
import { afterWorkerDied } from '../src/jobs/job-state.js';
import { customer, customers, item, sale, statuses } from './support/shop.js';

const sales = [{ id: 'S1', buyer: 'C1', total: 5 }];

onEveryAdapter('runJobs', (open) => {
  test('runs parents before children, and unrelated jobs side by side', async () => {
    const order = [];
    const itemsStarted = deferred();
    const sources = {
      shop: { table: sale, source: () => sales },
      crm: { table: customer, source: () => itemsStarted.promise.then(() => customers) },
      stock: { table: item, source: () => (itemsStarted.resolve() as unknown) ?? [{ id: 'tea', units: 1 }] },
    };
    const onEvent = ({ type, job }) =>
      /started|ended/.test(type) && job !== 'stock' && order.push(`${type} ${job}`);
    const report = await runJobs(await open(), defineWarehouse({ tables: [sale, customer, item], sources }), {
      onEvent,
    });
    expect(order).toEqual(['started crm', 'ended crm', 'started shop', 'ended shop']);
    expect(report).toMatchObject({
      ok: true,
      jobs: [{ job: 'crm', loads: [{ counts: { added: 2 } }] }, {}, {}],
    });
  });

  test('a failure stops only its dependants, and its text stays out of the log', async () => {
    const db = await open();
    const warehouse = defineWarehouse({
      tables: [sale, customer, item],
      sources: {
        crm: { table: customer, source: () => Promise.reject(new TypeError('bad row Ann Smith')) },
        shop: { table: sale, source: () => sales },
        stock: { table: item, source: () => [{ id: 'tea', units: 1 }] },
      },
      jobs: { report: { after: ['shop'], run() {} } },
    });
    const report = await runJobs(db, warehouse);
    expect(statuses(report)).toEqual({ crm: 'failed', shop: 'blocked', stock: 'done', report: 'blocked' });
    expect(report.jobs[0]).toMatchObject({ attempts: 1, reason: expect.stringContaining('Ann Smith') });
    const [log, now] = [await jobLog(db, { job: 'crm' }), await status(db, warehouse)];
    expect(log).toMatchObject([{ status: 'failed', error: { code: 'APPLICATION_ERROR' } }]);
    expect(now.tables.map(({ state }) => state)).toEqual(['late', 'failed', 'up to date']);
    expect(now.jobs.map(({ state }) => state)).toEqual(['failed', 'blocked', 'idle', 'blocked', 'idle']);
    expect(JSON.stringify([log, now])).not.toContain('Ann Smith');
  });

  test('a transient failure is retried, as often as the job allows', async () => {
    const failing = (times) => {
      let calls = 0;
      return async function* () {
        if (++calls <= times) throw Object.assign(new Error('reset'), { code: 'ECONNRESET' });
        yield { id: 'tea', units: 1 };
      };
    };
    const settings = { table: item, retries: 2, retryDelay: 1 };
    const sources = {
      twice: { ...settings, source: failing(2) },
      thrice: { ...settings, source: failing(3) },
    };
    const { jobs } = await runJobs(await open(), defineWarehouse({ tables: [item], sources }));
    expect(jobs).toMatchObject([
      { status: 'done', attempts: 3, loads: [{ status: 'done' }] },
      { status: 'failed', attempts: 3, error: { code: 'SOURCE_FAILED' } },
    ]);
  });

  test('a file under the root enters once, and new content on the same day is a further delivery', async () => {
    const [db, folder] = [await open(), scratchFolder()];
    const root = pathToFileURL(join(folder, 'red.config.ts')).href;
    const warehouse = defineWarehouse({
      root,
      tables: [item],
      sources: { stock: { table: item, file: 'stock.csv' } },
    });
    const seen = [];
    for (const units of [1, 1, 2, 2, 1]) {
      writeFileSync(join(folder, 'stock.csv'), `id,units\ntea,${units}\n`);
      seen.push(`${statuses(await runJobs(db, warehouse)).stock} ${(await read(db, item))[0].units}`);
    }
    expect(seen).toEqual(['done 1', 'idle 1', 'done 2', 'idle 2', 'done 1']);
  });

  test('a job waits until its group is complete for the date', async () => {
    const db = await open();
    const dates = [];
    const warehouse = defineWarehouse({
      tables: [customer, item],
      groups: { day: [customer, item] },
      sources: { crm: { table: customer, source: () => customers } },
      jobs: { close: { waitFor: 'day', run: ({ businessDate }) => dates.push(businessDate) } },
    });
    const businessDate = '2026-03-02';
    await historise(db, item, [{ id: 'tea', units: 1 }], { businessDate: '2026-03-03' });
    expect(statuses(await runJobs(db, warehouse, { businessDate }))).toEqual({
      crm: 'done',
      close: 'waiting',
    });
    await historise(db, item, [{ id: 'tea', units: 1 }], { businessDate });
    expect((await runJobs(db, warehouse, { businessDate, jobs: ['close'] })).ok).toBe(true);
    expect(dates).toEqual([businessDate]);
  });

  test('housekeeping applies retention, and ends old entries of the job log', async () => {
    const db = await open();
    const retention = [{ table: item, historyDays: 30 }];
    const warehouse = defineWarehouse({
      tables: [item],
      retention,
      jobs: { own: { run() {} } },
      jobLogDays: 0,
    });
    await runJobs(db, warehouse);
    await historise(db, item, [{ id: 'tea', units: 1 }], { businessDate: '2020-01-01' });
    await historise(db, item, [{ id: 'tea', units: 2 }], { businessDate: '2020-02-01' });
    await runJobs(db, warehouse, { jobs: ['housekeeping'] });
    await expect(read(db, item, { on: '2020-01-15' })).rejects.toMatchObject({ code: 'BEHIND_HORIZON' });
    expect((await jobLog(db)).map(({ job }) => job)).toEqual(['housekeeping']);
    if (db.engine !== 'embedded') return;
    const [{ reltuples }] = await db.query(
      sql`select reltuples from pg_class where oid = ${`${db.schema('psa')}.item`}::regclass`,
    );
    // The first load left it at 1.
    expect(reltuples).toBe('2');
  });
});

onSqlAdapters('marts as jobs', (open) => {
  test('come after their inputs, also through a view, and only when stale', async () => {
    const db = await open();
    const marts = [
      defineMart({ name: 'total', materialised: true, sql: ({ apb }) => `select count(*) from ${apb}.ids` }),
      defineMart({ name: 'ids', sql: ({ psb }) => `select id from ${psb}.customer` }),
    ];
    const warehouse = defineWarehouse({
      tables: [customer],
      marts,
      sources: { crm: { table: customer, source: () => customers } },
    });
    expect(statuses(await runJobs(db, warehouse))).toEqual({ crm: 'done', total: 'done' });
    expect(await db.query(sql`table ${db.name('apb', 'total')}`)).toEqual([{ count: '2' }]);
    expect(statuses(await runJobs(db, warehouse, { jobs: ['total'] }))).toEqual({ total: 'idle' });
  });
});

test('a delta file that a source gives again on a later day of the calendar is skipped', async () => {
  const db = inMemory();
  const source = () => csv(Buffer.from('id,units\ntea,1\n'), { fileName: 'changes.csv' });
  const warehouse = defineWarehouse({
    tables: [item],
    sources: { stock: { table: item, mode: 'delta', source } },
    calendar: { rollover: '23:59' },
  });
  await runJobs(db, warehouse, { businessDate: '2020-01-01' });
  expect(statuses(await runJobs(db, warehouse))).toEqual({ stock: 'idle' });
});

test('a source is dated by the calendar', async () => {
  const calendar = defineCalendar({ timeZone: 'Etc/GMT+12', rollover: '23:59' });
  const sources = { crm: { table: customer, source: () => customers } };
  const before = businessDay(calendar, Date.now());
  const { jobs } = await runJobs(inMemory(), defineWarehouse({ tables: [customer], sources, calendar }));
  expect([before, businessDay(calendar, Date.now())]).toContain(jobs[0].loads[0].businessDate);
});

test('a cancellation ends the job under way, and starts no other', async () => {
  const controller = new AbortController();
  const run = ({ signal }) => {
    controller.abort();
    signal.throwIfAborted();
  };
  const warehouse = defineWarehouse({
    tables: [],
    jobs: { first: { run }, second: { after: ['first'], run } },
  });
  const report = await runJobs(inMemory(), warehouse, { signal: controller.signal });
  expect(report.jobs).toMatchObject([{ status: 'cancelled' }, { status: 'cancelled', attempts: 0 }]);
});

test('tables that refer to each other are a cycle, until one source is let off', () => {
  const referring = (name, references) =>
    defineTable({ name, key: ['id'], columns: { id: 'text', other: { type: 'text', references } } });
  const [hen, egg] = [referring('hen', 'egg'), referring('egg', 'hen')];
  const define = (afterParents) =>
    defineWarehouse({
      tables: [hen, egg],
      sources: { hens: { table: hen, file: 'a.csv' }, eggs: { table: egg, file: 'b.csv', afterParents } },
    });
  expect(() => define(true)).toThrow('hens → eggs → hens');
  expect(define(false).jobs).toHaveLength(3);
});

test.each([
  [{ sources: { a: { table: item, file: 'a.csv' } } }, 'the table "item", which is not in tables'],
  [{ sources: { a: { table: customer } } }, 'exactly one of file, folder and source'],
  [{ sources: { a: { table: customer, file: 'a.csv', mod: 'delta' } } }, 'Unrecognized key: "mod"'],
  [{ sources: { a: { table: customer, file: 'a.csv', domain: 'eu' } } }, 'declares none'],
  [{ jobs: { a: { run() {}, schedule: '0 0 31 2 *' } } }, 'a cron pattern that comes round'],
  [{ jobs: { a: { run() {}, schedule: '0s' } } }, 'expected an interval'],
  [{ jobs: { a: { run() {}, after: ['b'], waitFor: 'c' } } }, '"b", which is no job; job "a" waits for "c"'],
  [{ jobs: { housekeeping: { run() {} } } }, 'there are two jobs'],
  [{ schedules: { nobody: '1h' } }, '"nobody", which is no job'],
  [{ calendar: { timeZone: 'Mars' } }, 'calendar.timeZone'],
])('a wrong definition is refused: %#', (definition, message) => {
  expect(() => defineWarehouse({ tables: [customer], ...definition })).toThrow(message);
});

test('an unknown job is refused with the list of jobs', async () => {
  await expect(runJobs(inMemory(), defineWarehouse({ tables: [] }), { jobs: ['x'] })).rejects.toThrow(
    'The jobs are: housekeeping',
  );
});

test('a source that is fetched across midnight is loaded for the day that it was asked for', async () => {
  vi.useFakeTimers({ toFake: ['Date'], now: Date.parse('2026-03-01T23:59:59Z') });
  onTestFinished(() => void vi.useRealTimers());
  async function source({ businessDate }) {
    vi.setSystemTime(Date.parse('2026-03-02T00:00:01Z'));
    return [{ id: businessDate, units: 1 }];
  }
  const [db, sources] = [inMemory(), { items: { table: item, source } }];
  await runJobs(db, defineWarehouse({ tables: [item], sources }));
  expect(await read(db, item, { on: '2026-03-01' })).toEqual([{ id: '2026-03-01', units: 1 }]);
});

test('a job whose lease cannot be renewed is cancelled, since another worker will take it', async () => {
  const db = inMemory();
  async function run({ signal }) {
    const outage = vi.spyOn(db, 'transaction').mockRejectedValue(new Error('unreachable'));
    await setTimeout(60_000, undefined, { signal }).finally(() => outage.mockRestore());
  }
  const report = await runJobs(db, defineWarehouse({ tables: [], jobs: { mine: { run } } }), {
    takeoverAfter: 100,
  });
  expect(statuses(report)).toEqual({ mine: 'cancelled' });
});

test("a dead worker's job is due again, however often it failed before, until three have died", () => {
  const job = { name: 'nightly', kind: 'task', schedule: '1d' };
  const dies = (state) => afterWorkerDied({ ...state, lease: { dueSince: 5 }, dueAt: 900 }, job, 'died', 10);
  const first = dies({ failures: 2, deaths: 0 });
  expect([first, dies(first), dies(dies(first))].map(({ dueAt }) => dueAt)).toEqual([5, 5, 900]);
});
