import { defineWarehouse, runJobs, status } from '@red/automation';
import { sql } from '@red/core';
import { historise, read } from '@red/historisation';
import { defineMart } from '@red/security-views';
import { expect, test } from 'vitest';
import { onSqlAdapters } from '../../../test/support/adapters.js';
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
