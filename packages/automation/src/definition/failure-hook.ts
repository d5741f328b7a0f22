import type { Remedy } from '@red/core';

/** What `onFailure` is told: a load that was held or failed, or a job that failed in another way. */
export interface JobFailure {
  readonly job: string;
  readonly code: string;
  readonly message: string;
  /** The names of the table's checks that failed. Empty if the cause is another. */
  readonly checks: readonly string[];
  /** What the message advises, if anything. */
  readonly remedies?: readonly Remedy[] | undefined;
  /** These are set for a load, as far as they are known. */
  readonly table?: string | undefined;
  readonly file?: string | undefined;
  readonly businessDate?: string | undefined;
  /** The run that was held, or that a check refused. */
  readonly run?: number | undefined;
}

/** Sends an alert. `signal` fires after ten seconds, when RED stops waiting for it. */
export type FailureHook = (failure: JobFailure, context: { readonly signal: AbortSignal }) => unknown;
