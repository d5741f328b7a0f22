import { createReadStream } from 'node:fs';
import type { BaselineName } from './baselines.js';
import type { Layout } from './layout.js';

/** `table` is the table `staging` in the same database. */
export type Feed = 'csv' | 'jsonLines' | 'parquet' | 'objects' | 'table';

export type Rival = BaselineName | 'DuckDB';

/** What a timed process is to do. It is its one argument, as JSON. */
export interface Job {
  readonly url: string;
  /** DuckDB's database. */
  readonly databaseFile: string;
  readonly table: string;
  readonly layout: Layout;
  readonly feed: Feed;
  readonly file: string;
  readonly date: string;
  readonly step: 'first' | 'daily' | 'delta';
  /** Unset, RED does the job. */
  readonly rival?: Rival;
  /** A run for RED to reverse, instead of loading. */
  readonly reverse?: number;
}

/** What a timed process prints. */
export interface Report {
  /** From connecting to having closed. */
  readonly connectedSeconds: number;
  /** The time for making the objects, which is no part of the load. */
  readonly preparingSeconds: number;
  readonly cpuSeconds: number;
  /** The peak, less what the objects take. */
  readonly megabytes: number;
  readonly run?: { readonly id: number; readonly counts: object } | undefined;
}

export const job: Job = JSON.parse(process.argv[2] ?? '');

export async function* jsonLinesParts(): AsyncGenerator<object[]> {
  const { createInterface } = await import('node:readline');
  const rows: object[] = [];
  for await (const line of createInterface({ input: createReadStream(job.file) }))
    if (rows.push(JSON.parse(line)) === 2000) yield rows.splice(0);
  yield rows;
}

export const objects: object[] = [];
const prepared = { seconds: 0, bytes: 0 };
if (job.feed === 'objects') {
  const [start, bytes] = [performance.now(), process.memoryUsage.rss()];
  for await (const part of jsonLinesParts()) objects.push(...part);
  prepared.seconds = (performance.now() - start) / 1000;
  prepared.bytes = process.memoryUsage.rss() - bytes;
}

export function report(start: number, run?: Report['run']): void {
  const { maxRSS, userCPUTime, systemCPUTime } = process.resourceUsage();
  const figures: Report = {
    connectedSeconds: (performance.now() - start) / 1000,
    preparingSeconds: prepared.seconds,
    cpuSeconds: (userCPUTime + systemCPUTime) / 1e6,
    megabytes: maxRSS / 1024 - prepared.bytes / 2 ** 20,
    run,
  };
  console.log(JSON.stringify(figures));
}
