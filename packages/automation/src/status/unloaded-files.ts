import { existsSync, statSync } from 'node:fs';
import { type Database, RedError } from '@red/core';
import {
  type FileJob,
  type FolderJob,
  type LoadJob,
  pathIn,
  type Warehouse,
} from '../definition/warehouse.js';
import { isOnTime, type JobState } from '../jobs/job-state.js';
import { isSetAside } from '../landing/decide-load.js';
import { scanFolder } from '../landing/scan-folder.js';
import { filesSetAside } from '../landing/set-aside.js';
import { WriteTracker } from '../landing/write-tracker.js';

/** The files of a feed's sources that are not loaded. */
export interface UnloadedFiles {
  /** Those that are set aside, and those that their job has not taken up yet. */
  readonly count: number;
  /** When each of those arrived that no running or scheduled job is about to load. */
  readonly waitingSince: readonly number[];
}

interface Unloaded {
  readonly arrivals: readonly number[];
  readonly setAside: number;
}

const none: Unloaded = { arrivals: [], setAside: 0 };

/** It only looks. A folder that this machine cannot see counts as empty: its job reports what is wrong with it. */
export async function findUnloadedFiles(
  db: Database,
  warehouse: Warehouse,
  sources: readonly LoadJob[],
  states: ReadonlyMap<string, JobState>,
  now: number,
): Promise<UnloadedFiles> {
  let count = 0;
  let waitingSince: number[] = [];
  for (const job of sources) {
    const state = states.get(job.name);
    if (!state || job.kind === 'source') continue;
    const { arrivals, setAside } =
      job.kind === 'file' ? changedFile(warehouse, job, state) : await inFolder(db, warehouse, job);
    count += arrivals.length + setAside;
    if (!isOnTime(db, state, now)) waitingSince = waitingSince.concat(arrivals);
  }
  return { count, waitingSince };
}

function changedFile(
  warehouse: Warehouse,
  job: FileJob,
  { lastEndedAt = 0, lastStatus }: JobState,
): Unloaded {
  const path = pathIn(warehouse, job.file);
  if (!existsSync(path)) return none;
  const writtenAt = Math.floor(statSync(path).mtimeMs);
  return writtenAt > lastEndedAt
    ? { arrivals: [writtenAt], setAside: 0 }
    : { arrivals: [], setAside: lastStatus === 'failed' ? 1 : 0 };
}

async function inFolder(db: Database, warehouse: Warehouse, job: FolderJob): Promise<Unloaded> {
  if (!existsSync(pathIn(warehouse, job.folder))) return none;
  const folder = { db, warehouse, job, version: 0, writes: new WriteTracker(job.quiet) };
  const { pending } = await scanFolder(folder, true).catch((error: unknown) =>
    error instanceof RedError && error.code === 'SOURCE_FAILED' ? { pending: [] } : Promise.reject(error),
  );
  const tried = pending.flatMap(({ known, signature }) =>
    known?.signature === signature && isSetAside(known) ? [known] : [],
  );
  const isTried = new Set(tried);
  let setAside = 0;
  for await (const _ of filesSetAside(db, job, tried)) setAside++;
  return {
    arrivals: pending.filter(({ known }) => !known || !isTried.has(known)).map(({ arrivedAt }) => arrivedAt),
    setAside,
  };
}
