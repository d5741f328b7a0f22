import { once, setMaxListeners } from 'node:events';
import { setTimeout } from 'node:timers/promises';
import { type Database, type ErrorCode, RedError } from '@red/core';
import { checkInput } from '@red/core/internal';
import { z } from 'zod';
import { type Duration, durationSchema } from '../calendar/schedule.js';
import { selectJobs } from '../definition/job-graph.js';
import type { Job, Warehouse } from '../definition/warehouse.js';
import { describeFailure } from '../jobs/failures.js';
import { isContinuous, isWatched } from '../jobs/job-state.js';
import { executeJob } from '../runner/execute-job.js';
import { prepareToLease, withLockedJobs } from '../runner/locked-jobs.js';
import { openRunner, type RunnerOptions, runnerShape } from '../runner/runner.js';
import { type LeasedJob, leaseDueJobs } from './lease-due-jobs.js';
import { type Loop, repeat } from './repeat.js';
import { startWatcher } from './watcher.js';

/** The options of `startWorker`. When `signal` fires, the worker stops as with `stop()`. */
export type WorkerOptions = RunnerOptions;

/** A running worker. */
export interface Worker {
  /** Starts no more jobs, and lets running ones finish. After `timeout` (30 s) they are cancelled, and stay due. */
  stop(options?: { readonly timeout?: Duration | undefined }): Promise<void>;
  /** Rejects if the worker cannot go on, as when a newer definition is applied. */
  readonly stopped: Promise<void>;
}

/** A worker has to poll, because it is not told when another one makes a job due, or dies. */
const maxPollInterval = 1000;
/** How long `stop` waits for a job that ignores its signal. The job keeps its lease for as long as it runs. */
const graceAfterCancelling = 5000;
const fatalCodes: readonly ErrorCode[] = ['DEFINITION_OUTDATED', 'DATABASE_CLOSED'];

/** Runs jobs as they fall due, until it is stopped. Any number of workers may share a warehouse on a server. */
export async function startWorker(
  db: Database,
  warehouse: Warehouse,
  options: WorkerOptions = {},
): Promise<Worker> {
  const given = checkInput(z.strictObject(runnerShape), options, 'The options of the worker');
  const runner = await openRunner(db, warehouse, given);
  const nodes = selectJobs(runner.graph, given.jobs);
  const stopping = new AbortController();
  const cancelling = new AbortController();
  const ending = new AbortController();
  setMaxListeners(0, stopping.signal, cancelling.signal, ending.signal);
  const running = new Map<Promise<void>, Job>();
  let fatal: unknown;
  let loop: Loop | undefined;
  const wake = (): void => loop?.wake();
  const selected = nodes.map(({ job }) => job);
  const watcher = await startWatcher(runner, selected, wake, stopping.signal);

  function start({ job, lease, businessDate }: LeasedJob): void {
    watcher.started(job);
    const trigger = {
      businessDate,
      watched: isWatched(job),
      stopping: stopping.signal,
      signal: cancelling.signal,
    };
    const execution = executeJob(runner, job, lease, trigger).then(() => {
      running.delete(execution);
      watcher.finished(job);
      wake();
    });
    running.set(execution, job);
  }

  async function startDueJobs(): Promise<number> {
    try {
      const { leased, pause } = await withLockedJobs(runner, async (jobs) => {
        await prepareToLease(runner, jobs);
        const capacity = given.concurrency - [...running.values()].filter((job) => !isContinuous(job)).length;
        const leased = await leaseDueJobs(
          runner,
          jobs,
          nodes,
          watcher,
          stopping.signal.aborted ? undefined : capacity,
        );
        const ahead = [...jobs.states.values()]
          .map(({ dueAt = 0 }) => dueAt - jobs.now)
          .filter((wait) => wait > 0);
        return { leased, pause: Math.min(maxPollInterval, ...ahead) };
      });
      leased.forEach(start);
      return pause;
    } catch (error) {
      if (error instanceof RedError && fatalCodes.includes(error.code)) {
        fatal = error;
        stopping.abort();
      } else runner.emit({ type: 'error', error: describeFailure(error) });
      return maxPollInterval;
    }
  }
  loop = repeat(startDueJobs, stopping.signal);

  const finished = loop.ended
    .then(() => Promise.all([watcher.ended, ...running.keys()]))
    .then(() => runner.alerts.sent());
  const ended = Promise.race([finished, once(ending.signal, 'abort')]).then(() => ending.abort());

  async function stop(settings: { readonly timeout?: Duration | undefined } = {}): Promise<void> {
    const schema = z.strictObject({ timeout: durationSchema.default(30_000) });
    const { timeout } = checkInput(schema, settings, 'The options of stop');
    stopping.abort();
    setTimeout(timeout, undefined, { signal: ending.signal })
      .then(() => cancelling.abort())
      .then(() => setTimeout(graceAfterCancelling, undefined, { signal: ending.signal }))
      .then(() => ending.abort())
      .catch(() => {});
    await ended;
  }
  if (given.signal?.aborted) stop();
  given.signal?.addEventListener('abort', () => stop(), { signal: ending.signal });

  const stopped = ended.then(() => {
    if (!fatal) return;
    runner.emit({ type: 'error', error: describeFailure(fatal) });
    throw fatal;
  });
  // An application that never awaits `stopped` must not crash with an unhandled rejection.
  stopped.catch(() => {});
  return { stop, stopped };
}
