/** One line of the benchmark's report: RED beside an alternative, both measured in this run. */
export interface Comparison {
  readonly work: string;
  readonly alternative?: string;
  readonly redSeconds: number;
  readonly alternativeSeconds?: number;
  /** How many times as fast RED is meant to be. */
  readonly target?: number;
  readonly note?: string;
}

export interface BenchContext {
  /** A database that the suite has to itself. */
  readonly url: string;
  /** A folder that is removed afterwards. */
  readonly folder: string;
  /** 1,000,000 unless `--rows` says otherwise. */
  readonly rows: number;
  readonly rounds: number;
}

/** The default export of each file in `suites/`. It throws if the methods disagree on the result. */
export type Suite = (context: BenchContext) => Promise<Comparison[]> | AsyncIterable<Comparison>;

export async function seconds(work: () => Promise<unknown>): Promise<number> {
  const start = performance.now();
  await work();
  return (performance.now() - start) / 1000;
}

export function median(values: readonly number[]): number {
  const sorted = values.toSorted((left, right) => left - right);
  const middle = (sorted.length - 1) / 2;
  return ((sorted[Math.floor(middle)] as number) + (sorted[Math.ceil(middle)] as number)) / 2;
}
