import type { Remedy } from '@red/core';
import type { Counts, LoadProgress } from '@red/historisation';

/** An error as plain data. */
export interface Failure {
  readonly code: string;
  readonly message: string;
  /** What the message advises, if anything. */
  readonly remedies?: readonly Remedy[];
  /** The names of the table's checks that failed, if any did. */
  readonly checks?: readonly string[];
}

/** One load that a job made, skipped or tried. */
export interface JobLoad {
  readonly table: string;
  readonly file?: string | undefined;
  readonly businessDate?: string | undefined;
  readonly status: 'done' | 'skipped' | 'held' | 'failed';
  readonly run?: number | undefined;
  readonly counts?: Counts | undefined;
  readonly error?: Failure | undefined;
}

/** How a job ended. `idle`: there was nothing new. `partial`: a file was set aside, but a later one is loaded. */
export type JobStatus = 'done' | 'idle' | 'partial' | 'failed' | 'blocked' | 'waiting' | 'cancelled';

/** The result of one execution of a job, with all its attempts. */
export interface JobOutcome {
  readonly job: string;
  readonly status: JobStatus;
  readonly attempts: number;
  readonly startedAt: string;
  readonly endedAt: string;
  /** The runs that it committed. */
  readonly runs: readonly number[];
  readonly loads: readonly JobLoad[];
  /** Why the job is neither done nor idle, or how many files it left for later. */
  readonly reason?: string | undefined;
  /** What the reason advises, if anything. */
  readonly remedies?: readonly Remedy[] | undefined;
  readonly error?: Failure | undefined;
}

/** What `onEvent` is told while jobs run. */
export type JobEvent =
  | { readonly type: 'started'; readonly job: string }
  | { readonly type: 'progress'; readonly job: string; readonly progress: LoadProgress }
  | { readonly type: 'loaded'; readonly job: string; readonly load: JobLoad }
  /** Something that a person should know, such as a table that a mirror leaves out. */
  | { readonly type: 'notice'; readonly job: string; readonly message: string }
  | { readonly type: 'retrying'; readonly job: string; readonly error: Failure; readonly delay: number }
  | { readonly type: 'ended'; readonly job: string; readonly outcome: JobOutcome }
  /** A failure outside any job, such as a lost connection. The work goes on. */
  | { readonly type: 'error'; readonly error: Failure };

/** The outcome of a job that did not run, or whose worker died. */
export function outcomeWithoutWork(job: string, status: JobStatus, reason: string, now: number): JobOutcome {
  const at = new Date(now).toISOString();
  return { job, status, attempts: 0, startedAt: at, endedAt: at, runs: [], loads: [], reason };
}
