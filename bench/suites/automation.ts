import { strictEqual } from 'node:assert';
import { mkdirSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { setTimeout } from 'node:timers/promises';
import { apply, defineWarehouse, runJobs, startWorker } from '@red/automation';
import { datedFiles } from '@red/connectors';
import { connect, type SqlDatabase, sql } from '@red/core';
import { openEmbedded } from '@red/embedded';
import { backfill } from '@red/historisation';
import postgres from 'postgres';
import { Extracts } from '../load/extracts.js';
import type { Layout } from '../load/layout.js';
import { checksumQuery, currentInRed } from '../load/race.js';
import { redTable } from '../load/red-table.js';
import { shapes } from '../load/shapes.js';
import { type BenchContext, type Comparison, median, seconds } from '../suite.js';

const itemLayout: Layout = { key: ['id'], columns: { id: 'integer', units: 'integer' } };
const item = redTable(itemLayout, 'item');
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

interface Landing {
  readonly work: string;
  readonly layout: Layout;
  readonly files: number;
  readonly automaticChanges: boolean;
  readonly target?: number;
  write(path: string, day: number): void;
}

/** A folder's job beside `backfill`, which keeps no record of files and shares nothing with other workers. */
async function folderJob({ url, folder: base, rounds }: BenchContext, landing: Landing): Promise<Comparison> {
  const { work, layout, files, automaticChanges, target } = landing;
  const folder = join(base, `files${files}`);
  mkdirSync(folder);
  for (let day = 0; day < files; day++) landing.write(join(folder, `${dayOf(day)}.csv`), day);
  const table = redTable(layout);
  const sources = { landed: { table, folder, quiet: 0 } };
  const warehouse = defineWarehouse({ tables: [table], sources, automaticChanges });
  const owned = defineWarehouse({ tables: [table] });

  const admin = postgres(url, { max: 1, onnotice: () => {} });
  const checksums = new Set<string>();
  /** Each leaves nothing behind that the server would vacuum or write in the time of the next. */
  async function timeAnew(
    applied: typeof owned,
    load: (db: SqlDatabase) => Promise<unknown>,
  ): Promise<number> {
    const db = await connect(url, { prefix: 'job' });
    await apply(db, applied);
    await admin`checkpoint`;
    const time = await seconds(() => load(db)).finally(() => db.close());
    checksums.add((await admin.unsafe(checksumQuery(layout, `job_${currentInRed}`)))[0]?.sum);
    const [schemas] = await admin`
      select string_agg(nspname, ', ') as names from pg_namespace where starts_with(nspname, 'job_')`;
    await admin.unsafe(`drop schema ${schemas?.names} cascade`);
    return time;
  }

  const [ours, theirs]: [number[], number[]] = [[], []];
  try {
    for (let round = 0; round < rounds; round++) {
      ours.push(await timeAnew(warehouse, (db) => runJobs(db, warehouse)));
      theirs.push(await timeAnew(owned, async (db) => backfill(db, table, await datedFiles(folder))));
    }
  } finally {
    await admin.end();
  }
  strictEqual(checksums.size, 1, 'The job and backfill disagree');
  return {
    work,
    alternative: 'backfill() as the owner',
    redSeconds: median(ours),
    alternativeSeconds: median(theirs),
    target,
  };
}

export default async function* automation(context: BenchContext): AsyncGenerator<Comparison> {
  const { url, folder, rows, rounds } = context;
  const drops = 2 * rounds;
  yield await latency(await connect(url), join(folder, 'server'), drops);
  yield await latency(await openEmbedded(join(folder, 'database')), join(folder, 'embedded'), drops);
  yield await folderJob(context, {
    work: 'A landing folder of 100 small files',
    layout: itemLayout,
    files: 100,
    automaticChanges: true,
    write: (path, day) => writeItems(path, 100, day),
  });
  yield await folderJob(context, {
    work: `A first load of ${rows.toLocaleString('en')} customers with automaticChanges: false`,
    layout: shapes.customer,
    files: 1,
    automaticChanges: false,
    target: 1 / 1.5,
    write: (path) => new Extracts(rows).write(path),
  });
}
