import { once } from 'node:events';
import { isError } from '@red/core/internal';
import type { FailureHook, JobFailure } from '../definition/failure-hook.js';
import type { Failure, JobOutcome } from '../jobs/job-outcome.js';

/** How long `runJobs` and a stopping worker wait for a hook. */
const maxHookTime = 10_000;

/** Tells the `onFailure` hooks of failures. No job waits for them. */
export class FailureAlerts {
  readonly #pending = new Set<Promise<void>>();

  constructor(
    private readonly hooks: readonly FailureHook[],
    private readonly onError: (error: Failure) => void,
  ) {}

  send(outcome: JobOutcome): void {
    for (const failure of failuresOf(outcome))
      for (const hook of this.hooks) {
        const call = this.#call(hook, failure).then(() => void this.#pending.delete(call));
        this.#pending.add(call);
      }
  }

  /** Await it before the process may end, so that no alert is lost. */
  async sent(): Promise<void> {
    await Promise.all(this.#pending);
  }

  async #call(hook: FailureHook, failure: JobFailure): Promise<void> {
    const late = new AbortController();
    const report = (problem: string): void =>
      this.onError({
        code: 'APPLICATION_ERROR',
        message: `onFailure ${problem}, so the failure of job "${failure.job}" may not have been reported.`,
      });
    const timeLimit = once(late.signal, 'abort');
    const timer = setTimeout(() => {
      report(`did not end within ${maxHookTime / 1000} seconds`);
      late.abort();
    }, maxHookTime);
    try {
      await Promise.race([(async () => hook(failure, { signal: late.signal }))(), timeLimit]);
    } catch (error) {
      report(isError(error) ? `threw (${error.message})` : 'threw');
    } finally {
      clearTimeout(timer);
    }
  }
}

/** One for each load that was held or failed, and one for the job if it failed for another reason. */
function failuresOf({ job, status, loads, error, reason = '', remedies }: JobOutcome): JobFailure[] {
  const failures = loads.flatMap(({ table, file, businessDate, run, error }): JobFailure[] =>
    error ? [{ job, table, file, businessDate, run, checks: [], ...error }] : [],
  );
  const isExplained = error ? failures.some(({ message }) => message === error.message) : failures.length > 0;
  if (status !== 'failed' || isExplained) return failures;
  return [
    ...failures,
    { job, checks: [], ...(error ?? { code: 'FILE_SET_ASIDE', message: reason, remedies }) },
  ];
}
