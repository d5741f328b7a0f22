import { execFile } from 'node:child_process';
import { join } from 'node:path';
import { promisify } from 'node:util';
import { DuckDBInstance } from '@duckdb/node-api';
import { connect } from '@red/core';
import { historise } from '@red/historisation';
import postgres from 'postgres';
import { build } from 'tsup';
import { order, orders } from '../export/orders.js';
import { type BenchContext, type Comparison, median } from '../suite.js';

const programs = 'node_modules/.cache/red-bench';
const races = [
  ['parquet', 'bare', 'postgres.js and hyparquet-writer'],
  ['jsonl', 'bare', 'postgres.js and JSON.stringify'],
  ['csv', 'bare', 'postgres.js and papaparse'],
  ['csv', 'copy', "Postgres's COPY, which guards no formulas"],
] as const;

interface Measured {
  readonly seconds: number;
  readonly megabytes: number;
}

/** `exportTable` beside a cursor of postgres.js and a bare writer, each in a new process. DuckDB compares the files. */
export default async function* exporting({
  url,
  folder,
  rows,
  rounds,
}: BenchContext): AsyncGenerator<Comparison> {
  await build({
    entry: ['bench/export/exporting-process.ts'],
    outDir: programs,
    format: 'esm',
    target: 'node20',
    external: [/^@red\//, 'papaparse', 'postgres', 'hyparquet-writer'],
    config: false,
    silent: true,
  });
  const db = await connect(url);
  await historise(db, order, orders(rows), { businessDate: '2026-03-01' });
  await db.close();
  const sql = postgres(url, { max: 1 });
  await sql`vacuum analyze psa.orders`;
  await sql.end();
  const duckdb = await (await DuckDBInstance.create()).connect();

  async function measure(method: string, path: string): Promise<Measured> {
    const program = [`${programs}/exporting-process.js`, method, url, path];
    return JSON.parse((await promisify(execFile)(process.execPath, program)).stdout);
  }
  async function sumsOf(path: string): Promise<string> {
    const query = `select count(*), sum(id::bigint), sum(amount::decimal(18, 2)), max(customer) from '${path}'`;
    return JSON.stringify((await duckdb.runAndReadAll(query)).getRowsJson());
  }

  for (const [format, method, alternative] of races) {
    const [redPath, otherPath] = [join(folder, `red.${format}`), join(folder, `other.${format}`)];
    const [red, other]: [Measured[], Measured[]] = [[], []];
    for (let round = 0; round < rounds; round++) {
      red.push(await measure('red', redPath));
      other.push(await measure(method, otherPath));
    }
    if ((await sumsOf(redPath)) !== (await sumsOf(otherPath)))
      throw new Error(`RED and ${alternative} disagree.`);
    const peak = (all: Measured[]): number => Math.round(Math.max(...all.map(({ megabytes }) => megabytes)));
    yield {
      work: `Exporting ${rows} rows as ${format}`,
      alternative,
      redSeconds: median(red.map(({ seconds }) => seconds)),
      alternativeSeconds: median(other.map(({ seconds }) => seconds)),
      ...(method === 'bare' && { target: 1 }),
      note: `${peak(red)} MB against ${peak(other)} MB`,
    };
  }
}
