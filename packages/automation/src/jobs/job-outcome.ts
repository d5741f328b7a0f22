import type { Remedy } from '@red/core';
import type { Counts, LoadProgress } from '@red/historisation';

export interface Failure {
  readonly code: string;
  readonly message: string;
  /** What the message advises, if anything. */
  readonly remedies?: readonly Remedy[];
}

export interface JobLoad {
  readonly table: string;
  readonly file?: string | undefined;
  readonly businessDate?: string | undefined;
  readonly status: 'done' | 'skipped' | 'held' | 'failed';
  readonly run?: number | undefined;
  readonly counts?: Counts | undefined;
  readonly error?: Failure | undefined;
}

/** `idle`: there was nothing new. `partial`: a file was set aside, but a later one is loaded. */
export type JobStatus = 'done' | 'idle' | 'partial' | 'failed' | 'blocked' | 'waiting' | 'cancelled';

export interface JobOutcome {
  readonly job: string;
  readonly status: JobStatus;
  readonly attempts: number;
  readonly startedAt: string;
  readonly endedAt: string;
  /** The runs that it committed. */
  readonly runs: readonly number[];
  readonly loads: readonly JobLoad[];
  /** Why it is neither done nor idle, or which files it left for later. */
  readonly reason?: string | undefined;
  readonly error?: Failure | undefined;
}

export type JobEvent =
  | { readonly type: 'started'; readonly job: string }
  | { readonly type: 'progress'; readonly job: string; readonly progress: LoadProgress }
  | { readonly type: 'loaded'; readonly job: string; readonly load: JobLoad }
  | { readonly type: 'retrying'; readonly job: string; readonly error: Failure; readonly delay: number }
  | { readonly type: 'ended'; readonly job: string; readonly outcome: JobOutcome }
  /** Outside any job, such as a lost connection. The work goes on. */
  | { readonly type: 'error'; readonly error: Failure };

/** Of a job that did not run, or whose worker did not live to tell. */
export function outcomeWithoutWork(job: string, status: JobStatus, reason: string, now: number): JobOutcome {
  const at = new Date(now).toISOString();
  return { job, status, attempts: 0, startedAt: at, endedAt: at, runs: [], loads: [], reason };
}
