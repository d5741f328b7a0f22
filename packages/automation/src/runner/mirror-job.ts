import type { MirrorProgress } from '@red/mirror';
import { runMirror } from '@red/mirror/internal';
import { type MirrorJob, tablesToMirror } from '../definition/warehouse.js';
import type { Attempt, AttemptResult } from '../jobs/attempt.js';
import { describeFailure } from '../jobs/failures.js';
import { isTriggeredBy } from '../jobs/job-state.js';
import { makeDue, withLockedJobs } from './locked-jobs.js';
import type { Runner } from './runner.js';

/** Runs a mirror until it has caught up or, if a worker keeps it running, until that worker stops. */
export async function runMirrorJob(runner: Runner, attempt: Attempt, job: MirrorJob): Promise<AttemptResult> {
  const { name, url, settings } = job;
  const { db, emit, signal, stopping } = attempt;
  const once = !attempt.watched;
  const followers = runner.warehouse.jobs.filter((other) => isTriggeredBy(other, name, 'done'));
  let triggering: Promise<void> = Promise.resolve();
  let hasLoaded = false;

  function onProgress(progress: MirrorProgress): void {
    if (progress.type === 'following') return;
    if (progress.type === 'retrying')
      emit({ ...progress, job: name, error: describeFailure(progress.error) });
    else if (!('loads' in progress)) emit({ ...progress, job: name });
    else {
      hasLoaded = true;
      // A job that never ends would gather its changes for ever. The run log has them.
      for (const load of once || progress.type === 'snapshot' ? progress.loads : [])
        attempt.report({ ...load, status: 'done' });
      if (once || followers.length === 0) return;
      triggering = triggering
        .then(() => withLockedJobs(runner, (jobs) => makeDue(jobs, followers)))
        .catch((error: unknown) => emit({ type: 'error', error: describeFailure(error) }));
    }
  }

  const options = {
    ...settings,
    name,
    tables: tablesToMirror(runner.warehouse),
    once,
    onProgress,
    signal: once ? signal : AbortSignal.any([signal, stopping]),
  };
  try {
    await runMirror(db, typeof url === 'string' ? url : await url(), options, name);
  } finally {
    await triggering;
  }
  // It has been stopped, and so stays due for the next worker.
  if (!once) return { status: 'cancelled', reason: 'Its worker has stopped.' };
  return { status: hasLoaded ? 'done' : 'idle' };
}
