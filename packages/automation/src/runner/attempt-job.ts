import { basename } from 'node:path';
import { RedError } from '@red/core';
import { refreshMarts } from '@red/security-views';
import { type FileJob, type Job, pathIn, type SourceJob } from '../definition/warehouse.js';
import { type Attempt, contextOf, type Verdict } from '../jobs/attempt.js';
import type { JobLoad } from '../jobs/job-outcome.js';
import { loadFolder } from '../landing/folder-job.js';
import { signatureNow } from '../landing/list-files.js';
import { dateOfName, loadFile } from '../landing/load-file.js';
import { openForWriting } from '../landing/open-for-writing.js';
import { failedLoad, momentAt } from '../sources/load-source.js';
import { loadFromSource } from '../sources/source-job.js';
import { keepHouse } from './housekeeping.js';

/** One attempt at a job. It throws if the job breaks. */
export async function doJob(attempt: Attempt, job: Job): Promise<Verdict> {
  const { runner, signal } = attempt;
  switch (job.kind) {
    case 'folder':
      return loadFolder(attempt, job);
    case 'file':
    case 'source': {
      const load = await loadOnce(attempt, job).catch((error: unknown) => {
        if (!signal.aborted) attempt.report(failedLoad(job, error), error);
        throw error;
      });
      attempt.report(load);
      return { status: load.status === 'done' ? 'done' : 'idle' };
    }
    case 'mart': {
      const onProgress = ({ id }: { id: number }): void => attempt.committed(id);
      const refreshed = await refreshMarts(runner.db, { marts: [job.name], signal, onProgress });
      return { status: refreshed.length > 0 ? 'done' : 'idle' };
    }
    case 'task':
      await job.run(contextOf(attempt, job));
      return { status: 'done' };
    case 'housekeeping':
      await keepHouse(runner, signal);
      return { status: 'done' };
  }
}

async function loadOnce(attempt: Attempt, job: FileJob | SourceJob): Promise<JobLoad> {
  if (job.kind === 'source') return loadFromSource(attempt, job);
  const { runner, businessDate } = attempt;
  const today = momentAt(runner.warehouse, job, Date.now());
  const path = pathIn(runner.warehouse, job.file);
  const ownDate = dateOfName(job, basename(path));
  const date = ownDate ?? businessDate;
  const ifChanged = job.ifChanged ?? (ownDate === undefined ? 'add' : undefined);
  const signature = signatureNow(path);
  function check(phase: 'starting' | 'committing'): void {
    if (phase === 'starting' ? openForWriting([path]).size === 0 : signatureNow(path) === signature) return;
    throw new RedError(
      'SOURCE_CHANGED',
      `${JSON.stringify(basename(path))} is still being written. Nothing was loaded.`,
    );
  }
  return loadFile(
    attempt,
    { ...job, ifChanged },
    { path, businessDate: date ?? today, dated: date !== undefined, check },
  );
}
