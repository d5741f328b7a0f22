import { setTimeout } from 'node:timers/promises';
import { SpanStatusCode, trace } from '@opentelemetry/api';
import { isTransient } from '@red/core/internal';
import type { Job } from '../definition/warehouse.js';
import type { Attempt, AttemptResult, Trigger } from '../jobs/attempt.js';
import { describeFailure, storableFailure } from '../jobs/failures.js';
import type { Failure, JobLoad, JobOutcome } from '../jobs/job-outcome.js';
import { afterEnding, isTriggeredBy } from '../jobs/job-state.js';
import { type Lease, ownLeases, workerName } from '../jobs/lease.js';
import { attemptJob } from './attempt-job.js';
import { makeDue, renewLease, withLockedJobs } from './locked-jobs.js';
import type { Runner } from './runner.js';

const heartbeatsPerLease = 6;
const maxRetryDelay = 5 * 60_000;
const maxRecordAttempts = 6;

/** Builds the outcome. It is needed twice, because the log gets less of an error's text than the caller. */
type OutcomeBuilder = (describe: (error: unknown) => Failure) => JobOutcome;

/** Runs a leased job to its end, records the outcome, and releases the lease. It never throws. */
export function executeJob(runner: Runner, job: Job, lease: Lease, trigger: Trigger): Promise<JobOutcome> {
  const attributes = { 'red.job': job.name, 'red.job.kind': job.kind };
  return trace
    .getTracer('@red/automation')
    .startActiveSpan(`red job ${job.name}`, { attributes }, async (span) => {
      runner.emit({ type: 'started', job: job.name });
      const lost = new AbortController();
      let failedHeartbeats = 0;
      const heartbeat = setInterval(async () => {
        // Only a renewal that fails counts, not one that is slow: the job itself may hold the only connection.
        const isOurs = await renewLease(runner, job, lease).catch(() => undefined);
        failedHeartbeats = isOurs === undefined ? failedHeartbeats + 1 : 0;
        // A job that cannot reach the database must stop before its lease expires and another worker starts it.
        if (isOurs === false || failedHeartbeats >= heartbeatsPerLease - 1) lost.abort();
      }, runner.takeoverAfter / heartbeatsPerLease);

      const signal = AbortSignal.any([trigger.signal, lost.signal]);
      const buildOutcome = await attemptWithRetries(runner, job, { ...trigger, signal });
      clearInterval(heartbeat);
      await recordEnd(runner, job, lease, trigger, buildOutcome(storableFailure));
      ownLeases(runner.db).delete(lease.id);

      const outcome = buildOutcome(describeFailure);
      const { status, attempts, error } = outcome;
      span.setAttributes({
        'red.job.status': status,
        'red.job.attempts': attempts,
        'error.type': error?.code,
      });
      if (status === 'failed') span.setStatus({ code: SpanStatusCode.ERROR, message: error?.code });
      span.end();
      runner.emit({ type: 'ended', job: job.name, outcome });
      return outcome;
    });
}

async function attemptWithRetries(runner: Runner, job: Job, trigger: Trigger): Promise<OutcomeBuilder> {
  const startedAt = new Date().toISOString();
  const runs: number[] = [];
  let loads: { load: JobLoad; error: unknown }[] = [];
  const attempt: Attempt = {
    ...trigger,
    ...runner,
    committed: (run) => runs.push(run),
    report(load, error) {
      loads.push({ load, error });
      if (load.status === 'done' && load.run !== undefined) runs.push(load.run);
      const described = error ? { ...load, error: describeFailure(error) } : load;
      runner.emit({ type: 'loaded', job: job.name, load: described });
    },
  };

  let attempts = 1;
  let result: AttemptResult | undefined;
  let thrown: { error: unknown } | undefined;
  const interrupted = AbortSignal.any([trigger.stopping, trigger.signal]);
  while (!result) {
    try {
      result = await attemptJob(runner, attempt, job);
    } catch (error) {
      if (!trigger.signal.aborted && (attempts > job.retries || !isTransient(error))) {
        result = { status: 'failed' };
        thrown = { error };
        break;
      }
      const delay = Math.min(job.retryDelay * 2 ** (attempts - 1), maxRetryDelay);
      if (!interrupted.aborted)
        runner.emit({ type: 'retrying', job: job.name, error: describeFailure(error), delay });
      if (await setTimeout(delay, true, { signal: interrupted }).catch(() => false)) attempts++;
      else result = { status: 'cancelled', reason: 'It was stopped before it was finished.' };
      loads = loads.filter((each) => each.error !== error);
    }
  }

  const endedAt = new Date().toISOString();
  // The last attempt may have found nothing left, after an earlier one loaded something.
  const status = result.status === 'idle' && runs.length > 0 ? 'done' : result.status;
  return (describe) => {
    const error = thrown && describe(thrown.error);
    const { reason, remedies } = error ? { ...error, reason: error.message } : result;
    return {
      ...{ job: job.name, status, attempts, startedAt, endedAt, runs },
      loads: loads.map(({ load, error }) => (error ? { ...load, error: describe(error) } : load)),
      ...(reason && { reason, remedies }),
      ...(error && { error }),
    };
  };
}

/** Retries through a short outage, because a job whose end is not recorded is taken over and run again. */
async function recordEnd(
  runner: Runner,
  job: Job,
  lease: Lease,
  trigger: Trigger,
  { remedies, ...entry }: JobOutcome,
): Promise<void> {
  const { status, reason, error, loads } = entry;
  const date = job.waitFor === undefined ? undefined : trigger.businessDate;
  const ending = { status, reason, remedies, threw: error !== undefined, date };
  const followers = runner.warehouse.jobs.filter((other) => isTriggeredBy(other, job.name, status));
  const foundNothing = trigger.watched && !error && loads.length === 0 && status !== 'done';

  for (let attempts = 1; ; attempts++) {
    try {
      return await withLockedJobs(runner, async (jobs) => {
        if (!foundNothing) await jobs.store.appendLog({ ...entry, worker: workerName(lease) });
        const state = jobs.states.get(job.name);
        if (state?.lease?.id !== lease.id) return;
        await jobs.put(afterEnding(state, job, ending, jobs.now));
        await makeDue(jobs, followers);
      });
    } catch (failure) {
      runner.emit({ type: 'error', error: describeFailure(failure) });
      if (attempts === maxRecordAttempts || !isTransient(failure)) return;
      if (!(await setTimeout(500 * 2 ** attempts, true, { signal: trigger.signal }).catch(() => false)))
        return;
    }
  }
}
