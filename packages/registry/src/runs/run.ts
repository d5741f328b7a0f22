import { createHash } from 'node:crypto';

export const runStatuses = ['running', 'done', 'skipped', 'failed', 'held', 'reversed'] as const;
export type RunStatus = (typeof runStatuses)[number];

export const reversalKind = 'reversal';

/** For each table, named figures such as `{ added: 10 }`. */
export type RunCounts = Record<string, Record<string, number>>;
export type RunParameters = Record<string, string | number | boolean>;

export interface RunHandle {
  readonly id: number;
  readonly group: number;
}

/** With the business date, this identifies a file's run group. `target` says what the file is loaded into. */
export interface RunFile {
  readonly name: string;
  readonly target: string;
}

/** A file is known by this digest, also once its name has been erased. */
export function fileKey({ name, target }: RunFile): string {
  return createHash('sha256').update(`${name}\0${target}`).digest('base64url');
}

/** One attempt within a run group. Instants are ISO text. */
export interface RunInfo extends RunHandle {
  readonly kind: string;
  readonly status: RunStatus;
  readonly table?: string | undefined;
  readonly businessDate?: string | undefined;
  readonly file?: RunFile | undefined;
  readonly checksum?: string | undefined;
  readonly dataset?: string | undefined;
  readonly factFamily?: string | undefined;
  readonly parserVersion?: string | undefined;
  readonly channel?: string | undefined;
  readonly user?: string | undefined;
  readonly parameters: RunParameters;
  /** Run groups, in rising order. */
  readonly dependsOn: readonly number[];
  readonly counts: RunCounts;
  readonly startedAt: string;
  readonly endedAt?: string | undefined;
  /** For a reversal, the run that it undoes. */
  readonly reverses?: number | undefined;
  readonly reversedBy?: number | undefined;
  readonly purgedBy?: number | undefined;
}

/** Whether the run's data is in the warehouse. A group has at most one such run. */
export function stands(run: Pick<RunInfo, 'kind' | 'status'>): boolean {
  return run.status === 'done' && run.kind !== reversalKind;
}
