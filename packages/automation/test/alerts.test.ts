import { apply, defineWarehouse, runJobs } from '@red/automation';
import { inMemory } from '@red/core';
import { expect, onTestFinished, test, vi } from 'vitest';
import { deferred } from '../../../test/support/deferred.js';
import { withStore } from '../src/storage/store-of.js';
import { dropFile, eventually, landing, working } from './support/shop.js';

const broken = { run: () => Promise.reject(new Error('Too few.')) };

test('both hooks hear once of each held file and of each failed job, before runJobs returns', async () => {
  const [ofWarehouse, ofCall] = [[], []];
  const onFailure = async (failure) =>
    ofWarehouse.push(await new Promise((resolve) => setImmediate(resolve, failure)));
  const jobs = { broken, blocked: { after: ['broken'], run: () => {} } };
  const { warehouse, drop } = landing({}, { jobs, onFailure });
  drop('2026-03-01.csv');
  drop('2026-03-02.csv', 'tea,1');
  await runJobs(inMemory(), warehouse, { onFailure: (failure) => ofCall.push(failure) });
  expect(ofWarehouse.toSorted((left, right) => left.job.localeCompare(right.job))).toMatchObject([
    { job: 'broken', code: 'APPLICATION_ERROR', message: expect.stringContaining('Too few.'), checks: [] },
    { job: 'items', code: 'DELIVERY_HELD', table: 'item', file: '2026-03-01.csv', run: 1 },
  ]);
  expect(ofCall).toEqual(ofWarehouse);
});

test('a job that stays failed by a file which is set aside tells the hook each time that it is run', async () => {
  const codes = [];
  const [db, { warehouse, drop }] = [inMemory(), landing({}, { onFailure: ({ code }) => codes.push(code) })];
  drop('a.csv');
  for (const _ of [1, 2]) await runJobs(db, warehouse);
  expect(codes).toEqual(['DELIVERY_HELD', 'FILE_SET_ASIDE']);
});

test('a hook that throws is reported, and changes no outcome', async () => {
  const errors = [];
  const warehouse = defineWarehouse({ tables: [], jobs: { broken }, onFailure: () => JSON.parse('') });
  const { jobs } = await runJobs(inMemory(), warehouse, {
    onEvent: ({ type, error }) => type === 'error' && errors.push(error.message),
  });
  expect(jobs[0].reason).toContain('Too few.');
  expect(errors).toEqual([expect.stringMatching(/^onFailure threw .* job "broken"/)]);
});

test('a worker goes on while its hook hangs', async () => {
  const [called, answer] = [deferred(), deferred()];
  const { warehouse, folder, drop } = landing();
  drop('2026-03-01.csv');
  const onFailure = () => {
    called.resolve();
    return answer.promise;
  };
  const { outcomes } = await working(inMemory(), warehouse, { onFailure });
  await called.promise;
  dropFile(folder, '2026-03-02.csv', 'id,units\ntea,1\n');
  await eventually(() => expect(outcomes.filter(({ job }) => job === 'items').at(-1).status).toBe('done'));
  answer.resolve();
});

test('runJobs stops waiting for a hook after ten seconds, and tells the hook and onEvent', async () => {
  onTestFinished(() => vi.useRealTimers());
  vi.useFakeTimers({ toFake: ['setTimeout', 'clearTimeout'] });
  const [called, errors] = [deferred(), []];
  const onFailure = (_, { signal }) => new Promise(() => called.resolve(signal));
  const running = runJobs(inMemory(), defineWarehouse({ tables: [], jobs: { broken }, onFailure }), {
    onEvent: ({ type, error }) => type === 'error' && errors.push(error.message),
  });
  const signal = await called.promise;
  await vi.advanceTimersByTimeAsync(9999);
  expect(signal.aborted).toBe(false);
  await vi.advanceTimersByTimeAsync(1);
  await running;
  expect([signal.aborted, errors]).toEqual([
    true,
    [expect.stringContaining('did not end within 10 seconds')],
  ]);
});

test('the process that takes a job over tells the hook once that its worker died', async () => {
  const [db, heard] = [inMemory(), []];
  const warehouse = defineWarehouse({
    tables: [],
    jobs: { report: { run() {} } },
    onFailure: (failure) => heard.push(failure),
  });
  await apply(db, warehouse);
  await withStore(db, async (store) => {
    const state = (await store.jobs()).find(({ name }) => name === 'report');
    await store.putJob({
      ...state,
      lease: { id: 'expired', host: 'elsewhere', pid: 1, startedAt: 0, until: 1 },
    });
  });
  for (const _ of [1, 2]) expect((await runJobs(db, warehouse)).ok).toBe(true);
  expect(heard).toMatchObject([{ job: 'report', code: 'WORKER_DIED', checks: [] }]);
});
