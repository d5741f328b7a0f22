import { writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { defineWarehouse, runJobs, status } from '@red/automation';
import { inMemory } from '@red/core';
import { heldDeliveries, historise, read } from '@red/historisation';
import { getRun } from '@red/registry';
import { expect, test } from 'vitest';
import { onEveryAdapter, scratchFolder } from '../../../test/support/adapters.js';
import { eventually, item, landing, statuses, working } from './support/shop.js';

const rows = (count, units = 1) => Array.from({ length: count }, (_, at) => ({ id: `k${at}`, units }));
const lines = (count, units = 1) => rows(count, units).map(({ id }) => `${id},${units}`);
const heldRuns = async (db) => (await heldDeliveries(db)).map(({ run }) => run).reverse();

onEveryAdapter('the release of a landed file', (open) => {
  test('loads only that file, for its date, and lets a worker run the jobs after it', async () => {
    const seen = [];
    const jobs = {
      count: { after: ['items'], run: async ({ db }) => seen.push((await read(db, item)).length) },
    };
    const [db, { warehouse, drop }] = [await open(), landing({}, { jobs })];
    drop('2026-03-01.csv', ...lines(20));
    for (const name of ['2026-03-02.csv', '2026-03-03.csv']) drop(name, ...lines(5));
    expect(statuses(await runJobs(db, warehouse))).toEqual({ items: 'failed', count: 'blocked' });
    const [second, third] = await heldRuns(db);

    const {
      jobs: [{ loads, runs }],
    } = await runJobs(db, warehouse, { release: third, user: 'ann' });
    expect(loads).toMatchObject([{ file: '2026-03-03.csv', businessDate: '2026-03-03', status: 'done' }]);
    expect(await getRun(db, runs[0])).toMatchObject({
      user: 'ann',
      parameters: { job: 'items', releases: third },
    });
    expect(await heldRuns(db)).toEqual([second]);
    await working(db, warehouse);
    await eventually(() => expect(seen).toEqual([5]));
    await runJobs(db, warehouse, { release: second });
    expect((await status(db, warehouse)).tables).toMatchObject([{ state: 'up to date', unloadedFiles: 0 }]);
  });
});

test('a held file needs no decision once a full delivery of its date is loaded under another name', async () => {
  const [db, { warehouse, drop }] = [inMemory(), landing()];
  drop('2026-03-01.csv', ...lines(20));
  drop('2026-03-02.csv', ...lines(5));
  await runJobs(db, warehouse);
  drop('2026-03-02-fixed.csv', ...lines(20, 2));
  expect(statuses(await runJobs(db, warehouse))).toEqual({ items: 'done' });
  expect(await status(db, warehouse)).toMatchObject({ ok: true, tables: [{ unloadedFiles: 0 }] });
});

test('a landed file that has changed is not released, and the job then loads it as usual', async () => {
  const [db, { warehouse, drop }] = [inMemory(), landing()];
  await historise(db, item, rows(20), { businessDate: '2020-01-01' });
  drop('a.csv', ...lines(5));
  await runJobs(db, warehouse);
  const [release] = await heldRuns(db);
  drop('a.csv', ...lines(20, 2));
  await expect(runJobs(db, warehouse, { release })).rejects.toMatchObject({ code: 'DELIVERY_CHANGED' });
  expect((await runJobs(db, warehouse)).ok).toBe(true);
  expect(await heldRuns(db)).toEqual([]);
});

test("a file job's delivery is released for the date that it was run for", async () => {
  const [db, file] = [inMemory(), join(scratchFolder(), 'items.csv')];
  const warehouse = defineWarehouse({
    tables: [item],
    sources: { items: { table: item, file, expectedRows: 2 } },
  });
  const write = (units) => writeFileSync(file, `id,units\ntea,${units}\n`);
  write(1);
  await runJobs(db, warehouse, { businessDate: '2026-03-01' });
  const [release] = await heldRuns(db);
  write(2);
  expect((await runJobs(db, warehouse, { release })).jobs[0].error.code).toBe('DELIVERY_CHANGED');
  write(1);
  expect((await runJobs(db, warehouse, { release })).ok).toBe(true);
  expect(await read(db, item, { on: '2026-03-01' })).toEqual([{ id: 'tea', units: 1 }]);
});

test("a source's function gets the date of the held run", async () => {
  const db = inMemory();
  const source = ({ businessDate }) =>
    Object.assign(rows(businessDate === '2026-03-02' ? 5 : 20), { live: true });
  const warehouse = defineWarehouse({ tables: [item], sources: { api: { table: item, source } } });
  for (const day of [1, 2, 3]) await runJobs(db, warehouse, { businessDate: `2026-03-0${day}` });
  expect((await runJobs(db, warehouse, { release: (await heldRuns(db))[0] })).ok).toBe(true);
  expect(await read(db, item, { on: '2026-03-02' })).toHaveLength(5);
});

test('a held comparison of a source with a cursor is released, although polls have followed it', async () => {
  const db = inMemory();
  let present = rows(20);
  const since = (cursor) =>
    Object.assign(cursor ? [] : [...present], { cursor: () => '1', header: () => ['id', 'units'] });
  const sources = { crm: { table: item, source: () => ({ cursorName: 'items', since }), compareEvery: 0 } };
  const warehouse = defineWarehouse({ tables: [item], sources });
  await runJobs(db, warehouse);
  present = rows(5);
  for (const _ of [1, 2]) expect((await runJobs(db, warehouse)).ok).toBe(false);
  const [release, ...others] = await heldRuns(db);
  expect(others).toEqual([]);
  present = rows(5, 2);
  expect((await runJobs(db, warehouse, { release })).jobs[0].error.code).toBe('DELIVERY_CHANGED');
  expect((await runJobs(db, warehouse, { release, allowChanges: true })).ok).toBe(true);
  expect(await read(db, item)).toHaveLength(5);
  expect((await status(db, warehouse)).ok).toBe(true);
});
