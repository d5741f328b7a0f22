import { withBatch } from '@red/audit';
import { connect, sql, transact } from '@red/core';
import { historise } from '@red/historisation';
import { codeCategory, withRunTransaction } from '@red/registry';
import { keyDomain, openKeyWriter } from '@red/surrogate-keys';
import { describe, expect, onTestFinished, test, vi } from 'vitest';
import { codeOf, item, valuesOf } from '../packages/historisation/test/support/deliveries.js';
import { onEveryAdapter, onServer, serverUrl, uniquePrefix } from './support/adapters.js';
import { deferred } from './support/deferred.js';
import { onPool } from './support/host-pool.js';

const countries = { name: 'country', codes: ['DE'], matches: [{ value: 'GER', code: 'DE' }] };
const times = (count, call) => Promise.all(Array.from({ length: count }, (_, index) => call(index)));
const outcome = (work) =>
  work.then(
    ({ value }) => value,
    ({ code }) => code,
  );

/** Each batch has its connection for a while before it asks, so that all which can start have. */
async function translateInBatches(db, count) {
  const codes = await codeCategory(db, countries);
  return times(count, () =>
    outcome(
      withBatch(db, {}, async (tx) => {
        await tx.query(sql`select pg_catalog.pg_sleep(0.02)`);
        return codes.translate('GER');
      }),
    ),
  );
}

async function translateInGenerators(db, count) {
  const codes = await codeCategory(db, countries);
  async function* rows(id) {
    yield { id: String(id), value: await codes.translate('GER') };
  }
  await times(count, (id) => historise(db, item, rows(id), { mode: 'delta' }));
  return Object.values(await valuesOf(db));
}

function fakeClock() {
  vi.useFakeTimers({ toFake: ['setInterval', 'clearInterval', 'Date'] });
  onTestFinished(() => vi.useRealTimers());
}

onServer('calls from inside transactions', (open) => {
  test('get results when there are more batches than connections', async () => {
    expect(await translateInBatches(await open(), 12)).toEqual(Array(12).fill('DE'));
  });

  test('do not close the handle, which would wait for them', async () => {
    const db = await open();
    expect(await codeOf(withBatch(db, {}, () => db.close()))).toBe('DATABASE_BUSY');
  });
});

onEveryAdapter('a generator of rows', (open) => {
  test('may use the handle that loads it', async () => {
    expect(await translateInGenerators(await open(), 3)).toEqual(['DE', 'DE', 'DE']);
  });
});

onEveryAdapter('a call for new keys inside the transaction of their key writer', (open, adapter) => {
  test('gives up, and works afterwards', async () => {
    // On a pool of two, no wait for a lock is long.
    const db = adapter === 'server' ? (await onPool({ max: 2 })).db : await open();
    const keys = await keyDomain(db, { name: 'product' });
    fakeClock();
    const code = await transact(db, async (tx) => {
      const writer = await openKeyWriter(tx, 'product');
      const call = codeOf(keys.resolveMany(['A-1']));
      const clock = setTimeout(function tick() {
        vi.advanceTimersByTime(10_000);
        clock.refresh();
      }, 10);
      await call.finally(() => clearTimeout(clock));
      await writer.finish();
      return call;
    });
    expect([code, await keys.resolve('A-1')]).toEqual(['DATABASE_BUSY', 1]);
  });
});

describe.skipIf(!serverUrl)("calls from inside transactions on a host's pool (server)", () => {
  test.each([
    [1, 'DATABASE_BUSY'],
    [2, 'DE'],
  ])('of %i give %s in batches, and results in generators', async (max, expected) => {
    const { db } = await onPool({ max });
    expect(await translateInBatches(db, 4)).toEqual(Array(4).fill(expected));
    expect(await translateInGenerators(db, 4)).toEqual(Array(4).fill('DE'));
  });

  test('fail at once where they nest deeper than the pool has connections, on any of its handles', async () => {
    const { db, pool } = await onPool({ max: 2 });
    const other = await connect(pool, { prefix: uniquePrefix() });
    const inRun = (handle, work) => withRunTransaction(handle, { kind: 'import' }, work);
    await inRun(other, () => {});
    const nested = inRun(db, () => inRun(other, () => db.query(sql`select 1`)));
    expect(await codeOf(nested)).toBe('DATABASE_BUSY');
    expect(await db.query(sql`select 1 as one`)).toEqual([{ one: '1' }]);
  });

  test.each([
    ['the host', ({ pool }, work) => pool.begin(work)],
    ['a bare transaction', ({ db }, work) => transact(db, (tx) => tx.settle().then(work))],
  ])('give up when %s keeps the last connection while it waits for them', async (_holder, hold) => {
    const site = await onPool({ max: 1 });
    fakeClock();
    const code = await hold(site, async () => {
      const call = codeOf(site.db.query(sql`select 1`));
      await vi.advanceTimersByTimeAsync(60_000);
      return call;
    });
    expect(code).toBe('DATABASE_BUSY');
    expect(await site.db.query(sql`select 1 as one`)).toEqual([{ one: '1' }]);
  });

  test('are told apart from other calls, which wait for a long batch to end', async () => {
    const { db } = await onPool({ max: 1 });
    const [started, resumed] = [deferred(), deferred()];
    fakeClock();
    const batch = withBatch(db, {}, () => {
      started.resolve();
      return resumed.promise;
    });
    await started.promise;
    const call = db.query(sql`select 1 as one`);
    await vi.advanceTimersByTimeAsync(120_000);
    resumed.resolve();
    await batch;
    expect(await call).toEqual([{ one: '1' }]);
  });
});
