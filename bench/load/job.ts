import { readFileSync } from 'node:fs';
import type { BaselineName } from './baselines.js';
import type { shapes } from './shapes.js';

/** `table` is the table `staging` in the same database. */
export type Feed = 'csv' | 'jsonLines' | 'parquet' | 'objects' | 'table';

/** What a timed process is to do. It is its one argument, as JSON. */
export interface Job {
  readonly url: string;
  readonly shape: keyof typeof shapes;
  readonly feed: Feed;
  readonly file: string;
  readonly date: string;
  readonly baseline?: { readonly name: BaselineName; readonly step: 'first' | 'daily' };
  /** A run for RED to reverse, instead of loading. */
  readonly reverse?: number;
}

export const job: Job = JSON.parse(process.argv[2] ?? '');

/** They are in memory before the clock starts. */
export const objects: object[] =
  job.feed === 'objects'
    ? readFileSync(job.file, 'utf8')
        .trim()
        .split('\n')
        .map((line) => JSON.parse(line))
    : [];

export function report(start: number, run?: number): void {
  const { maxRSS, userCPUTime, systemCPUTime } = process.resourceUsage();
  const seconds = (performance.now() - start) / 1000;
  const cpuSeconds = (userCPUTime + systemCPUTime) / 1e6;
  console.log(JSON.stringify({ seconds, cpuSeconds, run, megabytes: maxRSS / 1024 }));
}
