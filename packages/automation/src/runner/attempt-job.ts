import { sql } from '@red/core';
import { throwIfCancelled } from '@red/core/internal';
import { applyRetention } from '@red/gdpr';
import { withRunParameters } from '@red/registry/internal';
import type { Job } from '../definition/warehouse.js';
import { type Attempt, type AttemptResult, contextOf } from '../jobs/attempt.js';
import { loadFileJob } from '../landing/file-job.js';
import { loadFolderJob } from '../landing/folder-job.js';
import { failedLoad } from '../sources/load-source.js';
import { loadSourceJob } from '../sources/source-job.js';
import { withStore } from '../storage/store-of.js';
import { runMartJob } from './mart-job.js';
import { runMirrorJob } from './mirror-job.js';
import type { Runner } from './runner.js';

/** Makes one attempt at a job of any kind. Throws if the job itself fails. */
export async function attemptJob(runner: Runner, attempt: Attempt, job: Job): Promise<AttemptResult> {
  const { signal } = attempt;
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
    case 'mart':
      return runMartJob(runner, attempt, job);
    case 'task': {
      // A check must be able to tell these runs from those that others make meanwhile.
      const isTrusted = [...runner.guards.values()].flat().some(({ trusted }) => trusted.includes(job.name));
      const run = (): unknown => job.run(contextOf(attempt, job, Date.now()));
      await (isTrusted ? withRunParameters({ task: job.name }, run) : run());
      return { status: 'done' };
    }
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
