import { execFile } from 'node:child_process';
import { join } from 'node:path';
import { promisify } from 'node:util';
import { build } from 'tsup';
import { writeFiles } from '../files/write-files.js';
import { type BenchContext, type Comparison, median } from '../suite.js';

const programs = 'node_modules/.cache/red-bench';
const libraries = {
  csv: 'papaparse',
  jsonl: 'readline and JSON.parse',
  json: '@streamparser/json',
  parquet: 'hyparquet',
  xlsx: 'read-excel-file',
  zip: 'yauzl and papaparse',
  xml: 'saxen',
  txt: 'readline and slice',
};

interface Measured {
  readonly seconds: number;
  readonly sums: string;
  readonly megabytes: number;
}

async function measure(method: 'red' | 'bare', path: string): Promise<Measured> {
  const { stdout } = await promisify(execFile)(process.execPath, [
    `${programs}/reading-process.js`,
    method,
    path,
  ]);
  return JSON.parse(stdout);
}

/**
 * Each file connector beside a bare library, in a new process. A file a quarter the size shows if memory grows.
 * `RED_BENCH_FORMATS=zip,xml` runs only those.
 */
export default async function files({ folder, rows, rounds }: BenchContext): Promise<Comparison[]> {
  await build({
    entry: ['bench/files/reading-process.ts'],
    outDir: programs,
    format: 'esm',
    target: 'node20',
    external: [
      /^@red\//,
      'papaparse',
      '@streamparser/json',
      /^hyparquet/,
      /^read-excel-file/,
      'saxen',
      'yauzl',
    ],
    config: false,
    silent: true,
  });
  const sheetRows = Math.ceil(rows / 10);
  const wanted = process.env.RED_BENCH_FORMATS?.split(',') ?? Object.keys(libraries);
  const streamed = wanted.filter((format) => format !== 'xlsx');
  writeFiles(join(folder, 'whole'), rows, streamed);
  writeFiles(join(folder, 'quarter'), Math.ceil(rows / 4), streamed);
  if (wanted.includes('xlsx')) writeFiles(join(folder, 'sheet'), sheetRows, ['xlsx']);

  const comparisons: Comparison[] = [];
  for (const [format, alternative] of Object.entries(libraries)) {
    if (!wanted.includes(format)) continue;
    const isSheet = format === 'xlsx';
    const path = join(folder, `${isSheet ? 'sheet' : 'whole'}.${format}`);
    const [red, bare]: [Measured[], Measured[]] = [[], []];
    for (let round = 0; round < rounds; round++) {
      red.push(await measure('red', path));
      bare.push(await measure('bare', path));
    }
    if (new Set([...red, ...bare].map(({ sums }) => sums)).size > 1)
      throw new Error(`RED and ${alternative} disagree.`);
    const quarter = isSheet ? undefined : await measure('red', join(folder, `quarter.${format}`));
    const megabytes = Math.round(median(red.map((each) => each.megabytes)));
    comparisons.push({
      work: `Reading ${isSheet ? sheetRows : rows} rows of ${format}`,
      alternative,
      redSeconds: median(red.map(({ seconds }) => seconds)),
      alternativeSeconds: median(bare.map(({ seconds }) => seconds)),
      target: 0.8,
      note: `${megabytes} MB${quarter ? `; ${Math.round(quarter.megabytes)} MB for a quarter` : ''}`,
    });
  }
  return comparisons;
}
