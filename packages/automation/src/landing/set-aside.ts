import type { Database } from '@red/core';
import { compareText } from '@red/core/internal';
import { findHeldRun } from '@red/historisation/internal';
import type { FolderJob } from '../definition/warehouse.js';
import type { JobOutcome } from '../jobs/job-outcome.js';
import type { LandedFile } from '../storage/automation-store.js';
import { isSetAside } from './decide-load.js';
import { loadsOfName } from './earlier-loads.js';

/** The files that are set aside and still need a decision, the last in load order first. */
export async function* filesSetAside(
  db: Database,
  job: FolderJob,
  files: readonly LandedFile[],
): AsyncGenerator<LandedFile> {
  const setAside = files.filter(isSetAside).sort((left, right) => compareText(left.position, right.position));
  for (const file of setAside.reverse()) {
    if (!(await isSettled(db, job, file))) yield file;
  }
}

/** Whether the file has been loaded by hand, or was held and another delivery has taken its place. */
async function isSettled(db: Database, job: FolderJob, file: LandedFile): Promise<boolean> {
  const loads = (await loadsOfName(db, job, file.name)).filter(({ checksum }) => checksum === file.checksum);
  if (loads.some(({ status }) => status === 'done')) return true;
  const firstHeld = loads.findLast(({ status }) => status === 'held');
  return firstHeld !== undefined && (await findHeldRun(db, firstHeld.id)).replacedBy !== undefined;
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
