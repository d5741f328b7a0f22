import { deepStrictEqual, strictEqual } from 'node:assert';
import { mkdirSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { setTimeout } from 'node:timers/promises';
import { apply, defineWarehouse, runJobs, startWorker } from '@red/automation';
import { datedFiles } from '@red/connectors';
import { connect, defineTable, type SqlDatabase, sql } from '@red/core';
import { openEmbedded } from '@red/embedded';
import { backfill, read } from '@red/historisation';
import { type BenchContext, type Comparison, median, seconds } from '../suite.js';

const item = defineTable({ name: 'item', key: ['id'], columns: { id: 'integer', units: 'integer' } });
const promisedSeconds = 2;

function writeItems(path: string, count: number, units: number): void {
  writeFileSync(path, `id,units\n${Array.from({ length: count }, (_, id) => `${id},${units}\n`).join('')}`);
}

const dayOf = (index: number): string => new Date(Date.UTC(2026, 0, 1 + index)).toISOString().slice(0, 10);

/** From the end of writing a file until a query of PSV shows it, with every setting at its default. */
async function latency(db: SqlDatabase, folder: string, drops: number): Promise<Comparison> {
  mkdirSync(folder);
  const [{ role }] = (await db.query(sql`select current_user as role`)) as [{ role: string }];
  const sources = { items: { table: item, folder } };
  const worker = await startWorker(
    db,
    defineWarehouse({ tables: [item], sources, grants: [{ role, table: item }] }),
  );
  const times: number[] = [];
  for (let drop = 0; drop < drops; drop++) {
    // So that drops meet the worker at different points of its pauses.
    await setTimeout(137 * drop);
    writeItems(join(folder, `${dayOf(drop)}.csv`), 100, drop);
    const shown = sql`select 1 from ${db.name('psv', 'item')} where units = ${drop}`;
    times.push(
      await seconds(async () => {
        for (let looks = 0; (await db.query(shown)).length < 100; looks++) {
          strictEqual(looks < 3000, true, 'The file was not loaded');
          await setTimeout(10);
        }
      }),
    );
  }
  await worker.stop();
  await db.close();
  return {
    work: `From dropping a file of 100 rows to reading it in PSV (${db.engine}), the slowest of ${drops}`,
    alternative: 'The limit',
    redSeconds: Math.max(...times),
    alternativeSeconds: promisedSeconds,
    target: 1,
    note: `Median ${median(times).toFixed(2)} s, of which 1 s is the quiet time`,
  };
}

/** A folder's job beside `backfill`, which keeps no record of files and shares nothing with other workers. */
async function folderJob(
  { url, folder: base, rounds }: BenchContext,
  {
    work,
    files,
    rows,
    automaticChanges,
  }: { work: string; files: number; rows: number; automaticChanges: boolean },
): Promise<Comparison> {
  const folder = join(base, `files${files}`);
  mkdirSync(folder);
  for (let day = 0; day < files; day++) writeItems(join(folder, `${dayOf(day)}.csv`), rows, day);
  const sources = { items: { table: item, folder, quiet: 0 } };
  const warehouse = defineWarehouse({ tables: [item], sources, automaticChanges });

  const [ours, theirs]: [number[], number[]] = [[], []];
  for (let round = 0; round < rounds; round++) {
    const byJob = await connect(url, { prefix: `job${files}_${round}` });
    const byHand = await connect(url, { prefix: `hand${files}_${round}` });
    await apply(byJob, warehouse);
    await apply(byHand, defineWarehouse({ tables: [item] }));
    ours.push(await seconds(() => runJobs(byJob, warehouse)));
    theirs.push(await seconds(async () => backfill(byHand, item, await datedFiles(folder))));
    deepStrictEqual(await read(byJob, item), await read(byHand, item));
    await Promise.all([byJob.close(), byHand.close()]);
  }
  return {
    work,
    alternative: 'backfill() as the owner',
    redSeconds: median(ours),
    alternativeSeconds: median(theirs),
  };
}

export default async function automation(context: BenchContext): Promise<Comparison[]> {
  const { url, folder, rows, rounds } = context;
  const drops = 2 * rounds;
  const firstLoad = `A first load of ${rows.toLocaleString('en')} rows that needs no DDL rights`;
  return [
    await latency(await connect(url), join(folder, 'server'), drops),
    await latency(await openEmbedded(join(folder, 'database')), join(folder, 'embedded'), drops),
    await folderJob(context, {
      work: 'A landing folder of 100 small files',
      files: 100,
      rows: 100,
      automaticChanges: true,
    }),
    await folderJob(context, { work: firstLoad, files: 1, rows, automaticChanges: false }),
  ];
}
