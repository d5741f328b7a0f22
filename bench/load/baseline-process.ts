import { createReadStream } from 'node:fs';
import { pipeline } from 'node:stream/promises';
import postgres from 'postgres';
import { type BaselineName, baselinesOf, dbtStyle, stagingOf } from './baselines.js';
import { csvField } from './csv-text.js';
import { job, jsonLinesParts, objects, report } from './job.js';

/** Each part is sent while the next is being made. */
async function* asCsv(parts: Iterable<object[]> | AsyncIterable<object[]>): AsyncGenerator<string> {
  yield 'header\n';
  for await (const rows of parts)
    yield rows.map((row) => `${Object.values(row).map(csvField).join(',')}\n`).join('');
}

function* objectParts(): Generator<object[]> {
  for (let start = 0; start < objects.length; start += 2000) yield objects.slice(start, start + 2000);
}

async function* parquetParts(): AsyncGenerator<object[]> {
  const { asyncBufferFromFile, parquetMetadataAsync, parquetReadObjects } = await import('hyparquet');
  const file = await asyncBufferFromFile(job.file);
  const metadata = await parquetMetadataAsync(file);
  let rowStart = 0;
  for (const group of metadata.row_groups) {
    const rowEnd = rowStart + Number(group.num_rows);
    const rows = await parquetReadObjects({ file, metadata, rowStart, rowEnd });
    // The library gives a decimal as a double.
    for (const row of rows) row.balance = row.balance.toFixed(2);
    yield rows;
    rowStart = rowEnd;
  }
}

const feeds = {
  csv: () => createReadStream(job.file, { highWaterMark: 2 ** 20 }),
  objects: () => asCsv(objectParts()),
  jsonLines: () => asCsv(jsonLinesParts()),
  parquet: () => asCsv(parquetParts()),
};

const { layout, step, date } = job;
const statements =
  step === 'delta'
    ? dbtStyle(layout, false).daily(date)
    : baselinesOf[job.rival as BaselineName](layout)[step](date);
const start = performance.now();
const sql = postgres(job.url, { max: 1 });
await sql.begin(async (tx): Promise<void> => {
  await tx.unsafe(`set local work_mem = '256MB'`);
  if (job.feed === 'table') {
    await tx.unsafe(statements);
    return;
  }
  const { create, copy, analyze, drop } = stagingOf(layout);
  await tx.unsafe(create);
  await pipeline(feeds[job.feed](), await tx.unsafe(copy).writable());
  await tx.unsafe(`${analyze}; ${statements}; ${drop}`);
});
await sql.end();
report(start);
