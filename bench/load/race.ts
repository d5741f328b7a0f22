import { execFile } from 'node:child_process';
import { createReadStream, rmSync } from 'node:fs';
import { join } from 'node:path';
import { pipeline } from 'node:stream/promises';
import { promisify } from 'node:util';
import postgres, { type Sql } from 'postgres';
import { build } from 'tsup';
import { writeParquet } from '../files/write-files.js';
import { type BenchContext, type Comparison, median, seconds } from '../suite.js';
import { baselinesOf, declarationsOf } from './baselines.js';
import { Extracts } from './extracts.js';
import type { Feed, Job, Report, Rival } from './job.js';
import type { Layout } from './layout.js';
import { ordersPerCustomer, shapes } from './shapes.js';

const programs = 'node_modules/.cache/red-bench';
let built: Promise<void> | undefined;

interface Measured extends Report {
  /** From the start of the process to its exit, less the time for making objects. */
  readonly seconds: number;
}

export interface Course {
  readonly shape?: keyof typeof shapes;
  readonly feed?: Feed;
  readonly rows?: number;
  readonly against?: readonly Rival[];
}

type Run = NonNullable<Report['run']>;

export const dateOf = (day: number): string => new Date(Date.UTC(2026, 0, day)).toISOString().slice(0, 10);

export const currentInRed = `psb.subject_ta where bdate_to = '9999-12-31'`;

/** Its one value starts with the number of rows. Decimals are hashed as text, so that their scale counts. */
export function checksumQuery({ columns }: Layout, relation: string): string {
  const values = Object.entries(columns).map(([name, type]) => (type === 'numeric' ? `${name}::text` : name));
  return `select count(*) || ' ' || sum(hash_record_extended(row(${values}), 0)) as sum from ${relation}`;
}

/** One table, loaded day by day by RED and its rivals in turn. Each load is a new process. */
export class Race {
  readonly extracts: Extracts;
  readonly sql: Sql;
  day: number = 0;
  readonly #job: Omit<Job, 'date'>;
  readonly #against: readonly Rival[];
  readonly #measured = new Map<string, Measured[]>();
  /** Whose tables have been written since the last vacuum. */
  #wrote: Rival | 'RED' | undefined;

  constructor(context: BenchContext, course: Course) {
    const { shape = 'customer', feed = 'csv', rows = context.rows, against = ['dbt-style'] } = course;
    const { url, folder } = context;
    this.extracts = new Extracts(rows, shapes[shape]);
    this.sql = postgres(url, { max: 1, onnotice: () => {}, connection: { TimeZone: 'UTC' } });
    const files = { file: join(folder, 'extract'), databaseFile: join(folder, 'history.duckdb') };
    this.#job = { url, ...files, table: 'subject', layout: shapes[shape], feed, step: 'daily' };
    this.#against = against;
  }

  /** Starts anew. */
  async first(): Promise<Run> {
    await this.sql.unsafe(`
      drop schema if exists adm, tsa, psa, psb cascade; drop table if exists snapshot, bitemporal
      ${this.day === 0 ? ', staging' : ''}`);
    rmSync(this.#job.databaseFile, { force: true });
    this.#wrote = undefined;
    if (this.day === 0) await this.deliver();
    this.day = 1;
    if (this.#job.layout.reference) await this.#loadCustomers();
    return this.#loadAll('first', 'first');
  }

  /** Loads the extracts as they are now, or only a delta of them, as the next day's. */
  async next(label: string, delta?: Extracts): Promise<Run> {
    await this.deliver(delta);
    // Every other date stays free for a late delivery.
    this.day += 2;
    return this.#loadAll(label, delta ? 'delta' : 'daily');
  }

  async days(label: string, count: number): Promise<void> {
    for (let day = 0; day < count; day++) {
      this.extracts.nextDay();
      await this.next(label);
    }
  }

  async deliver(extracts: Extracts = this.extracts, file: string = this.#job.file): Promise<void> {
    const { feed } = this.#job;
    if (feed === 'parquet') writeParquet(extracts, file);
    else if (feed === 'jsonLines' || feed === 'objects') extracts.writeJsonLines(file);
    else extracts.write(file);
    if (feed !== 'table') return;
    await this.#copyInto('staging', file, 'logged');
    await this.sql`vacuum analyze staging`;
  }

  async measure(label: string, job: Partial<Job> = {}): Promise<Run> {
    built ??= buildPrograms();
    await built;
    await this.#passNight();
    const { rival } = job;
    const program = `${programs}/${rival ? (rival === 'DuckDB' ? 'duckdb' : 'baseline') : 'red'}-process.js`;
    const argument = JSON.stringify({ ...this.#job, date: dateOf(this.day), ...job });
    let output = '';
    const processSeconds = await seconds(async () => {
      // A direct child would report this process's peak memory as its own.
      const command = ['-c', '"$@"; exit', 'sh', process.execPath, program, argument];
      output = (await promisify(execFile)('sh', command)).stdout;
    });
    this.#wrote = rival ?? 'RED';
    const report: Report = JSON.parse(output);
    const name = `${label} ${this.#wrote}`;
    const result: Measured = { ...report, seconds: processSeconds - report.preparingSeconds };
    this.#measured.set(name, [...(this.#measured.get(name) ?? []), result]);
    return report.run as Run;
  }

  /** Of the current rows, RED's unless others are named. */
  async checksum(relation: string = currentInRed): Promise<string> {
    const [row] = await this.sql.unsafe(checksumQuery(this.extracts.shape, relation));
    return row?.sum;
  }

  /** For a race without rivals. */
  async checkSize(): Promise<void> {
    const [row] = await this.sql.unsafe(`select count(*) from ${currentInRed}`);
    if (Number(row?.count) !== this.extracts.size)
      throw new Error(`${row?.count} rows are current, not ${this.extracts.size}.`);
  }

  /** RED's median under a label, and the greatest memory of those processes. */
  red(label: string): { seconds: number; megabytes: number } {
    const megabytes = Math.round(Math.max(...this.#all(`${label} RED`, 'megabytes')));
    return { seconds: median(this.#all(`${label} RED`, 'seconds')), megabytes };
  }

  /** RED beside a rival or, where `other` is a label, beside its own time there. */
  compare(work: string, label: string, alternative: string, target?: number, other?: string): Comparison {
    const [ours, theirs] = [`${label} RED`, other ? `${other} RED` : `${label} ${alternative}`];
    const connected = (name: string): string => median(this.#all(name, 'connectedSeconds')).toPrecision(3);
    const { seconds: redSeconds, megabytes } = this.red(label);
    const memory = `${megabytes} MB${this.#job.feed === 'objects' ? ' beside the objects' : ''}`;
    return {
      work,
      alternative: alternative === 'DuckDB' ? 'DuckDB (another engine, one time axis)' : alternative,
      redSeconds,
      alternativeSeconds: median(this.#all(theirs, 'seconds')),
      target,
      note: `${connected(ours)} s and ${connected(theirs)} s from connecting to closing; ${memory}`,
    };
  }

  #all(name: string, figure: 'seconds' | 'connectedSeconds' | 'megabytes'): number[] {
    return (this.#measured.get(name) ?? []).map((each) => each[figure]);
  }

  /** As after a night: the tables are vacuumed, and the first change to each page is logged in full. */
  async #passNight(): Promise<void> {
    const { sql } = this;
    if (this.#wrote === 'RED') {
      const [tables] = await sql`
        select string_agg(relid::regclass::text, ', ') as names from pg_stat_user_tables where schemaname <> 'public'`;
      await sql.unsafe(`vacuum analyze ${tables?.names}`);
    } else if (this.#wrote && this.#wrote !== 'DuckDB')
      await sql.unsafe(`vacuum analyze ${baselinesOf[this.#wrote](this.#job.layout).table}`);
    await sql`checkpoint`;
  }

  async #loadCustomers(): Promise<void> {
    const file = `${this.#job.file}-customers`;
    new Extracts(Math.ceil(this.extracts.size / ordersPerCustomer)).write(file);
    await this.measure('untimed', { table: 'customer', layout: shapes.customer, feed: 'csv', file });
  }

  async #copyInto(table: string, file: string, kind: 'logged' | 'unlogged'): Promise<void> {
    await this.sql.unsafe(`
      drop table if exists ${table};
      create ${kind === 'logged' ? '' : kind} table ${table} (${declarationsOf(this.#job.layout)})`);
    const copy = await this.sql.unsafe(`copy ${table} from stdin (format csv, header)`).writable();
    await pipeline(createReadStream(file), copy);
  }

  async #checksumOf(rival: Rival): Promise<string> {
    if (rival !== 'DuckDB') return this.checksum(baselinesOf[rival](this.#job.layout).current);
    const { exportFromDuckDb } = await import('./duckdb.js');
    const file = `${this.#job.file}-exported`;
    await exportFromDuckDb(this.#job.databaseFile, file);
    await this.#copyInto('exported', file, 'unlogged');
    const checksum = await this.checksum('exported');
    await this.sql`drop table exported`;
    return checksum;
  }

  async #loadAll(label: string, step: Job['step']): Promise<Run> {
    const run = await this.measure(label, { step });
    let ours: string | undefined;
    for (const rival of this.#against) {
      await this.measure(label, { step, rival });
      ours ??= await this.checksum();
      if ((await this.#checksumOf(rival)) !== ours)
        throw new Error(`RED and ${rival} disagree on ${dateOf(this.day)}.`);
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
    entry: ['red', 'baseline', 'duckdb'].map((name) => `bench/load/${name}-process.ts`),
    outDir: programs,
    format: 'esm',
    splitting: false,
    target: 'node20',
    external: [/^@red\//, 'postgres', 'hyparquet', '@duckdb/node-api'],
    config: false,
    silent: true,
  });
}
