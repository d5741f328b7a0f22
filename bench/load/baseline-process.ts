import { createReadStream } from 'node:fs';
import { pipeline } from 'node:stream/promises';
import postgres from 'postgres';
import { baselines, declarations } from './baselines.js';

// Arguments: URL FILE DATE BASELINE first|daily
const [url = '', file = '', date = '', name, step] = process.argv.slice(2);
const start = performance.now();
const sql = postgres(url, { max: 1 });

await sql.begin(async (tx): Promise<void> => {
  await tx.unsafe(`set local work_mem = '256MB'; create unlogged table staging (${declarations})`);
  const copy = await tx`copy staging from stdin (format csv, header)`.writable();
  await pipeline(createReadStream(file, { highWaterMark: 2 ** 20 }), copy);
  const baseline = baselines[name as keyof typeof baselines];
  await tx.unsafe(`analyze staging; ${baseline[step as 'first' | 'daily'](date)}; drop table staging`);
});
await sql.end();
console.log(JSON.stringify({ seconds: (performance.now() - start) / 1000 }));
