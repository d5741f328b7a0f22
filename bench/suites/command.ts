import { spawn } from 'node:child_process';
import { createHash } from 'node:crypto';
import { once } from 'node:events';
import { join, resolve } from 'node:path';
import { build } from 'tsup';
import { Extracts } from '../load/extracts.js';
import { type BenchContext, type Comparison, median, seconds } from '../suite.js';

const bin = resolve('packages/cli/bin/red.js');
const programs = resolve('node_modules/.cache/red-bench');
const helpBudget = 0.15;

/** Times a process from start to end, and gives a digest of what it printed. */
async function timed(args: readonly string[], cwd: string): Promise<{ time: number; digest: string }> {
  const hash = createHash('sha256');
  let messages = '';
  const time = await seconds(async () => {
    const child = spawn(process.execPath, args, { cwd });
    child.stdout.on('data', (chunk) => hash.update(chunk));
    child.stderr.on('data', (chunk) => {
      messages += chunk;
    });
    const [code] = await once(child, 'close');
    if (code !== 0) throw new Error(`${args[1]} failed: ${messages}`);
  });
  return { time, digest: hash.digest('hex') };
}

async function help(folder: string): Promise<Comparison> {
  const [ours, bare]: [number[], number[]] = [[], []];
  for (let round = 0; round < 15; round++) {
    ours.push((await timed([bin, '--help'], folder)).time);
    bare.push((await timed(['--eval', ''], folder)).time);
  }
  const [redSeconds, alternativeSeconds] = [median(ours), median(bare)];
  return {
    work: 'red --help',
    alternative: 'a bare Node start',
    redSeconds,
    alternativeSeconds,
    target: alternativeSeconds / (alternativeSeconds + helpBudget),
    note: `${Math.round((redSeconds - alternativeSeconds) * 1000)} ms more, of ${helpBudget * 1000} allowed`,
  };
}

/** The command beside a program that does the same through the library, each as a whole process. */
export default async function command({ url, folder, rows, rounds }: BenchContext): Promise<Comparison[]> {
  await build({
    entry: ['bench/command/library-process.ts'],
    outDir: programs,
    format: 'esm',
    target: 'node20',
    external: [/^@red\//],
    config: false,
    silent: true,
  });
  const extracts = new Extracts(rows);
  extracts.write(join(folder, 'first.csv'));
  extracts.nextDay();
  extracts.write(join(folder, 'daily.csv'));

  const steps = [
    { work: 'red load, first', verb: 'load', date: '2026-03-01', file: 'first.csv' },
    { work: 'red load, daily', verb: 'load', date: '2026-03-02', file: 'daily.csv' },
    { work: 'red show --format json', verb: 'show', date: '2026-03-02', file: '' },
  ].map((step) => ({ ...step, red: [] as number[], library: [] as number[] }));

  for (let round = 0; round < rounds; round++) {
    for (const step of steps) {
      const { verb, date, file } = step;
      const flags =
        verb === 'load'
          ? [file, '--table', 'customer', '--key', 'id', '--date', date]
          : ['customer', '--on', date, '--format', 'json'];
      const methods = {
        red: [bin, verb, ...flags, '--db', url, '--prefix', `red${round}`],
        library: [join(programs, 'library-process.js'), verb, url, `library${round}`, date, file],
      };
      const digests = new Set<string>();
      for (const method of round % 2 ? (['library', 'red'] as const) : (['red', 'library'] as const)) {
        const { time, digest } = await timed(methods[method], folder);
        step[method].push(time);
        digests.add(digest);
      }
      if (digests.size > 1) throw new Error(`The command and the library disagree on ${step.work}.`);
    }
  }

  return [
    await help(folder),
    ...steps.map(({ work, red, library }) => ({
      work: `${work}, ${rows} rows`,
      alternative: 'a program on the library',
      redSeconds: median(red),
      alternativeSeconds: median(library),
    })),
  ];
}
