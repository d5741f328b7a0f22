import { createHash } from 'node:crypto';

export const runStatuses = ['running', 'done', 'skipped', 'failed', 'held', 'reversed'] as const;
/** `held` means that a delivery looked wrong and was not loaded. `skipped` means that its file was already loaded. */
export type RunStatus = (typeof runStatuses)[number];

export const reversalKind = 'reversal';

/** For each table, named figures such as `{ added: 10 }`. */
export type RunCounts = Record<string, Record<string, number>>;
/** The caller's own facts about a run, by which `findRuns` can find it. */
export type RunParameters = Record<string, string | number | boolean>;

/** A run's id, and the id of its group: the attempts at the same work, and their reversals. */
export interface RunHandle {
  readonly id: number;
  readonly group: number;
}

/** Together with the business date, this identifies a file's run group. `target` says what the file is loaded into. */
export interface RunFile {
  readonly name: string;
  readonly target: string;
}

/** The digest by which a file is recognised. It still works after an erasure has removed the file's name. */
export function fileKey({ name, target }: RunFile): string {
  return createHash('sha256').update(`${name}\0${target}`).digest('base64url');
}

/** The labels by which `findRuns` finds a run, and the runs that it depends on. */
export interface RunLabels {
  readonly dataset?: string | undefined;
  readonly factFamily?: string | undefined;
  readonly parserVersion?: string | undefined;
  readonly channel?: string | undefined;
  readonly user?: string | undefined;
  readonly parameters?: RunParameters | undefined;
  /** The run groups whose data this run reads. */
  readonly dependsOn?: readonly number[] | undefined;
}

/** One attempt within a run group. Instants are ISO text. */
export interface RunInfo extends RunHandle, RunLabels {
  readonly kind: string;
  readonly status: RunStatus;
  readonly table?: string | undefined;
  readonly businessDate?: string | undefined;
  readonly file?: RunFile | undefined;
  readonly checksum?: string | undefined;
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

/** True if the run is done, not reversed, and not itself a reversal. A group has at most one such "loaded" run. */
export function isLoaded(run: Pick<RunInfo, 'kind' | 'status'>): boolean {
  return run.status === 'done' && run.kind !== reversalKind;
}

/** A run that is done and has not been reversed, with the checksum of its file. */
export interface LoadedRun {
  readonly id: number;
  readonly checksum: string | undefined;
}
