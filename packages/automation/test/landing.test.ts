import {
  appendFileSync,
  chmodSync,
  closeSync,
  copyFileSync,
  openSync,
  renameSync,
  rmSync,
  utimesSync,
  writeFileSync,
} from 'node:fs';
import { join } from 'node:path';
import { setTimeout } from 'node:timers/promises';
import { defineWarehouse, runJobs, status } from '@red/automation';
import { csv } from '@red/connectors';
import { defineTable, inMemory } from '@red/core';
import { historise, read, rejects, reverse, versions } from '@red/historisation';
import { findRuns, withRun } from '@red/registry';
import { defineMart } from '@red/security-views';
import { describe, expect, test } from 'vitest';
import { onEveryAdapter, onServer } from '../../../test/support/adapters.js';
import { writeXlsx } from '../../connectors/test/write-xlsx.js';
import { listFiles } from '../src/landing/list-files.js';
import { readyFiles } from '../src/landing/scan-folder.js';
import { WriteTracker } from '../src/landing/write-tracker.js';
import { item, landing, statuses } from './support/shop.js';

const loadsOf = async (db, warehouse, options = {}) =>
  (await runJobs(db, warehouse, options)).jobs[0].loads.map(
    ({ file, status, error }) => `${file} ${error?.code ?? status}`,
  );
const stock = async (db, options = {}) =>
  (await read(db, item, options)).map(({ id, units }) => `${id} ${units}`).sort();

onEveryAdapter('a landing folder', (open) => {
  test('loads what is there by business date, once, and passes over temporary names', async () => {
    const [db, { folder, warehouse, drop }] = [await open(), landing({ mode: 'delta' })];
    drop('a_2026-03-02_10.csv', 'tea,3');
    drop('a_2026-03-02_9.csv', 'tea,2');
    drop('z_2026-03-01.csv', 'tea,1');
    for (const name of ['2026-03-03.csv.part', '.2026-03-04.csv', '2026-03-05.tmp.csv', '~$2026-03-06.xlsx'])
      drop(name, 'tea,4');

    expect(await loadsOf(db, warehouse)).toEqual([
      'z_2026-03-01.csv done',
      'a_2026-03-02_9.csv done',
      'a_2026-03-02_10.csv done',
    ]);
    expect([await stock(db, { on: '2026-03-01' }), await stock(db)]).toEqual([['tea 1'], ['tea 3']]);
    renameSync(join(folder, '2026-03-03.csv.part'), join(folder, '2026-03-03.csv'));
    expect(await loadsOf(db, warehouse)).toEqual(['2026-03-03.csv done']);
    expect(statuses(await runJobs(db, warehouse))).toEqual({ items: 'idle' });
  });

  test('loads only the new rows of a delta that grows', async () => {
    const [db, { folder, warehouse, drop }] = [await open(), landing({ mode: 'delta' })];
    const append = (text) => {
      appendFileSync(join(folder, 'a.csv'), text);
      return loadsOf(db, warehouse);
    };
    drop('a.csv', 'tea,1', 'jam,1', 'oil,x');
    await runJobs(db, warehouse);
    drop('b.csv', 'tea,2');
    await runJobs(db, warehouse);
    await append('jam,3\n');
    expect(await stock(db)).toEqual(['jam 3', 'tea 2']);
    await append('jam,4\nrye,1');
    await append('2\nfig,x\n');
    expect(await stock(db)).toEqual(['jam 4', 'rye 12', 'tea 2']);
    expect((await rejects(db, item)).map(({ line }) => line)).toEqual([4, 8]);
  });

  test('sets a bad file aside without blocking the rest, and takes it up again when it changes', async () => {
    const [db, { warehouse, drop }] = [
      await open(),
      landing({}, { jobs: { next: { after: ['items'], run() {} } } }),
    ];
    drop('2026-03-01.csv', '"tea,1');
    drop('2026-03-02.csv', 'tea,2');
    drop('03-04-2026.csv', 'tea,9');
    const report = await runJobs(db, warehouse);
    expect([report.ok, statuses(report)]).toEqual([false, { items: 'partial', next: 'done' }]);
    expect(report.jobs[0].loads.map(({ error }) => error?.code)).toEqual([
      'INVALID_FILE_DATE',
      'INVALID_CSV',
      undefined,
    ]);
    expect(await loadsOf(db, warehouse)).toEqual([]);
    expect((await status(db, warehouse)).tables).toMatchObject([
      { state: 'failed', reason: expect.stringContaining('2026-03-01.csv') },
    ]);

    drop('2026-03-01.csv', 'tea,1');
    expect(await loadsOf(db, warehouse)).toEqual(['2026-03-01.csv done']);
    expect(await loadsOf(db, warehouse, { retry: true })).toEqual(['03-04-2026.csv INVALID_FILE_DATE']);
    expect((await status(db, warehouse)).tables).toMatchObject([
      { job: 'items', remedies: [{ name: 'dateOf' }] },
    ]);
  });

  test.each([
    { settings: { mode: 'full' }, left: ['tea 2'] },
    { settings: { mode: 'delta' }, left: ['jam 1', 'tea 2'] },
    { settings: { mode: 'delta', ifChanged: 'replace' }, left: ['tea 2'] },
  ])(
    'takes a dated file that comes again with other content, and skips the same: $settings',
    async ({ settings, left }) => {
      const [db, { warehouse, drop }] = [await open(), landing(settings)];
      drop('2026-03-01.csv', 'tea,1', 'jam,1');
      await runJobs(db, warehouse);
      drop('2026-03-01.csv', 'tea,2');
      expect(await loadsOf(db, warehouse)).toEqual(['2026-03-01.csv done']);
      drop('2026-03-01.csv', 'tea,2');
      expect(await loadsOf(db, warehouse)).toEqual(['2026-03-01.csv skipped']);
      expect(await stock(db)).toEqual(left);
    },
  );
});

onServer('a landing folder under a mart', (open) => {
  test('a replaced file makes the mart stale, but is not allowed to reverse other work', async () => {
    const marts = [
      defineMart({
        name: 'units',
        materialised: true,
        sql: ({ psb }) => `select sum(units) from ${psb}.item`,
      }),
    ];
    const [db, { warehouse, drop }] = [await open(), landing({}, { marts })];
    for (const units of [1, 20]) {
      drop('2026-03-01.csv', `tea,${units}`);
      expect(statuses(await runJobs(db, warehouse))).toEqual({ items: 'done', units: 'done' });
    }
    const [{ group }] = await findRuns(db, { kind: 'load' });
    await withRun(db, { kind: 'invoices', dependsOn: [group] }, () => {});
    drop('2026-03-01.csv', 'tea,300');
    expect(await loadsOf(db, warehouse)).toEqual(['2026-03-01.csv HAS_DEPENDANTS']);
  });
});

describe('a landing folder', () => {
  test('keeps every delta that comes under one name without a date, unless it repeats the last', async () => {
    const [db, { warehouse, drop }] = [inMemory(), landing({ mode: 'delta' })];
    const seen = [];
    for (const line of ['tea,1', 'jam,20', 'tea,300', 'tea,300', 'tea,1']) {
      drop('changes.csv', line);
      seen.push(...(await loadsOf(db, warehouse)));
    }
    expect(seen.map((line) => line.split(' ')[1])).toEqual(['done', 'done', 'done', 'skipped', 'done']);
    expect(await stock(db)).toEqual(['jam 20', 'tea 1']);
  });

  test('leaves a reversed file alone, also when its rights change', async () => {
    const [db, { folder, warehouse, drop }] = [inMemory(), landing()];
    drop('stock.csv', 'tea,1');
    await reverse(db, (await runJobs(db, warehouse)).jobs[0].runs[0]);
    chmodSync(join(folder, 'stock.csv'), 0o600);
    expect(await loadsOf(db, warehouse)).toEqual([]);
  });

  test('stops its dependants while its newest file is held, until that is removed or loaded by hand', async () => {
    const [db, { folder, warehouse, drop }] = [
      inMemory(),
      landing({}, { jobs: { next: { after: ['items'], run() {} } } }),
    ];
    const state = async () => [
      statuses(await runJobs(db, warehouse)).next,
      (await status(db, warehouse)).tables[0].state,
    ];
    drop('2026-03-01.csv', 'tea,1');
    for (const fix of [
      rmSync,
      (path) => historise(db, item, csv(path), { businessDate: '2026-03-02', force: true }),
    ]) {
      drop('2026-03-02.csv');
      expect([await state(), await state()]).toEqual([
        ['blocked', 'held'],
        ['blocked', 'held'],
      ]);
      await fix(join(folder, '2026-03-02.csv'));
      expect(await state()).toEqual(['done', 'up to date']);
    }
  });

  test('tries a file that was set aside again under a new definition', async () => {
    const [db, { folder, warehouse }] = [inMemory(), landing()];
    writeFileSync(join(folder, 'a.csv'), 'id,units,price\ntea,1,3\n');
    expect(await loadsOf(db, warehouse)).toEqual(['a.csv UNKNOWN_COLUMN']);
    const table = defineTable({
      name: 'item',
      key: ['id'],
      columns: { id: 'text', units: 'integer', price: 'numeric' },
    });
    const wider = defineWarehouse({ tables: [table], sources: { items: { table, folder, quiet: 0 } } });
    expect(await loadsOf(db, wider)).toEqual(['a.csv done']);
  });

  test.each(['date', 'timestamp'])(
    'lets no file that was set aside overwrite a later one, also under a new name (by %s)',
    async (businessTime) => {
      const [db, { folder, drop }] = [inMemory(), landing()];
      function define(more) {
        const table = defineTable({
          name: 'item',
          key: ['id'],
          columns: { id: 'text', units: 'integer', ...more },
          businessTime,
        });
        return defineWarehouse({
          tables: [table],
          sources: { items: { table, folder, mode: 'delta', quiet: 0 } },
        });
      }
      const [narrow, wide] = [define({}), define({ price: { type: 'numeric', optional: true } })];
      writeFileSync(join(folder, 'a.csv'), 'id,units,price\ntea,1,3\njam,1,3\n');
      await runJobs(db, narrow);
      await setTimeout(20);
      drop('b.csv', 'tea,2');
      await runJobs(db, narrow);
      for (const [from, to, outcome] of [
        ['a.csv', 'c.csv', 'done'],
        ['c.csv', 'd.csv', 'skipped'],
      ]) {
        await setTimeout(20);
        renameSync(join(folder, from), join(folder, to));
        expect(await loadsOf(db, wide)).toEqual([`${to} ${outcome}`]);
        expect(await read(db, wide.tables[0])).toMatchObject([
          { id: 'jam', units: 1 },
          { id: 'tea', units: 2 },
        ]);
      }
    },
  );

  test('keeps the place of a file whose name gave no date', async () => {
    const [db, { folder, warehouse, drop }] = [inMemory(), landing({ mode: 'delta' })];
    drop('03-04-2026.csv', 'tea,1', 'jam,1');
    expect(await loadsOf(db, warehouse)).toEqual(['03-04-2026.csv INVALID_FILE_DATE']);
    drop('b_2026-03-04.csv', 'tea,2');
    await runJobs(db, warehouse);
    renameSync(join(folder, '03-04-2026.csv'), join(folder, 'c_2026-03-04.csv'));
    await runJobs(db, warehouse);
    expect(await stock(db)).toEqual(['jam 1', 'tea 2']);
  });

  test('takes files that were written together as several deliveries, whatever their content', async () => {
    const [db, { folder, warehouse, drop }] = [inMemory(), landing({ mode: 'delta' })];
    for (const [index, units] of [1, 2, 1].entries()) {
      drop(`2026-03-01_${index}.csv`, `tea,${units}`);
      utimesSync(join(folder, `2026-03-01_${index}.csv`), 1e9, 1e9);
    }
    await runJobs(db, warehouse);
    expect(await stock(db)).toEqual(['tea 1']);
  });

  test.each([
    ['a.csv', 'b.csv', 'a (1).csv', 'a new time', 'tea 2'],
    ['a.csv', 'b.csv', 'c.csv', 'its time', 'tea 2'],
    ['a.csv', 'a.csv', 'Copy of a.csv', 'a new time', 'tea 2'],
    ['a_2026-03-01.csv', 'b_2026-03-01.csv', 'a_2026-03-01_again.csv', 'a new time', 'tea 2'],
    ['a_2026-03-01.csv', 'b_2026-03-01.csv', 'a_2026-03-02.csv', 'its time', 'tea 1'],
    ['a_1.csv', 'a_2.csv', 'a_3.csv', 'a new time', 'tea 1'],
    ['a.csv', 'a (1).csv', 'a (2).csv', 'a new time', 'tea 1'],
  ])(
    'after %s and %s, the first content as %s with %s leaves %s',
    async (first, second, third, time, left) => {
      for (const mode of ['full', 'delta']) {
        const [db, { folder, warehouse, drop }] = [inMemory(), landing({ mode })];
        for (const [name, line, seconds] of [
          [first, 'tea,1', 1e9],
          [second, 'tea,2', 1e9 + 1],
          [third, 'tea,1', time === 'its time' ? 1e9 : 1e9 + 2],
        ]) {
          drop(name, line);
          utimesSync(join(folder, name), seconds, seconds);
          expect((await runJobs(db, warehouse)).ok).toBe(true);
        }
        expect(await stock(db)).toEqual([left]);
      }
    },
  );

  test('gives the copy of a file that was set aside the place of that file', async () => {
    const [db, { folder, warehouse, drop }] = [inMemory(), landing({ mode: 'delta' })];
    writeFileSync(join(folder, 'a.csv'), 'id,units,note\ntea,1,x\njam,1,x\n');
    await runJobs(db, warehouse);
    drop('b.csv', 'tea,2');
    await runJobs(db, warehouse);
    copyFileSync(join(folder, 'a.csv'), join(folder, 'a_2.csv'));
    await runJobs(db, landing({ folder, mode: 'delta', unknownColumns: 'ignore' }).warehouse);
    expect(await stock(db)).toEqual(['jam 1', 'tea 2']);
  });

  test('adds the new lines of a single JSON Lines delta that grows', async () => {
    const [db, { folder }] = [inMemory(), landing()];
    const items = { table: item, file: join(folder, 'changes.jsonl'), mode: 'delta' };
    for (const units of [1, 2, 3]) {
      appendFileSync(items.file, `{"id":"tea","units":${units}}\n`);
      await runJobs(db, defineWarehouse({ tables: [item], sources: { items } }));
      expect(await stock(db)).toEqual([`tea ${units}`]);
    }
  });

  test('gives each job its own sheet of a workbook', async () => {
    const [db, { folder }] = [inMemory(), landing()];
    const rows = (id) => [
      ['id', 'units'],
      [id, 1],
    ];
    writeFileSync(join(folder, 'stock.xlsx'), writeXlsx({ North: rows('tea'), South: rows('jam') }));
    const source = (sheet) => ({ table: item, folder, mode: 'delta', quiet: 0, format: { sheet } });
    const sources = { north: source('North'), south: { ...source('South'), after: ['north'] } };
    await runJobs(db, defineWarehouse({ tables: [item], sources }));
    expect(await stock(db)).toEqual(['jam 1', 'tea 1']);
  });

  test('adds a dated delta that comes again as a single file too', async () => {
    const [db, { folder, drop }] = [inMemory(), landing()];
    const items = { table: item, file: join(folder, '2026-03-01.csv'), mode: 'delta' };
    for (const line of ['tea,1', 'jam,2']) {
      drop('2026-03-01.csv', line);
      await runJobs(db, defineWarehouse({ tables: [item], sources: { items } }));
    }
    expect(await stock(db)).toEqual(['jam 2', 'tea 1']);
  });

  test('commits nothing of a file that grows while it is read', async () => {
    const [db, { folder, warehouse, drop }] = [inMemory(), landing()];
    drop('a.csv', 'tea,1');
    const onEvent = ({ progress }) =>
      progress?.phase === 'loading' && appendFileSync(join(folder, 'a.csv'), 'jam,2\n');
    expect(await loadsOf(db, warehouse, { onEvent })).toEqual([]);
    expect(await stock(db)).toEqual([]);
    expect(await loadsOf(db, warehouse)).toEqual(['a.csv done']);
  });

  test.runIf(process.platform === 'linux')(
    'leaves a file alone while it is open for writing, as does a single file',
    async () => {
      const [db, { folder, warehouse }] = [inMemory(), landing()];
      const file = join(folder, 'a.csv');
      const single = defineWarehouse({
        tables: [item],
        sources: { items: { table: item, file, retries: 0 } },
      });
      const [writer, reader] = [openSync(file, 'w'), openSync(file, 'r')];
      writeFileSync(writer, 'id,units\ntea,1\n');
      expect(await loadsOf(db, warehouse)).toEqual([]);
      expect((await runJobs(inMemory(), single)).jobs[0].error?.code).toBe('SOURCE_CHANGED');
      closeSync(writer);
      expect(await loadsOf(db, warehouse)).toEqual(['a.csv done']);
      closeSync(reader);
    },
  );

  test('takes back half a line of a delta without a date once the rest has come', async () => {
    const [db, { folder, warehouse }] = [inMemory(), landing({ mode: 'delta' })];
    for (const part of ['units,id\n1,te', 'a\n2,ja', 'm\n']) {
      appendFileSync(join(folder, 'changes.csv'), part);
      expect(await loadsOf(db, warehouse)).toEqual(['changes.csv done']);
    }
    expect(await stock(db)).toEqual(['jam 2', 'tea 1']);
  });

  test('takes back half a line that has an earlier moment, but no whole file that lacks its final line end', async () => {
    const [db, { folder }] = [inMemory(), landing()];
    const table = defineTable({
      name: 'item',
      key: ['id'],
      columns: { id: 'text', units: 'integer' },
      businessTime: 'timestamp',
    });
    const warehouse = defineWarehouse({ tables: [table], sources: { items: { table, folder, quiet: 0 } } });
    for (const part of ['id,units\ntea,1', '2', '3\n']) {
      await setTimeout(20);
      appendFileSync(join(folder, 'stock.csv'), part);
      await runJobs(db, warehouse);
    }
    expect((await versions(db, table, { id: 'tea' })).map(({ row }) => row.units)).toEqual([1, 123]);
  });

  test('leaves a reversed file alone after its share was away, until it is written again', async () => {
    const [db, { folder, warehouse, drop }] = [inMemory(), landing()];
    drop('2026-03-01.csv', 'tea,1');
    await setTimeout(20);
    await reverse(db, (await runJobs(db, warehouse)).jobs[0].runs[0]);
    renameSync(folder, `${folder}-away`);
    await runJobs(db, warehouse);
    renameSync(`${folder}-away`, folder);
    expect(await loadsOf(db, warehouse)).toEqual(['2026-03-01.csv skipped']);
    await setTimeout(20);
    drop('2026-03-01.csv', 'tea,1');
    expect(await loadsOf(db, warehouse)).toEqual(['2026-03-01.csv done']);
  });

  test('knows a further delta again after the first of its name was reversed', async () => {
    const [db, { warehouse, drop }] = [inMemory(), landing({ mode: 'delta' })];
    drop('changes.csv', 'tea,1');
    const [first] = (await runJobs(db, warehouse)).jobs[0].runs;
    drop('changes.csv', 'jam,20');
    await runJobs(db, warehouse);
    await reverse(db, first);
    drop('changes.csv', 'jam,20');
    expect(await loadsOf(db, warehouse)).toEqual(['changes.csv skipped']);
  });

  test('with a marker, waits for one that is newer than the file', async () => {
    const [db, { folder, warehouse, drop }] = [inMemory(), landing({ marker: '.ok' })];
    drop('a.csv', 'tea,1');
    expect((await runJobs(db, warehouse)).jobs[0].reason).toBe('Files that are still being written: 1.');
    writeFileSync(join(folder, 'a.csv.ok'), '');
    expect(await loadsOf(db, warehouse)).toEqual(['a.csv done']);
    drop('a.csv', 'tea,2');
    utimesSync(join(folder, 'a.csv'), new Date(), new Date(Date.now() + 5000));
    expect(await loadsOf(db, warehouse)).toEqual([]);
  });

  test('waits out the quiet time of files that it finds', async () => {
    const { warehouse, drop } = landing({ quiet: 100 });
    drop('a.csv', 'tea,1');
    expect(await loadsOf(inMemory(), warehouse)).toEqual(['a.csv done']);
  });
});

test('a file is complete after the quiet time, later if its writer was slow, and much later if it is empty', () => {
  const writes = new WriteTracker(1000);
  const look = (now, sizes) =>
    Object.fromEntries(
      writes.observe(
        Object.entries(sizes).map(([name, size]) => ({
          name,
          size,
          signature: `${size}`,
          looksCutOff: () => false,
        })),
        now,
      ),
    );
  expect(look(0, { quick: 5, slow: 5, empty: 0 })).toEqual({ quick: 1000, slow: 1000, empty: 60_000 });
  expect(look(900, { quick: 5, slow: 6, empty: 0 })).toEqual({ quick: 100, slow: 1800, empty: 59_100 });
  expect(look(2000, { quick: 5, slow: 7, empty: 0 })).toEqual({ quick: 0, slow: 4000, empty: 58_000 });
  expect(look(900_000, { slow: 8 })).toEqual({ slow: 60_000 });
});

test('a file that looks cut off waits five times as long, but not a small one that only lacks its last line end', async () => {
  const { folder, drop } = landing();
  drop('whole.csv', 'tea,10');
  writeFileSync(join(folder, 'cut.csv'), 'id,units\nte');
  writeFileSync(join(folder, 'saved.csv'), 'id,units\r\ntea,1');
  writeFileSync(join(folder, 'buffer.csv'), 'id,units\ntea,'.padEnd(4096, '1'));
  writeFileSync(join(folder, 'saved.jsonl'), '{"id":"tea"}');
  writeFileSync(join(folder, 'cut.jsonl'), '{"id":"tea"}\n{"id"');
  writeFileSync(join(folder, 'list.json'), '[]');
  const waits = new WriteTracker(1000).observe(await listFiles(folder, {}), 0);
  expect(Object.fromEntries(waits)).toEqual({
    'whole.csv': 1000,
    'cut.csv': 5000,
    'saved.csv': 1000,
    'buffer.csv': 5000,
    'saved.jsonl': 1000,
    'cut.jsonl': 5000,
    'list.json': 1000,
  });
});

test('a file waits for an earlier one of its date that was already being written, and for no other', () => {
  const file = (name, businessDate, wait, firstSeen) => ({ name, businessDate, wait, firstSeen, size: 1 });
  const pending = [
    file('a', 'mon', 500, 10),
    file('b', 'mon', 0, 10),
    file('c', 'mon', 0, 9),
    file('d', 'tue', 0, 10),
  ];
  expect(readyFiles(pending).map(({ name }) => name)).toEqual(['c', 'd']);
});
