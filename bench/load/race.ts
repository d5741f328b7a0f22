import { execFile } from 'node:child_process';
import { createReadStream } from 'node:fs';
import { join } from 'node:path';
import { pipeline } from 'node:stream/promises';
import { promisify } from 'node:util';
import postgres, { type Sql } from 'postgres';
import { build } from 'tsup';
import { writeParquet } from '../files/write-files.js';
import { type BenchContext, type Comparison, median, seconds } from '../suite.js';
import { type BaselineName, baselinesOf, declarationsOf } from './baselines.js';
import { Extracts } from './extracts.js';
import type { Feed, Job } from './job.js';
import { type Shape, shapes } from './shapes.js';

const programs = 'node_modules/.cache/red-bench';
let built: Promise<void> | undefined;

interface Measured {
  /** From connecting to having closed, and from the start of the process to its exit. */
  readonly seconds: number;
  readonly processSeconds: number;
  readonly run: number;
  readonly megabytes: number;
}

export interface Course {
  readonly shape?: Job['shape'];
  readonly feed?: Feed;
  readonly rows?: number;
  readonly against?: readonly BaselineName[];
}

export const dateOf = (day: number): string => new Date(Date.UTC(2026, 0, day)).toISOString().slice(0, 10);

export const currentInRed = `psb.subject_ta where bdate_to = '9999-12-31'`;

/** Its one value starts with the number of rows. */
export const checksumQuery = ({ columns }: Shape, relation: string): string =>
  `select count(*) || ' ' || sum(hashtextextended(row(${Object.keys(columns)})::text, 0)) as sum from ${relation}`;

/** One table, loaded day by day by RED and the baselines in turn. Each load is a new process. */
export class Race {
  readonly extracts: Extracts;
  readonly sql: Sql;
  day: number = 0;
  readonly #job: Omit<Job, 'date'>;
  readonly #against: readonly BaselineName[];
  readonly #measured = new Map<string, Measured[]>();

  constructor(context: BenchContext, course: Course) {
    const { shape = 'customer', feed = 'csv', rows = context.rows, against = ['dbt-style'] } = course;
    this.extracts = new Extracts(rows, shapes[shape]);
    this.sql = postgres(context.url, { max: 1, onnotice: () => {} });
    this.#job = { url: context.url, shape, feed, file: join(context.folder, 'extract') };
    this.#against = against;
  }

  /** Starts anew, from a CSV file whatever the feed. */
  async first(): Promise<void> {
    await this.sql.unsafe(`
      drop schema if exists adm, tsa, psa, psb cascade; drop table if exists snapshot, bitemporal, staging`);
    if (this.day === 0) this.extracts.write(this.#job.file);
    this.day = 1;
    await this.#loadAll('first', 'first', { feed: 'csv' });
  }

  /** Loads the extracts as they are now, as the next day's. Gives RED's run. */
  async next(label: string): Promise<number> {
    await this.deliver();
    // Every other date stays free for a late delivery.
    this.day += 2;
    return this.#loadAll(label, 'daily');
  }

  async days(label: string, count: number): Promise<void> {
    for (let day = 0; day < count; day++) {
      this.extracts.nextDay();
      await this.next(label);
    }
  }

  async deliver(extracts: Extracts = this.extracts): Promise<void> {
    const { sql } = this;
    const { feed, file } = this.#job;
    if (feed === 'parquet') writeParquet(extracts, file);
    else if (feed === 'jsonLines' || feed === 'objects') extracts.writeJsonLines(file);
    else extracts.write(file);
    if (feed !== 'table') return;
    await sql.unsafe(
      `drop table if exists staging; create table staging (${declarationsOf(extracts.shape)})`,
    );
    await pipeline(
      createReadStream(file),
      await sql`copy staging from stdin (format csv, header)`.writable(),
    );
  }

  async measure(label: string, job: Partial<Job> = {}): Promise<number> {
    built ??= buildPrograms();
    await built;
    // As after a night: the tables are vacuumed, and the first change to each page is logged in full.
    await this.sql`vacuum analyze`;
    await this.sql`checkpoint`;
    const program = `${programs}/${job.baseline ? 'baseline' : 'red'}-process.js`;
    const argument = JSON.stringify({ ...this.#job, date: dateOf(this.day), ...job });
    let output = '';
    const processSeconds = await seconds(async () => {
      // A direct child would report this process's peak memory as its own.
      const command = ['-c', '"$@"; exit', 'sh', process.execPath, program, argument];
      output = (await promisify(execFile)('sh', command)).stdout;
    });
    const result: Measured = { ...JSON.parse(output), processSeconds };
    const name = `${label} ${job.baseline?.name ?? 'RED'}`;
    this.#measured.set(name, [...(this.#measured.get(name) ?? []), result]);
    return result.run;
  }

  /** Of the current rows, RED's unless others are named. */
  async checksum(relation: string = currentInRed): Promise<string> {
    const [row] = await this.sql.unsafe(checksumQuery(this.extracts.shape, relation));
    return row?.sum;
  }

  /** RED's median under a label, and the greatest memory of those processes. */
  red(label: string): { seconds: number; megabytes: number } {
    const megabytes = Math.round(Math.max(...this.#all(`${label} RED`, 'megabytes')));
    return { seconds: median(this.#all(`${label} RED`, 'seconds')), megabytes };
  }

  /** RED beside a baseline or, where `other` is a label, beside its own time there. */
  compare(work: string, label: string, alternative: string, target?: number, other?: string): Comparison {
    const [ours, theirs] = [`${label} RED`, other ? `${other} RED` : `${label} ${alternative}`];
    const withStart = median(this.#all(theirs, 'processSeconds')) / median(this.#all(ours, 'processSeconds'));
    const { seconds: redSeconds, megabytes } = this.red(label);
    return {
      work,
      alternative,
      redSeconds,
      alternativeSeconds: median(this.#all(theirs, 'seconds')),
      target,
      // Such a process spends its start on making the objects.
      note: this.#job.feed === 'objects' ? '' : `${withStart.toFixed(2)} with start-up; ${megabytes} MB`,
    };
  }

  #all(name: string, figure: keyof Measured): number[] {
    return (this.#measured.get(name) ?? []).map((each) => each[figure]);
  }

  async #loadAll(label: string, step: 'first' | 'daily', job: Partial<Job> = {}): Promise<number> {
    const run = await this.measure(label, job);
    for (const name of this.#against) {
      await this.measure(label, { ...job, baseline: { name, step } });
      if ((await this.checksum(baselinesOf[name](this.extracts.shape).current)) !== (await this.checksum()))
        throw new Error(`RED and ${name} disagree on ${dateOf(this.day)}.`);
    }
    return run;
  }
}

export async function withRace<Result>(
  context: BenchContext,
  course: Course,
  work: (race: Race) => Promise<Result>,
): Promise<Result> {
  const race = new Race(context, course);
  return work(race).finally(() => race.sql.end());
}

function buildPrograms(): Promise<void> {
  return build({
    entry: ['bench/load/red-process.ts', 'bench/load/baseline-process.ts'],
    outDir: programs,
    format: 'esm',
    target: 'node20',
    external: [/^@red\//, 'postgres', 'hyparquet'],
    config: false,
    silent: true,
  });
}
