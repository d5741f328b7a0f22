import type { Database } from '@red/core';
import { compareText } from '@red/core/internal';
import { type FolderJob, pathIn } from '../definition/warehouse.js';
import type { Runner } from '../runner/runner.js';
import { momentAt } from '../sources/load-source.js';
import type { LandedFile } from '../storage/automation-store.js';
import { withStore } from '../storage/store-of.js';
import { isSetAside } from './decide-load.js';
import { loadsOfName } from './earlier-loads.js';
import { type FolderFile, listFiles } from './list-files.js';
import { dateOfName } from './load-file.js';
import { openForWriting } from './open-for-writing.js';
import { realNames } from './real-names.js';

export interface PendingFile extends FolderFile {
  readonly businessDate: string;
  readonly dated: boolean;
  /** Why its name gives no usable date. */
  readonly dateError?: unknown;
  readonly position: string;
  /** Milliseconds until it counts as completely written, if it stays as it is. Infinite if nothing tells. */
  readonly wait: number;
  readonly firstSeen: number;
  readonly known: LandedFile | undefined;
}

export interface Survey {
  /** In the order in which they are to be loaded. */
  readonly pending: readonly PendingFile[];
  /** Names that are on record and no longer in the folder. */
  readonly gone: readonly string[];
}

/** The files that are set aside, unless somebody has loaded them by hand since. */
export async function unresolved(
  db: Database,
  job: FolderJob,
  files: readonly LandedFile[],
): Promise<LandedFile[]> {
  const found: LandedFile[] = [];
  for (const file of files.filter(isSetAside)) {
    const loads = await loadsOfName(db, job, file.name);
    if (!loads.some(({ status, checksum }) => status === 'done' && checksum === file.checksum))
      found.push(file);
  }
  return found.sort((left, right) => compareText(left.position, right.position));
}

/** Compares a folder with the record of its files. One that was set aside gets one try under each new definition. */
export async function surveyFolder(runner: Runner, job: FolderJob, retry: boolean = false): Promise<Survey> {
  const { db, warehouse, applied } = runner;
  const stored = await withStore(db, (store) => store.files(job.name));
  const files = await listFiles(pathIn(warehouse, job.folder), job);
  const realName = realNames(() => files.map(({ name }) => name));
  const records = new Map(stored.map((file) => [realName(file.name), file]));
  const waiting = files.filter(({ name, signature }) => {
    const known = records.get(name);
    if (known?.signature !== signature || known.status === 'loading') return true;
    return isSetAside(known) && (retry || known.version < applied.version);
  });
  const settling = runner.settling(job);
  const now = performance.now();
  const waits = settling.observe(waiting, now);
  const settled = waiting.filter(
    ({ name, signature }) =>
      job.marker === undefined && waits.get(name) === 0 && records.get(name)?.signature !== signature,
  );
  const open = openForWriting(settled.map(({ path }) => path));
  for (const { name, path } of settled) if (open.has(path)) waits.set(name, settling.whileOpen(name, now));

  const pending = waiting.map((file): PendingFile => {
    const known = records.get(file.name);
    const untilMarked = file.marked ? 0 : Number.POSITIVE_INFINITY;
    const untilComplete = job.marker === undefined ? (waits.get(file.name) as number) : untilMarked;
    return {
      ...file,
      ...placeOf(runner, job, file),
      known,
      firstSeen: settling.firstSeen(file.name),
      wait: known?.signature === file.signature ? 0 : untilComplete,
    };
  });
  const present = new Set(files.map(({ name }) => name));
  return {
    pending: pending.sort((left, right) => compareText(left.position, right.position)),
    gone: [...records.keys()].filter((name) => !present.has(name)),
  };
}

function placeOf(
  { warehouse }: Runner,
  job: FolderJob,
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

/** So that part 9 comes before part 10. */
function padNumbers(name: string): string {
  return name.replace(/\d+/g, (digits) => digits.padStart(20, '0'));
}

/**
 * The later of two deliveries for one date outranks the other, so a file does not overtake one that is still being written. It
 * waits for none that turned up after it, or a steady stream would hold it up for ever.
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
