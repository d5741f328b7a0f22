import type { Pulse } from './liveness.js';
import type { LogEntry, NewLogEntry } from './log-entry.js';
import type { RunCounts, RunFile, RunHandle, RunInfo, RunParameters, RunStatus } from './run.js';
import type { RunRequest } from './run-labels.js';
import type { ProcessIdentity } from './this-process.js';

export interface NewRun extends Omit<RunRequest, 'watched'> {
  /** Distinct, in rising order. */
  readonly dependsOn: readonly number[];
  /** A reversal joins the group of the run that it undoes, and takes its table. */
  readonly reverses?: number | undefined;
  /** What is stored in place of `file`, which still decides the run's group. */
  readonly shownFile?: RunFile | undefined;
  readonly process?: ProcessIdentity | undefined;
}

export interface RunEnd {
  readonly status: RunStatus;
  readonly checksum?: string | undefined;
  readonly counts: RunCounts;
  readonly entry: NewLogEntry;
}

/** A group that a run depends on, with its standing run when that run started, and now. */
export interface Dependency {
  readonly group: number;
  readonly atStart: number | null;
  readonly now: number | null;
}

export interface StandingRun extends RunHandle {
  readonly checksum: string | undefined;
}

export const searchableLabels = [
  'kind',
  'table',
  'dataset',
  'factFamily',
  'parserVersion',
  'channel',
  'user',
] as const;
export type SearchableLabel = (typeof searchableLabels)[number];

export interface RunFilter extends Partial<Record<SearchableLabel, string | undefined>> {
  readonly ids?: readonly number[] | undefined;
  readonly groups?: readonly number[] | undefined;
  /** Runs that depend on any of these groups. */
  readonly dependsOn?: readonly number[] | undefined;
  readonly statuses?: readonly RunStatus[] | undefined;
  readonly file?: string | undefined;
  readonly checksum?: string | undefined;
  readonly parameters?: RunParameters | undefined;
  readonly startedFrom?: string | undefined;
  readonly startedTo?: string | undefined;
  readonly businessFrom?: string | undefined;
  readonly businessTo?: string | undefined;
  readonly before?: number | undefined;
  readonly limit?: number | undefined;
}

/** What runs need from storage, within one transaction. */
export interface RunStore {
  insert(run: NewRun, entry: NewLogEntry): Promise<RunHandle>;
  /**
   * Ends a running run, and gives nothing for any other. A run that is done enters its table in its data set, and
   * the standing runs that it depends on cannot be reversed until the transaction ends.
   */
  end(id: number, end: RunEnd): Promise<readonly Dependency[] | undefined>;
  append(id: number, entries: readonly NewLogEntry[]): Promise<void>;
  /** Notes that the run has begun work which no transaction covers. */
  admit(id: number): Promise<void>;
  standingInGroup(group: number): Promise<StandingRun | undefined>;
  /** Under any business date, newest first. */
  standingOfFile(file: RunFile): Promise<StandingRun[]>;
  /** Newest first. Running runs among `dead` count as failed. */
  find(filter: RunFilter, dead?: readonly number[]): Promise<RunInfo[]>;
  /** In the order of writing. */
  log(ids: readonly number[]): Promise<LogEntry[]>;
  /** Counts the entries of runs that ended before an instant, and removes them unless `limit` is unset. */
  expireLog(before: string, limit: number | undefined): Promise<number>;
  /** Of all running runs that have a process to watch. */
  pulses(): Promise<Pulse[]>;
  /**
   * Takes the named locks in order, then the runs, and calls `recheck`. If that gives nothing, all are let go
   * again.
   */
  hold<T>(
    locks: readonly string[],
    ids: readonly number[],
    recheck: () => Promise<T | undefined>,
  ): Promise<T | undefined>;
  markReversed(id: number, by: number, purged: boolean): Promise<void>;
}
