import type { Database } from '@red/core';
import { compareText } from '@red/core/internal';
import { type FolderJob, pathIn, type Warehouse } from '../definition/warehouse.js';
import { momentAt } from '../sources/load-source.js';
import type { LandedFile } from '../storage/automation-store.js';
import { withStore } from '../storage/store-of.js';
import { isSetAside } from './decide-load.js';
import { type FolderFile, listFiles } from './list-files.js';
import { dateOfName } from './load-file.js';
import { openForWriting } from './open-for-writing.js';
import { realNames } from './real-names.js';
import type { WriteTracker } from './write-tracker.js';

/** A job's folder, as one worker or one call of `runJobs` sees it. */
export interface LandingFolder {
  readonly db: Database;
  readonly warehouse: Warehouse;
  readonly job: FolderJob;
  /** The version of the applied definition. */
  readonly version: number;
  readonly writes: WriteTracker;
}

/** A file that waits to be loaded. */
export interface PendingFile extends FolderFile {
  readonly businessDate: string;
  readonly dated: boolean;
  /** Set if the file's name has a date that is ambiguous or not valid. */
  readonly dateError?: unknown;
  readonly position: string;
  /** Milliseconds until the file counts as completely written, if it stays unchanged. Infinite if that is not known. */
  readonly wait: number;
  readonly firstSeen: number;
  /** The record of the last file with this name. */
  readonly known: LandedFile | undefined;
}

interface FolderScan {
  /** In the order in which they are to be loaded. */
  readonly pending: readonly PendingFile[];
  /** Names that are on record and no longer in the folder. */
  readonly gone: readonly string[];
}

/** Compares a folder with the records of its files. A file that is set aside is tried again under a new definition. */
export async function scanFolder(folder: LandingFolder, retry: boolean = false): Promise<FolderScan> {
  const { db, warehouse, job, version, writes } = folder;
  const stored = await withStore(db, (store) => store.files(job.name));
  const files = await listFiles(pathIn(warehouse, job.folder), job);
  const realName = realNames(() => files.map(({ name }) => name));
  const records = new Map(stored.map((file) => [realName(file.name), file]));
  const waiting = files.filter(({ name, signature }) => {
    const known = records.get(name);
    if (known?.signature !== signature || known.status === 'loading') return true;
    return isSetAside(known) && (retry || known.version < version);
  });
  const now = performance.now();
  const waits = writes.observe(waiting, now);
  const quiet = waiting.filter(
    ({ name, signature }) =>
      job.marker === undefined && waits.get(name) === 0 && records.get(name)?.signature !== signature,
  );
  const open = openForWriting(quiet.map(({ path }) => path));
  for (const { name, path } of quiet) if (open.has(path)) waits.set(name, writes.whileOpen(name, now));

  const pending = waiting.map((file): PendingFile => {
    const known = records.get(file.name);
    const untilMarked = file.marked ? 0 : Number.POSITIVE_INFINITY;
    const untilComplete = job.marker === undefined ? (waits.get(file.name) as number) : untilMarked;
    return {
      ...file,
      ...dateAndPosition(folder, file),
      known,
      firstSeen: writes.firstSeen(file.name),
      wait: known?.signature === file.signature ? 0 : untilComplete,
    };
  });
  const present = new Set(files.map(({ name }) => name));
  return {
    pending: pending.sort((left, right) => compareText(left.position, right.position)),
    gone: [...records.keys()].filter((name) => !present.has(name)),
  };
}

function dateAndPosition(
  { warehouse, job }: LandingFolder,
  { name, arrivedAt }: FolderFile,
): Pick<PendingFile, 'businessDate' | 'dated' | 'dateError' | 'position'> {
  let dateError: unknown;
  try {
    const businessDate = dateOfName(job, name);
    if (businessDate) return { businessDate, dated: true, position: `${businessDate} ${padNumbers(name)}` };
  } catch (error) {
    dateError = error;
  }
  const businessDate = momentAt(warehouse, job, arrivedAt);
  const position = `${businessDate} ${new Date(arrivedAt).toISOString()} ${padNumbers(name)}`;
  return { businessDate, dated: false, dateError, position: dateError ? '' : position };
}

/** Pads numbers with zeros, so that part 9 sorts before part 10. */
function padNumbers(name: string): string {
  return name.replace(/\d+/g, (digits) => digits.padStart(20, '0'));
}

/**
 * The files that can be loaded now. Within a date the later delivery wins, so a file waits for earlier ones that are
 * still being written. It does not wait for those that appeared after it, or a steady stream would block it for ever.
 */
export function readyFiles(pending: readonly PendingFile[]): PendingFile[] {
  const writingSince = new Map<string, number>();
  return pending.filter(({ businessDate, wait, size, firstSeen }) => {
    const since = writingSince.get(businessDate) ?? Number.POSITIVE_INFINITY;
    if (wait > 0 && Number.isFinite(wait) && size > 0)
      writingSince.set(businessDate, Math.min(since, firstSeen));
    return wait === 0 && firstSeen < since;
  });
}
