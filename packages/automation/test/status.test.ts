import { defineWarehouse, runJobs, status } from '@red/automation';
import { csv } from '@red/connectors';
import { defineTable, inMemory } from '@red/core';
import { correct, historise, reverse } from '@red/historisation';
import { expect, test } from 'vitest';
import { onEveryAdapter } from '../../../test/support/adapters.js';
import { item } from './support/shop.js';

const price = defineTable({
  name: 'price',
  key: ['id'],
  columns: { id: 'text' },
  domains: { eu: {}, us: {} },
});
const scan = defineTable({ name: 'scan', key: ['id'], columns: { id: 'text' }, businessTime: 'timestamp' });
const lines = ({ tables }) =>
  tables.map(({ table, domain, state, missingDates }) =>
    `${table} ${domain}: ${state} ${missingDates}`.trim(),
  );

onEveryAdapter('status', (open) => {
  test('goes by table, domain and group, and counts only deliveries that are not reversed', async () => {
    const db = await open();
    const warehouse = defineWarehouse({
      tables: [price, scan],
      calendar: { timeZone: 'America/New_York', rollover: '06:00' },
      groups: { all: [price, scan], europe: [{ table: price, domain: 'eu' }, 'scan'] },
    });
    const load = (domain, day, text = 'id\nA\n') =>
      historise(db, price, csv(Buffer.from(text), { fileName: 'p.csv' }), {
        domain,
        businessDate: `2026-03-0${day}`,
      });
    const at = '2026-03-05T12:00:00Z';
    expect(lines(await status(db, warehouse, { at }))[0]).toBe('price eu: late 2026-03-04');

    await load('eu', 2);
    await reverse(db, (await load('eu', 3)).id);
    await load('eu', 4);
    await expect(load('eu', 4)).rejects.toMatchObject({ code: 'ALREADY_LOADED' });
    await load('us', 2);
    // These are on 2, 3 and 4 March by the calendar.
    for (const businessDate of ['2026-03-03T10:59:00Z', '2026-03-03T11:00:00Z', '2026-03-05T10:00:00Z'])
      await historise(db, scan, [{ id: 'A' }], { businessDate });
    await correct(db, price, {
      domain: 'eu',
      row: { id: 'B' },
      from: '2026-03-03',
      to: '2026-03-04',
      reason: 'r',
    });

    const now = await status(db, warehouse, { at });
    expect(lines(now)).toEqual([
      'price eu: missing dates 2026-03-03',
      'price us: late 2026-03-03,2026-03-04',
      'scan default: up to date',
    ]);
    expect(now.groups).toEqual([
      { group: 'all', state: 'late', tables: ['price', 'scan'], completeFor: '2026-03-02' },
      { group: 'europe', state: 'missing dates', tables: ['price', 'scan'], completeFor: '2026-03-04' },
    ]);

    await expect(load('us', 3, 'id\n')).rejects.toMatchObject({ code: 'DELIVERY_HELD' });
    expect((await status(db, warehouse, { at })).tables.map(({ state }) => state)).toEqual([
      'missing dates',
      'held',
      'up to date',
    ]);
  });

  test('needs no definition, and a success ends a failure', async () => {
    const db = await open();
    await historise(db, item, [{ id: 'tea', units: 1 }]);
    await expect(historise(db, item, [{ id: 'tea', colour: 'red' }])).rejects.toMatchObject({
      code: 'MISSING_COLUMN',
    });
    expect(await status(db)).toMatchObject({
      ok: false,
      tables: [{ state: 'failed', reason: expect.stringContaining('"colour"') }],
    });
    await historise(db, item, [{ id: 'tea', units: 2 }]);
    expect(await status(db)).toMatchObject({ ok: true, groups: [], jobs: [] });
  });

  test("has the remedies of a job's last failure, until the job succeeds", async () => {
    const db = await open();
    const rows = [];
    const warehouse = defineWarehouse({
      tables: [item],
      sources: { feed: { table: item, source: () => rows } },
    });
    const held = {
      job: 'feed',
      remedies: [{ kind: 'option', name: 'force' }, { kind: 'release' }, { name: 'hold' }],
    };
    expect((await runJobs(db, warehouse)).jobs).toMatchObject([held]);
    const { tables, jobs } = await status(db, warehouse);
    expect([tables[0], jobs[0]]).toMatchObject([held, held]);

    rows.push({ id: 'tea', units: 1 });
    await runJobs(db, warehouse);
    expect((await status(db, warehouse)).jobs[0].remedies).toBeUndefined();
  });
});

test("a load in one domain does not hide another's failure", async () => {
  const db = inMemory();
  const table = defineTable({
    name: 'shelf',
    key: ['id'],
    columns: { id: 'text' },
    domains: { north: {}, south: {} },
  });
  await historise(db, table, [{ id: 'tea' }], { domain: 'north' });
  await expect(historise(db, table, [], { domain: 'north' })).rejects.toMatchObject({
    code: 'DELIVERY_HELD',
  });
  await historise(db, table, [{ id: 'jam' }], { domain: 'south' });
  expect((await status(db)).tables.map(({ state }) => state)).toEqual(['held', 'up to date']);
});

test('a future date counts as no delivery, and completes no group', async () => {
  const db = inMemory();
  const jobs = { close: { waitFor: 'all', run() {} } };
  const warehouse = defineWarehouse({ tables: [item], groups: { all: [item] }, calendar: {}, jobs });
  const load = (businessDate) => historise(db, item, [{ id: 'A', units: 1 }], { businessDate, force: true });
  await load('2962-03-03');
  expect((await status(db)).tables).toMatchObject([{ state: 'late', lastDate: undefined }]);
  await load('2026-03-02');
  expect(await status(db, warehouse, { at: '2026-03-04T12:00:00Z' })).toMatchObject({
    ok: false,
    tables: [{ state: 'late', lastDate: '2026-03-02', missingDates: ['2026-03-03'] }],
    groups: [{ completeFor: '2026-03-02' }],
  });
  expect((await runJobs(db, warehouse)).jobs).toMatchObject([{ job: 'close', status: 'waiting' }]);
});
