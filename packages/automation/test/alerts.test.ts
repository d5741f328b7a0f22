import { defineWarehouse, runJobs } from '@red/automation';
import { inMemory } from '@red/core';
import { expect, test } from 'vitest';
import { deferred } from '../../../test/support/deferred.js';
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
