import type { Heartbeat } from '../model/heartbeat.js';
import type { LogEntry, NewLogEntry } from '../model/log-entry.js';
import type { ProcessIdentity } from '../model/process-identity.js';
import type { LoadedRun, RunCounts, RunFile, RunHandle, RunInfo, RunStatus } from '../model/run.js';
import { runNotFound } from '../model/run-errors.js';
import type { RunRequest, RunSearch } from '../model/run-labels.js';

export interface NewRun extends Omit<RunRequest, 'watched'> {
  /** Distinct, in rising order. */
  readonly dependsOn: readonly number[];
  /** A reversal joins the group of the run that it undoes, and takes its table. */
  readonly reverses?: number | undefined;
  /** The redacted name that is stored instead of `file`. The run's group is still found by `file`. */
  readonly shownFile?: RunFile | undefined;
  readonly process?: ProcessIdentity | undefined;
}

/** A run that is stored only when it is done. It is alone in its group. */
export interface DoneRun
  extends Pick<RunRequest, 'kind' | 'businessDate' | 'dataset' | 'user' | 'parameters'> {
  readonly table: string;
  readonly counts: RunCounts;
}

export interface RunEnd {
  readonly status: RunStatus;
  readonly checksum?: string | undefined;
  readonly counts: RunCounts;
  readonly entry: NewLogEntry;
}

/** A group that a run depends on, with the group's loaded run at the dependant's start and now. */
export interface Dependency {
  readonly group: number;
  readonly atStart: number | null;
  readonly now: number | null;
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

export interface RunFilter extends Omit<RunSearch, 'group' | 'status'> {
  readonly ids?: readonly number[] | undefined;
  readonly groups?: readonly number[] | undefined;
  readonly statuses?: readonly RunStatus[] | undefined;
  readonly startedFrom?: string | undefined;
  readonly startedTo?: string | undefined;
}

/** What runs need from storage, within one transaction. */
export interface RunStore {
  insert(run: NewRun, entry: NewLogEntry): Promise<RunHandle>;
  reserve(): Promise<RunHandle>;
  /** Queues the write, which also adds the run's table to its data set. */
  insertDone(reserved: RunHandle, run: DoneRun): void;
  /**
   * Ends a running run, and returns `undefined` for any other. If the run is done, its table is added to its data set,
   * and the loaded runs that it depends on cannot be reversed until the transaction ends.
   */
  end(id: number, end: RunEnd): Promise<readonly Dependency[] | undefined>;
  append(id: number, entries: readonly NewLogEntry[]): Promise<void>;
  /** Records that the run has begun work outside a transaction, so that other runs of its file are refused. */
  admit(id: number): Promise<void>;
  /** The loaded run of a group, or those of a file under any business date, newest first. */
  loadedRuns(of: { group: number } | { file: RunFile }): Promise<(LoadedRun & RunHandle)[]>;
  /** Newest first. Running runs among `dead` count as failed. */
  find(filter: RunFilter, dead?: readonly number[]): Promise<RunInfo[]>;
  /** The entries of these runs, oldest first. */
  log(ids: readonly number[]): Promise<LogEntry[]>;
  /** Removes up to `limit` entries of runs that ended before an instant. Without a limit it only counts them. */
  expireLog(before: string, limit: number | undefined): Promise<number>;
  /** One for each running run that has a process. */
  heartbeats(): Promise<Heartbeat[]>;
  /** Takes the named locks in order, locks the runs, and calls `recheck`. If that gives `undefined`, releases them. */
  lockRuns<T>(
    locks: readonly string[],
    ids: readonly number[],
    recheck: () => Promise<T | undefined>,
  ): Promise<T | undefined>;
  markReversed(id: number, reversedBy: number, purgedBy: number | undefined): Promise<void>;
}

export async function requireRun(store: RunStore, id: number, dead?: readonly number[]): Promise<RunInfo> {
  const [run] = await store.find({ ids: [id] }, dead);
  if (!run) throw runNotFound(id);
  return run;
}
