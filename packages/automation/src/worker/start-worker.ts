import { setMaxListeners } from 'node:events';
import { setTimeout } from 'node:timers/promises';
import { type Database, type ErrorCode, RedError } from '@red/core';
import { checkInput } from '@red/core/internal';
import { z } from 'zod';
import { type Duration, durationSchema } from '../calendar/schedule.js';
import { selectJobs } from '../definition/job-graph.js';
import { checkWarehouse, type Warehouse } from '../definition/warehouse.js';
import { describeFailure } from '../jobs/failures.js';
import { isProbed } from '../jobs/job-state.js';
import { executeJob } from '../runner/execute-job.js';
import { tidyBoard, withBoard } from '../runner/locked-jobs.js';
import { openRunner, type RunnerOptions, runnerShape } from '../runner/runner.js';
import { claimJobs, type Start } from './lease-due-jobs.js';
import { type Repetition, repeat } from './repeat.js';
import { openLookout } from './watcher.js';

/** Its `signal` calls `stop()`. */
export type WorkerOptions = RunnerOptions;

export interface Worker {
  /** Starts no more jobs, and lets those under way finish. After `timeout` (30 s) they are cancelled, and stay due. */
  stop(options?: { readonly timeout?: Duration | undefined }): Promise<void>;
  /** Rejects if the worker cannot go on, as when a newer definition is applied. */
  readonly stopped: Promise<void>;
}

/** Other workers give no sign of what they make due, nor of dying. */
const longestPause = 1000;
/** For code that ignores its signal. Its job stays claimed for as long as it runs. */
const graceAfterCancelling = 5000;
const fatalCodes: readonly ErrorCode[] = ['DEFINITION_OUTDATED', 'DATABASE_CLOSED'];

/** Runs jobs as they fall due, until it is stopped. Any number of workers may share a warehouse on a server. */
export async function startWorker(
  db: Database,
  warehouse: Warehouse,
  options: WorkerOptions = {},
): Promise<Worker> {
  checkWarehouse(warehouse);
  const given = checkInput(z.strictObject(runnerShape), options, 'The options of the worker');
  const runner = await openRunner(db, warehouse, given);
  const nodes = selectJobs(runner.graph, given.jobs);
  const [stopping, cancelling, over] = [new AbortController(), new AbortController(), new AbortController()];
  setMaxListeners(0, stopping.signal, cancelling.signal, over.signal);
  const running = new Set<Promise<void>>();
  let fatal: unknown;
  let turns: Repetition | undefined;
  const wake = (): void => turns?.wake();
  const lookout = await openLookout(
    runner,
    nodes.map(({ job }) => job),
    wake,
    stopping.signal,
  );

  function start({ job, claim, businessDate }: Start): void {
    lookout.started(job);
    const occasion = {
      businessDate,
      probed: isProbed(job),
      stopping: stopping.signal,
      signal: cancelling.signal,
    };
    const execution = executeJob(runner, job, claim, occasion).then(() => {
      running.delete(execution);
      lookout.finished(job);
      wake();
    });
    running.add(execution);
  }

  async function takeTurn(): Promise<number> {
    try {
      const { starts, pause } = await withBoard(runner, async (board) => {
        await tidyBoard(runner, board);
        const capacity = stopping.signal.aborted ? 0 : given.concurrency - running.size;
        const starts = await claimJobs(board, nodes, lookout, capacity);
        const ahead = [...board.states.values()]
          .map(({ dueAt = 0 }) => dueAt - board.now)
          .filter((wait) => wait > 0);
        return { starts, pause: Math.min(longestPause, ...ahead) };
      });
      starts.forEach(start);
      return pause;
    } catch (error) {
      if (error instanceof RedError && fatalCodes.includes(error.code)) {
        fatal = error;
        stopping.abort();
      } else runner.emit({ type: 'error', error: describeFailure(error) });
      return longestPause;
    }
  }
  turns = repeat(takeTurn, stopping.signal);

  let giveUp = (): void => {};
  const givenUp = new Promise<void>((resolve) => {
    giveUp = resolve;
  });
  const finished = turns.ended.then(() => Promise.all([lookout.ended, ...running]));
  const ended = Promise.race([finished, givenUp]).then(() => over.abort());

  async function stop(settings: { readonly timeout?: Duration | undefined } = {}): Promise<void> {
    const schema = z.strictObject({ timeout: durationSchema.default(30_000) });
    const { timeout } = checkInput(schema, settings, 'The options of stop');
    stopping.abort();
    setTimeout(timeout, undefined, { signal: over.signal })
      .then(() => cancelling.abort())
      .then(() => setTimeout(graceAfterCancelling, undefined, { signal: over.signal }))
      .then(giveUp, () => {});
    await ended;
  }
  if (given.signal?.aborted) stop();
  given.signal?.addEventListener('abort', () => stop(), { signal: over.signal });

  const stopped = ended.then(() => {
    if (!fatal) return;
    runner.emit({ type: 'error', error: describeFailure(fatal) });
    throw fatal;
  });
  // A host that does not look at it must not crash.
  stopped.catch(() => {});
  return { stop, stopped };
}
