import type { Database } from '@red/core';
import { compareText } from '@red/core/internal';
import type { FolderJob } from '../definition/warehouse.js';
import type { JobOutcome } from '../jobs/job-outcome.js';
import type { LandedFile } from '../storage/automation-store.js';
import { isSetAside } from './decide-load.js';
import { loadsOfName } from './earlier-loads.js';

/** The files that are set aside and that nobody has loaded by hand since, the last in load order first. */
export async function* filesSetAside(
  db: Database,
  job: FolderJob,
  files: readonly LandedFile[],
): AsyncGenerator<LandedFile> {
  const setAside = files.filter(isSetAside).sort((left, right) => compareText(left.position, right.position));
  for (const file of setAside.reverse()) {
    const loads = await loadsOfName(db, job, file.name);
    if (!loads.some(({ status, checksum }) => status === 'done' && checksum === file.checksum)) yield file;
  }
}

export async function findLastSetAside(
  db: Database,
  job: FolderJob,
  files: readonly LandedFile[],
): Promise<LandedFile | undefined> {
  return (await filesSetAside(db, job, files).next()).value;
}

export function setAsideReason({
  name,
  error,
}: LandedFile): Pick<JobOutcome, 'remedies'> & { reason: string } {
  const reason = `${JSON.stringify(name)} is set aside until it is replaced or removed. ${error?.message}`;
  return { reason, remedies: error?.remedies };
}
