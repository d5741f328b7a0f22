import { createReadStream } from 'node:fs';
import { createInterface } from 'node:readline';
import { pipeline } from 'node:stream/promises';
import postgres from 'postgres';
import { baselinesOf, declarationsOf } from './baselines.js';
import { csvField } from './extracts.js';
import { type Job, job, objects, report } from './job.js';
import { shapes } from './shapes.js';

const shape = shapes[job.shape];

/** Each part is sent while the next is being made. */
async function* asCsv(parts: Iterable<object[]> | AsyncIterable<object[]>): AsyncGenerator<string> {
  yield 'header\n';
  for await (const rows of parts)
    yield rows.map((row) => `${Object.values(row).map(csvField).join(',')}\n`).join('');
}

function* objectParts(): Generator<object[]> {
  for (let start = 0; start < objects.length; start += 2000) yield objects.slice(start, start + 2000);
}

async function* jsonLinesParts(): AsyncGenerator<object[]> {
  const rows: object[] = [];
  for await (const line of createInterface({ input: createReadStream(job.file) }))
    if (rows.push(JSON.parse(line)) === 2000) yield rows.splice(0);
  yield rows;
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

const { name, step } = job.baseline as NonNullable<Job['baseline']>;
const statements = baselinesOf[name](shape)[step](job.date);
const start = performance.now();
const sql = postgres(job.url, { max: 1 });
await sql.begin(async (tx): Promise<void> => {
  await tx.unsafe(`set local work_mem = '256MB'`);
  if (job.feed === 'table') {
    await tx.unsafe(statements);
    return;
  }
  await tx.unsafe(`create unlogged table staging (${declarationsOf(shape)})`);
  await pipeline(feeds[job.feed](), await tx`copy staging from stdin (format csv, header)`.writable());
  await tx.unsafe(`analyze staging; ${statements}; drop table staging`);
});
await sql.end();
report(start);
