import { defineWarehouse, runJobs } from '@red/automation';
import { rest } from '@red/connectors';
import { influxdb } from '@red/connectors/influxdb';
import { mongodb } from '@red/connectors/mongodb';
import { defineTable, inMemory } from '@red/core';
import { read } from '@red/historisation';
import { expect, onTestFinished, test, vi } from 'vitest';
import { onEveryAdapter } from '../../../test/support/adapters.js';
import { freePort } from '../../../test/support/local-postgres.js';
import { localApi } from '../../connectors/test/local-api.js';

const item = defineTable({ name: 'item', key: ['id'], columns: { id: 'integer', n: 'integer' } });
const idsIn = async (db) => (await read(db, item)).map(({ id }) => id).sort();

async function shop(settings = {}, others = {}) {
  const state = { records: [1, 2, 3].map((id) => ({ id, n: id })) };
  const api = await localApi(({ query: { since = 0 } }) => state.records.filter(({ n }) => n >= since));
  const source = () => rest(api.origin, { cursor: { column: 'n', parameter: 'since', overlap: 0 } });
  const sources = { shop: { table: item, source, ...settings }, ...others };
  return { state, api, warehouse: defineWarehouse({ tables: [item], sources }) };
}

function useClock() {
  vi.useFakeTimers({ toFake: ['Date'], shouldAdvanceTime: true });
  onTestFinished(() => vi.useRealTimers());
  return (days) => vi.setSystemTime(Date.now() + days * 86_400_000);
}

onEveryAdapter('a job with a cursor', (open) => {
  test('compares all of its source on each new day, and so ends a deleted row', async () => {
    const db = await open();
    const { state, api, warehouse } = await shop();
    const wait = useClock();
    await runJobs(db, warehouse);
    state.records.shift();
    await runJobs(db, warehouse);
    expect(await idsIn(db)).toEqual([1, 2, 3]);
    wait(1);
    expect((await runJobs(db, warehouse, { jobs: ['shop'] })).jobs).toMatchObject([
      { loads: [{ counts: { deleted: 1 } }] },
    ]);
    expect(await idsIn(db)).toEqual([2, 3]);
    expect(api.targets()).toEqual(['/', '/?since=3', '/']);
  });
});

test.each([
  [
    { compareEvery: '7d' },
    {},
    [
      [1, 2, 3],
      [2, 3],
    ],
  ],
  [
    { compareEvery: false },
    {},
    [
      [1, 2, 3],
      [1, 2, 3],
    ],
  ],
  [
    { keepMissing: true },
    {},
    [
      [1, 2, 3],
      [1, 2, 3],
    ],
  ],
  [
    {},
    { other: { table: item, mode: 'delta', source: () => [{ id: 9, n: 9 }] } },
    [
      [1, 2, 3, 9],
      [1, 2, 3, 9],
    ],
  ],
])(
  'with %j and the other sources %j, a deleted row after two and eight days',
  async (settings, others, expected) => {
    const db = inMemory();
    const { state, warehouse } = await shop(settings, others);
    const wait = useClock();
    await runJobs(db, warehouse);
    state.records.shift();
    for (const [index, days] of [2, 6].entries()) {
      wait(days);
      expect((await runJobs(db, warehouse, { jobs: ['shop'] })).ok).toBe(true);
      expect(await idsIn(db)).toEqual(expected[index]);
    }
  },
);

test('a comparison that is held fails the job once, and the changes are still loaded', async () => {
  const db = inMemory();
  const { state, warehouse } = await shop();
  const wait = useClock();
  state.records = Array.from({ length: 12 }, (_, id) => ({ id, n: id }));
  await runJobs(db, warehouse);
  state.records = [{ id: 20, n: 20 }];
  wait(1);
  const { jobs } = await runJobs(db, warehouse, { jobs: ['shop'] });
  expect(jobs).toMatchObject([{ status: 'failed', loads: [{ status: 'done' }, { status: 'held' }] }]);
  expect(await idsIn(db)).toHaveLength(13);
  expect((await runJobs(db, warehouse, { jobs: ['shop'] })).ok).toBe(true);
});

test('a past date is refused for a live source, unless the source reads as of that date', async () => {
  const api = await localApi(() => [{ id: 1, n: 1 }]);
  const sources = {
    whole: { table: item, source: () => rest(api.origin) },
    changes: { table: item, source: () => rest(api.origin, { cursor: { column: 'n', parameter: 'since' } }) },
    copying: { table: item, source: ({ signal: _, ...others }) => rest(`${api.origin}/${others.job}`) },
    spreading: { table: item, source: (context) => rest(`${api.origin}/${{ ...context }.job}`) },
    named: { table: item, source: ({ businessDate, ..._ }) => rest(`${api.origin}/${businessDate}`) },
    dated: { table: item, source: ({ businessDate }) => rest(`${api.origin}/${businessDate}`) },
  };
  const warehouse = defineWarehouse({ tables: [item], sources });
  const refused = { status: 'failed', error: { code: 'INVALID_OPTIONS' } };
  expect((await runJobs(inMemory(), warehouse, { businessDate: '2020-03-02' })).jobs).toMatchObject([
    refused,
    refused,
    refused,
    refused,
    { status: 'done' },
    { status: 'done' },
  ]);
  expect(api.targets()).toEqual(['/2020-03-02', '/2020-03-02']);
});

test('a job is tried again while its source is down or throttles, and not when it refuses', async () => {
  const closed = `127.0.0.1:${await freePort()}`;
  const api = await localApi(({ path, response }) => {
    const [, status, reset] = path.split('/');
    response.writeHead(Number(status), reset === 'reset' ? { 'x-ratelimit-reset': '0' } : {}).end('{}');
  });
  const points = (url) => () => influxdb(url, { database: 'a', measurement: 'b' });
  const makers = {
    mongodb: () => mongodb(`mongodb://${closed}/a?serverSelectionTimeoutMS=20`, { collection: 'b' }),
    influxdb: points(`http://${closed}`),
    busy: points(`${api.origin}/503`),
    throttled: () => rest(`${api.origin}/403/reset`, { retries: 0 }),
    login: points(`${api.origin}/401`),
    forbidden: () => rest(`${api.origin}/403`),
  };
  const sources = Object.fromEntries(
    Object.entries(makers).map(([name, source]) => [
      name,
      { table: item, source, retries: 1, retryDelay: 1 },
    ]),
  );
  const { jobs } = await runJobs(inMemory(), defineWarehouse({ tables: [item], sources }));
  expect(jobs.map(({ attempts }) => attempts)).toEqual([2, 2, 2, 2, 1, 1]);
});
