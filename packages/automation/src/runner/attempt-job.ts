import { sql } from '@red/core';
import { throwIfCancelled } from '@red/core/internal';
import { applyRetention } from '@red/gdpr';
import { refreshMarts } from '@red/security-views';
import type { Job } from '../definition/warehouse.js';
import { type Attempt, type AttemptResult, contextOf } from '../jobs/attempt.js';
import { loadFileJob } from '../landing/file-job.js';
import { loadFolderJob } from '../landing/folder-job.js';
import { failedLoad } from '../sources/load-source.js';
import { loadSourceJob } from '../sources/source-job.js';
import { withStore } from '../storage/store-of.js';
import { runMirrorJob } from './mirror-job.js';
import type { Runner } from './runner.js';

/** Makes one attempt at a job of any kind. Throws if the job itself fails. */
export async function attemptJob(runner: Runner, attempt: Attempt, job: Job): Promise<AttemptResult> {
  const { db, signal } = attempt;
  switch (job.kind) {
    case 'folder':
      return loadFolderJob(attempt, runner.folder(job));
    case 'file':
    case 'source': {
      const loading = job.kind === 'file' ? loadFileJob(attempt, job) : loadSourceJob(attempt, job);
      const load = await loading.catch((error: unknown) => {
        if (!signal.aborted) attempt.report(failedLoad(job, error), error);
        throw error;
      });
      attempt.report(load);
      return { status: load.status === 'done' ? 'done' : 'idle' };
    }
    case 'mirror':
      return runMirrorJob(runner, attempt, job);
    case 'mart': {
      const onProgress = ({ id }: { id: number }): void => attempt.committed(id);
      const refreshed = await refreshMarts(db, { marts: [job.name], signal, onProgress });
      return { status: refreshed.length > 0 ? 'done' : 'idle' };
    }
    case 'task':
      await job.run(contextOf(attempt, job, Date.now()));
      return { status: 'done' };
    case 'housekeeping':
      await doHousekeeping(attempt);
      return { status: 'done' };
  }
}

async function doHousekeeping({ db, warehouse, signal }: Attempt): Promise<void> {
  await applyRetention(db, { signal });
  await withStore(db, async (store) =>
    store.expireLog((await store.now()) - warehouse.jobLogDays * 86_400_000),
  );
  throwIfCancelled(signal);
  // A server has autovacuum. The embedded engine has no background process.
  if (db.kind === 'postgres' && db.engine === 'embedded') await db.query(sql`vacuum (analyze)`);
}
