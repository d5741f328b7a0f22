import { RedError } from '@red/core';
import { invalidOptions } from '@red/core/internal';
import { findReleasable } from '@red/historisation/internal';
import type { RunInfo } from '@red/registry';
import {
  businessDayOf,
  calendarOf,
  type FolderJob,
  isLoadJob,
  type LoadJob,
} from '../definition/warehouse.js';
import type { JobRelease } from '../jobs/attempt.js';
import { checksumOf } from '../landing/load-file.js';
import { scanFolder } from '../landing/scan-folder.js';
import type { Runner } from './runner.js';

interface ReleaseOptions {
  readonly allowChanges?: boolean | undefined;
  readonly user?: string | undefined;
  readonly jobs?: readonly string[] | undefined;
  readonly businessDate?: string | undefined;
  readonly signal?: AbortSignal | undefined;
}

/** Finds the job of a held run, and the date to run it for. What is refused here leaves the job's state as it is. */
export async function planRelease(
  runner: Runner,
  id: number,
  { allowChanges, user, jobs, businessDate, signal }: ReleaseOptions,
): Promise<{ job: LoadJob; release: JobRelease; businessDate: string | undefined }> {
  const { db, warehouse } = runner;
  if (jobs || businessDate)
    throw invalidOptions('A release has the job and the date of its run, so it takes neither');
  const { run, note } = await findReleasable(db, id, allowChanges);
  const job = warehouse.jobs.filter(isLoadJob).find(({ name }) => name === run.parameters.job);
  if (!job)
    throw invalidOptions(`No job of this warehouse made run ${id}. Release it with a load of its source`);
  const path = job.kind === 'folder' ? await findHeldFile(runner, job, run, signal) : undefined;
  const day = businessDayOf(calendarOf(warehouse, job.table), job.table, run.businessDate as string);
  return {
    job,
    release: { path, options: { release: id, allowChanges, ...(user !== undefined && { user }) } },
    businessDate: allowChanges && !note.dateWasGiven ? undefined : day,
  };
}

/** Several files may have the same content, such as only a header, so the date decides between them. */
async function findHeldFile(
  runner: Runner,
  job: FolderJob,
  { id, businessDate, parameters }: RunInfo,
  signal: AbortSignal = new AbortController().signal,
): Promise<string> {
  const { pending } = await scanFolder(runner.folder(job), true);
  for (const { path, known, dated, ...file } of pending) {
    const isIt =
      known?.status === 'held' &&
      known.checksum === parameters.fileChecksum &&
      (!dated || file.businessDate === businessDate);
    if (isIt && (await checksumOf(path, signal)) === known.checksum) return path;
  }
  throw new RedError(
    'DELIVERY_CHANGED',
    `The file that run ${id} held has changed, or is no longer in the folder of job "${job.name}". History is unchanged. ` +
      'Run the job and, if a file is held again, release that run.',
    { details: { run: id } },
  );
}
