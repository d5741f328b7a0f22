import { execFile } from 'node:child_process';
import { join } from 'node:path';
import { promisify } from 'node:util';
import postgres from 'postgres';
import { build } from 'tsup';
import { baselines } from '../load/baselines.js';
import { columns, Extracts } from '../load/extracts.js';
import { type BenchContext, type Comparison, median, seconds } from '../suite.js';

const programs = 'node_modules/.cache/red-bench';

interface Measured {
  /** From connecting to having closed, and from the start of the process to its exit. */
  readonly seconds: number;
  readonly processSeconds: number;
  readonly run: number;
  readonly megabytes: number;
}

/** From a CSV file to committed history. Each load is a new process. */
export default async function load({ url, folder, rows, rounds }: BenchContext): Promise<Comparison[]> {
  const entry = ['bench/load/red-process.ts', 'bench/load/baseline-process.ts'];
  await build({
    entry,
    outDir: programs,
    format: 'esm',
    target: 'node20',
    external: [/^@red\//, 'postgres'],
    config: false,
    silent: true,
  });
  const sql = postgres(url, { max: 1, onnotice: () => {} });
  const file = join(folder, 'customers.csv');
  const measured = new Map<string, Measured[]>();

  async function measure(label: string, program: string, ...args: string[]): Promise<Measured> {
    // As after a night: the tables are vacuumed, and the first change to each page is logged in full.
    await sql`vacuum analyze`;
    await sql`checkpoint`;
    let output = '';
    const time = await seconds(async () => {
      output = (
        await promisify(execFile)(process.execPath, [`${programs}/${program}-process.js`, url, ...args])
      ).stdout;
    });
    const result: Measured = { ...JSON.parse(output), processSeconds: time };
    measured.set(label, [...(measured.get(label) ?? []), result]);
    return result;
  }

  async function checksum(relation: string): Promise<string> {
    const [row] = await sql.unsafe(`
      select count(*) || ' ' || sum(hashtextextended(row(${Object.keys(columns)})::text, 0)) as sum from ${relation}`);
    return row?.sum;
  }

  const ours = `psb.customer_ta where bdate_to = '9999-12-31'`;
  async function loadAll(step: 'first' | 'daily', day: number): Promise<Measured> {
    const date = new Date(Date.UTC(2026, 0, day)).toISOString().slice(0, 10);
    const result = await measure(`${step} RED`, 'red', file, date);
    for (const [name, { current }] of Object.entries(baselines)) {
      await measure(`${step} ${name}`, 'baseline', file, date, name, step);
      if ((await checksum(current)) !== (await checksum(ours)))
        throw new Error(`RED and ${name} disagree on ${date}.`);
    }
    return result;
  }

  try {
    const extracts = new Extracts(rows);
    extracts.write(file);
    for (let round = 0; round < rounds; round++) {
      await sql.unsafe(
        'drop schema if exists adm, tsa, psa, psb cascade; drop table if exists snapshot, bitemporal',
      );
      await loadAll('first', 1);
    }
    const undo: { run: number; before: string }[] = [];
    for (let round = 0; round < rounds; round++) {
      extracts.nextDay();
      extracts.write(file);
      const before = await checksum(ours);
      undo.unshift({ before, run: (await loadAll('daily', round + 2)).run });
    }
    for (const { run, before } of undo) {
      await measure('reversal RED', 'red', String(run));
      if ((await checksum(ours)) !== before)
        throw new Error(`Reversing run ${run} did not restore the day before.`);
    }
  } finally {
    await sql.end();
  }

  const all = (label: string, figure: keyof Measured): number[] =>
    (measured.get(label) ?? []).map((each) => each[figure]);
  function compare(
    work: string,
    step: string,
    alternative: string,
    target?: number,
    label: string = `${step} ${alternative}`,
  ): Comparison {
    const withStart = median(all(label, 'processSeconds')) / median(all(`${step} RED`, 'processSeconds'));
    return {
      work,
      alternative,
      redSeconds: median(all(`${step} RED`, 'seconds')),
      alternativeSeconds: median(all(label, 'seconds')),
      target,
      note: `${withStart.toFixed(2)} with start-up; ${Math.round(Math.max(...all(`${step} RED`, 'megabytes')))} MB`,
    };
  }
  return [
    compare('Daily full CSV, 2% changed', 'daily', 'hand-tuned SQL', 2.5),
    compare('Daily full CSV, 2% changed', 'daily', 'dbt-style', 6),
    compare('First load', 'first', 'dbt-style', 0.75),
    compare('First load', 'first', 'hand-tuned SQL'),
    compare('Reversing a daily load', 'reversal', 'loading it', 1, 'daily RED'),
  ];
}
