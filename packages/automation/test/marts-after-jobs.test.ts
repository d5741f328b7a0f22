import { setTimeout } from 'node:timers/promises';
import { defineWarehouse, jobLog, runJobs, status } from '@red/automation';
import { sql } from '@red/core';
import { historise, put, read } from '@red/historisation';
import { defineMart } from '@red/security-views';
import { expect, test } from 'vitest';
import { onSqlAdapters } from '../../../test/support/adapters.js';
import { deferred } from '../../../test/support/deferred.js';
import { afterCheckOvertaken } from '../src/jobs/job-state.js';
import { dropFile, eventually, item, landing, statuses, working } from './support/shop.js';

const martWith = (materialised) =>
  defineMart({ name: 'units', materialised, sql: ({ psb }) => `select sum(units) from ${psb}.item` });

onSqlAdapters('a mart that comes after a check', (open) => {
  test('gets no data that fails it, from runJobs, a worker or a load by hand', async () => {
    const db = await open();
    const published = async () => (await db.query(sql`table ${db.name('apb', 'units')}`))[0].sum;
    async function run() {
      if ((await read(db, item)).some(({ units }) => units < 0)) throw new Error('Units are negative.');
    }
    const more = {
      marts: [martWith(true)],
      jobs: { check: { after: ['items'], run } },
      after: { units: ['check'] },
    };
    const { warehouse, folder, drop } = landing({}, more);
    drop('2026-03-01.csv', 'tea,1');
    await runJobs(db, warehouse);
    drop('2026-03-02.csv', 'tea,-2');
    expect(statuses(await runJobs(db, warehouse))).toEqual({
      items: 'done',
      check: 'failed',
      units: 'blocked',
    });
    expect(await status(db, warehouse)).toMatchObject({
      ok: false,
      marts: [
        { mart: 'units', state: 'stale', reason: expect.stringContaining('after "check", which failed') },
      ],
    });
    expect(await status(db)).toMatchObject({ ok: false, marts: [{ state: 'stale' }] });

    await working(db, warehouse);
    const states = async () =>
      Object.fromEntries((await status(db, warehouse)).jobs.map(({ job, state }) => [job, state]));
    const byHand = (day, units) =>
      historise(db, item, [{ id: 'tea', units }], { businessDate: `2026-03-0${day}` });
    const byFile = (day, units) => dropFile(folder, `2026-03-0${day}.csv`, `id,units\ntea,${units}\n`);
    for (const [day, deliver] of [
      [3, byHand],
      [5, byFile],
    ]) {
      await deliver(day, day);
      await eventually(async () => expect(await published()).toBe(String(day)));
      await eventually(async () => expect(await states()).toMatchObject({ check: 'idle', units: 'idle' }));
      await deliver(day + 1, -1);
      await eventually(async () =>
        expect(await states()).toMatchObject({ check: 'failed', units: 'blocked' }),
      );
      expect(await published()).toBe(String(day));
    }
  });

  test('gets no data that comes while the check runs, also through a mart that reads it', async () => {
    const db = await open();
    const published = async () => (await db.query(sql`table ${db.name('apb', 'units')}`))[0]?.sum;
    let [checking, loaded] = [deferred(), deferred()];
    async function run() {
      if ((await read(db, item)).some(({ units }) => units < 0)) throw new Error('Units are negative.');
      checking.resolve();
      await loaded.promise;
    }
    async function duringCheck(units) {
      await checking.promise;
      await put(db, item, { id: 'tea', units });
      loaded.resolve();
    }
    const copy = defineMart({ name: 'copy', materialised: true, sql: ({ apb }) => `table ${apb}.units` });
    const warehouse = defineWarehouse({
      tables: [item],
      marts: [martWith(true), copy],
      jobs: { check: { run } },
      after: { units: ['check'] },
    });
    const [report] = await Promise.all([runJobs(db, warehouse), duringCheck(1)]);
    expect(statuses(report)).toEqual({ check: 'done', units: 'waiting', copy: 'blocked' });
    expect(statuses(await runJobs(db, warehouse, { jobs: ['copy'] }))).toEqual({ copy: 'waiting' });
    expect(await published()).toBeUndefined();

    [checking, loaded] = [deferred(), deferred()];
    await working(db, warehouse);
    await duringCheck(-1);
    await eventually(async () => expect((await jobLog(db, { job: 'check' }))[0].status).toBe('failed'));
    expect(await published()).toBeUndefined();
    await put(db, item, { id: 'tea', units: 2 });
    await eventually(async () =>
      expect(await db.query(sql`table ${db.name('apb', 'copy')}`)).toEqual([{ sum: '2' }]),
    );
  });

  test('is refreshed with checked data although its source never rests', async () => {
    const db = await open();
    const passed = new Set();
    let units = 0;
    const source = () => [{ id: 'tea', units: ++units }];
    const run = async () => passed.add(String((await read(db, item))[0]?.units));
    const warehouse = defineWarehouse({
      tables: [item],
      sources: { items: { table: item, source, schedule: '100ms' } },
      marts: [martWith(true)],
      jobs: { check: { after: ['items'], run: () => run().then(() => setTimeout(120)) } },
      after: { units: ['check'] },
    });
    await working(db, warehouse);
    const published = new Set();
    await eventually(async () => {
      for (const { sum } of await db.query(sql`table ${db.name('apb', 'units')}`)) published.add(sum);
      expect(published.size).toBeGreaterThanOrEqual(3);
    });
    expect([...published].filter((sum) => !passed.has(sum))).toEqual([]);
  });

  test('is refreshed although that job writes to its table', async () => {
    const db = await open();
    const run = () => historise(db, item, [{ id: 'extra', units: 1 }], { mode: 'delta' });
    await working(
      db,
      defineWarehouse({
        tables: [item],
        marts: [martWith(true)],
        jobs: { add: { run } },
        after: { units: ['add'] },
      }),
    );
    await eventually(async () =>
      expect(await db.query(sql`table ${db.name('apb', 'units')}`)).toEqual([{ sum: '1' }]),
    );
  });
});

test('a mart that is a view cannot come after a job', () => {
  const definition = { tables: [item], marts: [martWith(false)], jobs: { check: { run: () => {} } } };
  expect(() => defineWarehouse({ ...definition, after: { units: ['check'] } })).toThrow(
    'is not materialised',
  );
});

test('a mart backs off once new data has overtaken five checks in a row', () => {
  let mart = { name: 'units', failures: 0, dueAt: 0 };
  const pauses = Array.from({ length: 6 }, () => {
    const now = mart.dueAt + 10;
    mart = afterCheckOvertaken(mart, { name: 'check', lastStatus: 'done', seen: { at: mart.dueAt } }, now);
    return mart.dueAt - now;
  });
  expect(pauses).toEqual([0, 0, 0, 0, 60_000, 120_000]);
  expect(mart.lastReason).toContain('waits for "check"');
});
