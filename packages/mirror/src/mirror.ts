import { setTimeout } from 'node:timers/promises';
import { type Database, RedError } from '@red/core';
import { checkInput, isTransient, throwIfCancelled } from '@red/core/internal';
import { z } from 'zod';
import { followSource } from './follow/follow-source.js';
import type { MirrorProgress, MirrorRequest, MirrorRun } from './follow/mirror-run.js';
import { startMirror } from './follow/start-mirror.js';
import { SourceWatcher } from './follow/watch-source.js';
import { checkCall, type MirrorOptions, optionsShape, wishesOf } from './mirror-options.js';
import { judgeHealth, type MirrorStatus } from './model/judge-health.js';
import type { MirrorRecord } from './model/mirror-record.js';
import { sizes } from './model/sizes.js';
import { removeUnstarted } from './remove-mirror.js';
import { connectToSource } from './source/source-connection.js';

const maxRetryDelay = 10_000;
/** With `once`, a failure that lasts is the caller's to know. */
const maxRetriesOnce = 6;

/**
 * Keeps the history of a live Postgres database: every committed state of every row, at its commit time. It runs until
 * `signal` fires or, with `once`, until it has caught up. It outlasts lost connections and restarts of either server.
 *
 * @example await mirror(db, 'postgres://localhost/shop', { schemas: ['public'], personal: ['users.email'], signal });
 */
export function mirror(db: Database, url: string, options: MirrorOptions = {}): Promise<MirrorStatus> {
  return runMirror(db, url, options);
}

/** The same, as a job of a warehouse. */
export async function runMirror(
  db: Database,
  url: string,
  options: MirrorOptions,
  job?: string,
): Promise<MirrorStatus> {
  checkCall(db, url);
  const checked = checkInput(z.strictObject(optionsShape), options, 'The options of the mirror');
  const { once, user, signal, onProgress: _, ...settings } = checked;
  const report = reporter(options.onProgress);
  let last: MirrorRun | undefined;
  let failures = 0;
  const request: MirrorRequest = {
    ...{ db, url, once, user, job, signal },
    ...wishesOf(settings),
    report(progress) {
      if (progress.type === 'snapshot' || progress.type === 'changes') failures = 0;
      report(progress);
    },
  };

  for (;;) {
    const start = performance.now();
    try {
      await attempt(request, last?.record, (run) => {
        last = run;
      });
      break;
    } catch (error) {
      if (signal?.aborted && last && !once) break;
      throwIfCancelled(signal);
      if (performance.now() - start > 6 * maxRetryDelay) failures = 0;
      // A source that has never answered is more likely misspelt than down.
      if (!last || !mayPass(error) || (once && failures >= maxRetriesOnce)) throw error;
      const delay = Math.min(sizes.retryDelay * 2 ** failures++, maxRetryDelay);
      report({ type: 'retrying', error, delay });
      await setTimeout(delay, undefined, { signal }).catch(() => {});
    }
  }
  return judgeHealth((last as MirrorRun).record, Date.now());
}

/** An earlier connection of this process may still hold the lock, and the warehouse's definitions are read again. */
function mayPass(error: unknown): error is RedError {
  if (!(error instanceof RedError) || error.details.transient === false) return false;
  return isTransient(error) || error.code === 'MIRROR_RUNNING' || error.code === 'DEFINITION_OUTDATED';
}

async function attempt(
  request: MirrorRequest,
  earlier: MirrorRecord | undefined,
  onStart: (run: MirrorRun) => void,
): Promise<void> {
  throwIfCancelled(request.signal);
  const control = await connectToSource(request.url, 'queries', request.signal);
  try {
    const run = await startMirror(request, control, earlier);
    onStart(run);
    const watcher = new SourceWatcher(run);
    try {
      await followSource(run, watcher);
      await watcher.stop('caught up');
    } catch (error) {
      // The watcher may be waiting for a source that does not answer.
      await control.close();
      await watcher.stop(request.signal?.aborted ? 'stopped' : { error });
      // A slot without its first snapshot is of no use, and would keep the source's WAL unnoticed.
      if (run.record.time === undefined && !mayPass(error))
        await removeUnstarted(run.db, run.url, run.record.name).catch(() => {});
      throw error;
    }
  } finally {
    await control.close();
  }
}

/** Says each notice once, and keeps the caller's errors from the mirror. */
function reporter(onProgress: MirrorOptions['onProgress']): (progress: MirrorProgress) => void {
  const said = new Set<string>();
  return (progress) => {
    if (progress.type === 'notice' && said.size === said.add(progress.message).size) return;
    (async () => onProgress?.(progress))().catch(() => {});
  };
}
