import { connect } from '@red/core';
import { applyTable, historise, knownNow, read } from '@red/historisation';
import { findRuns } from '@red/registry';
import { describe, expect, onTestFinished, test, vi } from 'vitest';
import { serverUrl, uniquePrefix } from '../../../test/support/adapters.js';
import { startCountingRelay } from '../../../test/support/counting-relay.js';
import { pgbouncer, startLocalPgBouncer } from '../../../test/support/local-pgbouncer.js';
import { isAvailable } from '../../../test/support/local-server.js';
import { codeOf, day, file, item, load, valuesOf } from './support/deliveries.js';

async function through(start) {
  const between = await start(serverUrl);
  const db = await connect(between.url, { prefix: uniquePrefix() });
  onTestFinished(async () => {
    await db.close();
    await between.stop();
  });
  return { db, between };
}

describe.skipIf(!serverUrl)('round trips (server)', () => {
  test('a delta of one row waits for the server at most 10 times', async () => {
    const { db, between } = await through(startCountingRelay);
    await load(db, 1, { 1: 'a', 2: 'x' });
    const trips = (source, options) =>
      between.roundTrips(() => historise(db, item, source, { mode: 'delta', ...options }));
    const on = (number) => ({ businessDate: day(number) });
    const counted = {
      changed: await trips([{ id: '1', value: 'b' }], on(2)),
      added: await trips([{ id: '3', value: 'n' }], on(3)),
      unchanged: await trips([{ id: '1', value: 'b' }], on(4)),
      deleted: await trips([{ id: '2', op: 'D' }], { ...on(5), deleted: { column: 'op', value: 'D' } }),
      undatedFile: await trips(file('id,value\n4,f\n')),
    };
    expect(counted).toEqual({ changed: 10, added: 10, unchanged: 8, deleted: 10, undatedFile: 10 });
    expect(await read(db, item)).toEqual([
      { id: '1', value: 'b' },
      { id: '3', value: 'n' },
      { id: '4', value: 'f' },
    ]);
  });

  test.skipIf(item.distributed)('a page takes one, and still follows a change of the table', async () => {
    const { db, between } = await through(startCountingRelay);
    await load(db, 1, { 1: 'a', 2: 'x' });
    const { next: after } = await read(db, item, { page: { size: 1 } });
    const second = () => read(db, item, { page: { size: 1, after } });
    expect(await between.roundTrips(second)).toBe(1);
    await load(
      db,
      2,
      [
        { id: '1', value: 'a', note: 'm' },
        { id: '2', value: 'x', note: 'n' },
      ],
      { unknownColumns: 'add' },
    );
    expect((await second()).rows).toEqual([{ id: '2', value: 'x', note: 'n' }]);
  });

  // On Citus the workers are asked too.
  test.skipIf(item.distributed)(
    'the first table of a warehouse is created in fewer than 52 waits',
    async () => {
      const { db, between } = await through(startCountingRelay);
      expect(await between.roundTrips(() => applyTable(db, item))).toBeLessThan(52);
    },
  );

  test('a load that creates its table opens its file once', async () => {
    const { db } = await through(async (url) => ({ url, stop: () => {} }));
    const source = file('id,value\n1,a\n');
    const open = vi.spyOn(source, 'open');
    await load(db, 1, source);
    expect(open).toHaveBeenCalledOnce();
    expect(await valuesOf(db)).toEqual({ 1: 'a' });
  });

  // A distributed table is read in a transaction, which waits for the workers' commits.
  test.skipIf(item.distributed)('a read of one key waits once, whether it finds a row or not', async () => {
    const { db, between } = await through(startCountingRelay);
    const first = await load(db, 1, { 1: 'a', 2: 'x' });
    await load(db, 1, { 1: 'b' }, { mode: 'delta' });
    const now = await knownNow(db);
    await read(db, item, { where: { id: '2' }, knownAt: now });
    await read(db, item, { where: { id: '2' } });
    const answers = [];
    const trips = await between.roundTrips(async () => {
      for (const [id, knownAt] of [['1', first.knownAt], ['1', now], ['1'], ['unknown']])
        answers.push((await read(db, item, { on: day(1), knownAt, where: { id } }))[0]?.value);
    });
    expect([trips, answers]).toEqual([4, ['a', 'b', 'b', undefined]]);
  });
});

describe.skipIf(!serverUrl || !isAvailable('PgBouncer', pgbouncer))('PgBouncer in transaction mode', () => {
  test('carries 100 loads and their reads, and every outcome is in the run log', async () => {
    const { db } = await through(startLocalPgBouncer);
    await load(db, 1, { k: 'first' });
    const lane = async (name) => {
      const ids = [];
      for (let turn = 0; turn < 25; turn++) {
        const { id, knownAt } = await load(db, 2, { [name]: `v${turn}` }, { mode: 'delta' });
        expect(await read(db, item, { knownAt, where: { id: name } })).toEqual([
          { id: name, value: `v${turn}` },
        ]);
        ids.push(id);
      }
      return ids;
    };
    const [failure, ...lanes] = await Promise.all([
      codeOf(load(db, 2, file('id,value\nk,"open'), { mode: 'delta' })),
      ...['a', 'b', 'c', 'd'].map(lane),
    ]);
    const idsOf = async (status) => (await findRuns(db, { status })).map(({ id }) => id);
    expect(failure).toBe('INVALID_CSV');
    expect(await idsOf('failed')).toHaveLength(1);
    expect(new Set(await idsOf('done'))).toEqual(new Set([1, ...lanes.flat()]));
    expect(await valuesOf(db)).toEqual({ k: 'first', a: 'v24', b: 'v24', c: 'v24', d: 'v24' });
  });
});
