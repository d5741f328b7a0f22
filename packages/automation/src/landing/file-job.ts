import { basename } from 'node:path';
import { RedError } from '@red/core';
import { type FileJob, pathIn } from '../definition/warehouse.js';
import type { Attempt } from '../jobs/attempt.js';
import type { JobLoad } from '../jobs/job-outcome.js';
import { momentAt } from '../sources/load-source.js';
import { signatureNow } from './list-files.js';
import { checksumOf, dateOfName, loadFile } from './load-file.js';
import { openForWriting } from './open-for-writing.js';

/** Loads the one file that a source names. Fails with a transient error while the file is being written. */
export async function loadFileJob(attempt: Attempt, job: FileJob): Promise<JobLoad> {
  const today = momentAt(attempt.warehouse, job, Date.now());
  const path = pathIn(attempt.warehouse, job.file);
  const ownDate = dateOfName(job, basename(path));
  const date = ownDate ?? attempt.businessDate;
  const ifChanged = job.ifChanged ?? (ownDate === undefined ? 'add' : undefined);
  const signature = signatureNow(path);
  const checksum = await checksumOf(path, attempt.signal);
  const file = { path, checksum, businessDate: date ?? today, dated: date !== undefined };
  return loadFile(attempt, { ...job, ifChanged }, file, (phase) => {
    if (phase === 'starting' ? openForWriting([path]).size === 0 : signatureNow(path) === signature) return;
    const message = `${JSON.stringify(basename(path))} is still being written. Nothing was loaded.`;
    throw new RedError('SOURCE_CHANGED', message);
  });
}
