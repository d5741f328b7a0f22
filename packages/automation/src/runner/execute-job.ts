import { setTimeout } from 'node:timers/promises';
import { SpanStatusCode, trace } from '@opentelemetry/api';
import type { Job } from '../definition/warehouse.js';
import type { Attempt, Occasion, Verdict } from '../jobs/attempt.js';
import { describeFailure, isTransient, storableFailure } from '../jobs/failures.js';
import type { Failure, JobLoad, JobOutcome } from '../jobs/job-outcome.js';
import { ended, follows } from '../jobs/job-state.js';
import type { Claim } from '../storage/automation-store.js';
import { doJob } from './attempt-job.js';
import { ownClaims, renewClaim, withBoard, workerName } from './locked-jobs.js';
import type { Runner } from './runner.js';

const beatsPerClaim = 6;
const longestRetryDelay = 5 * 60_000;
const attemptsToRecord = 6;

/** An outcome, with its errors worded for the caller or for the log. */
type Telling = (word: (error: unknown) => Failure) => JobOutcome;

/** Runs a claimed job to its end, and gives up the claim. It never throws. */
export function executeJob(runner: Runner, job: Job, claim: Claim, occasion: Occasion): Promise<JobOutcome> {
  const attributes = { 'red.job': job.name, 'red.job.kind': job.kind };
  return trace
    .getTracer('@red/automation')
    .startActiveSpan(`red job ${job.name}`, { attributes }, async (span) => {
      runner.emit({ type: 'started', job: job.name });
      const lost = new AbortController();
      let failedBeats = 0;
      const heartbeat = setInterval(async () => {
        // A beat that only waits does not count: it may be that the job holds the one connection.
        const isOurs = await renewClaim(runner, job, claim).catch(() => undefined);
        failedBeats = isOurs === undefined ? failedBeats + 1 : 0;
        // Cut off from the database, it must end before its claim lapses and another worker starts it.
        if (isOurs === false || failedBeats >= beatsPerClaim - 1) lost.abort();
      }, runner.takeoverAfter / beatsPerClaim);

      const signal = AbortSignal.any([occasion.signal, lost.signal]);
      const tell = await work(runner, job, { ...occasion, signal });
      clearInterval(heartbeat);
      await record(runner, job, claim, occasion, tell(storableFailure));
      ownClaims(runner.db).delete(claim.id);

      const outcome = tell(describeFailure);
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

async function work(runner: Runner, job: Job, occasion: Occasion): Promise<Telling> {
  const startedAt = new Date().toISOString();
  const runs: number[] = [];
  let loads: { load: JobLoad; error: unknown }[] = [];
  const attempt: Attempt = {
    ...occasion,
    runner,
    committed: (run) => runs.push(run),
    report(load, error) {
      loads.push({ load, error });
      if (load.status === 'done' && load.run !== undefined) runs.push(load.run);
      runner.emit({
        type: 'loaded',
        job: job.name,
        load: error ? { ...load, error: describeFailure(error) } : load,
      });
    },
  };

  let attempts = 1;
  let verdict: Verdict | undefined;
  let thrown: { error: unknown } | undefined;
  const interrupted = AbortSignal.any([occasion.stopping, occasion.signal]);
  while (!verdict) {
    try {
      verdict = await doJob(attempt, job);
    } catch (error) {
      if (!occasion.signal.aborted && (attempts > job.retries || !isTransient(error))) {
        verdict = { status: 'failed' };
        thrown = { error };
        break;
      }
      const delay = Math.min(job.retryDelay * 2 ** (attempts - 1), longestRetryDelay);
      if (!interrupted.aborted)
        runner.emit({ type: 'retrying', job: job.name, error: describeFailure(error), delay });
      if (await setTimeout(delay, true, { signal: interrupted }).catch(() => false)) attempts++;
      else verdict = { status: 'cancelled', reason: 'It was stopped before it was finished.' };
      loads = loads.filter((each) => each.error !== error);
    }
  }

  const endedAt = new Date().toISOString();
  const { reason } = verdict;
  // An attempt that finds nothing left may follow one that loaded something.
  const status = verdict.status === 'idle' && runs.length > 0 ? 'done' : verdict.status;
  return (word) => {
    const error = thrown && word(thrown.error);
    return {
      ...{ job: job.name, status, attempts, startedAt, endedAt, runs },
      loads: loads.map(({ load, error }) => (error ? { ...load, error: word(error) } : load)),
      ...(error ? { reason: error.message, error } : reason && { reason }),
    };
  };
}

/** A job whose end is not recorded would be taken over and run again, so this outlasts a short outage. */
async function record(
  runner: Runner,
  job: Job,
  claim: Claim,
  occasion: Occasion,
  outcome: JobOutcome,
): Promise<void> {
  const { status, reason, error, loads } = outcome;
  const date = job.waitFor === undefined ? undefined : occasion.businessDate;
  const foundNothing = occasion.probed && !error && loads.length === 0 && status !== 'done';

  for (let attempts = 1; ; attempts++) {
    try {
      return await withBoard(runner, async ({ store, states, now, put }) => {
        if (!foundNothing) await store.appendLog({ ...outcome, worker: workerName(claim) });
        const state = states.get(job.name);
        if (state?.claim?.id !== claim.id) return;
        await put(ended(state, job, { status, reason, broke: error !== undefined, date }, now));
        for (const { name } of runner.warehouse.jobs.filter((other) => follows(other, job.name, status))) {
          const follower = states.get(name);
          if (follower && follower.dueAt === undefined) await put({ ...follower, dueAt: now });
        }
      });
    } catch (failure) {
      runner.emit({ type: 'error', error: describeFailure(failure) });
      if (attempts === attemptsToRecord || !isTransient(failure)) return;
      if (!(await setTimeout(500 * 2 ** attempts, true, { signal: occasion.signal }).catch(() => false)))
        return;
    }
  }
}
