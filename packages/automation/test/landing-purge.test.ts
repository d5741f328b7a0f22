import { renameSync, utimesSync } from 'node:fs';
import { join } from 'node:path';
import { runJobs } from '@red/automation';
import { csv } from '@red/connectors';
import { historise, read, reverse } from '@red/historisation';
import { expect, test } from 'vitest';
import { onEveryAdapter } from '../../../test/support/adapters.js';
import { item, landing } from './support/shop.js';

const take = async (db, warehouse) => (await runJobs(db, warehouse)).jobs[0].loads;
const outcomes = async (db, warehouse) => (await take(db, warehouse)).map(({ status }) => status);
const units = async (db) => (await read(db, item)).map((row) => row.units);

onEveryAdapter('a landed file whose run was purged', (open) => {
  test.each([
    ['full', '2026-03-01.csv'],
    ['delta', 'changes.csv'],
  ])('stays out of %s loads when it is touched, renamed or copied again', async (mode, name) => {
    const [db, { folder, warehouse, drop }] = [await open(), landing({ mode })];
    drop(name, 'tea,1');
    await reverse(db, (await take(db, warehouse))[0].run, { purge: true });

    for (const change of [
      () => utimesSync(join(folder, name), new Date(), new Date(Date.now() + 5000)),
      () => renameSync(join(folder, name), join(folder, '2026-03-02.csv')),
      () => drop(name, 'tea,1'),
    ]) {
      change();
      expect(await outcomes(db, warehouse)).toEqual(['skipped']);
    }
    expect(await units(db)).toEqual([]);

    await historise(db, item, csv(join(folder, '2026-03-02.csv')), { mode, businessDate: '2026-03-02' });
    drop('2026-03-03.csv', 'tea,1');
    expect(await outcomes(db, warehouse)).toEqual(['done']);
  });

  test('does not keep out the next day of content that another load also brought', async () => {
    const [db, { warehouse, drop }] = [await open(), landing()];
    for (const [day, count] of [1, 2, 1].entries()) drop(`2026-03-0${day + 1}.csv`, `tea,${count}`);
    await reverse(db, (await take(db, warehouse))[2].run, { purge: true });

    drop('again_2026-03-03.csv', 'tea,1');
    drop('2026-03-04.csv', 'tea,1');
    expect(await outcomes(db, warehouse)).toEqual(['skipped', 'done']);
    expect(await units(db)).toEqual([1]);
  });
});
