import { readdirSync, statSync } from 'node:fs';
import { basename, dirname, join } from 'node:path';
import { filePartOf } from '@red/connectors/internal';
import { type Database, transact } from '@red/core';
import { defaultDomain } from '@red/core/internal';
import { domainOfRun, filePartOfRun } from '@red/historisation/internal';
import {
  failRun,
  findRuns,
  finishRun,
  getRun,
  type RunInfo,
  type RunParameters,
  type RunSearch,
  startRun,
} from '@red/registry';
import { concealedName, isConcealed } from '@red/surrogate-keys/internal';
import type { FileJob, FolderJob } from '../definition/warehouse.js';
import { type EarlierLoad, type FileHistory, isFileOf } from './decide-load.js';
import { isCopyOf, resembles } from './detect-copies.js';
import { realNames } from './real-names.js';

// What became of files is read from the runs, since a folder's own records go when a file leaves it.

const maxEarlierLoads = 1000;

export interface SeenFile {
  readonly path: string;
  readonly checksum: string;
  /** Set for a landed file. */
  readonly modifiedAt?: number | undefined;
}

export interface FileLoad
  extends EarlierLoad,
    Pick<RunInfo, 'group' | 'table' | 'file' | 'counts' | 'parameters'> {
  /** Under which the file was found. */
  readonly name: string;
  /** An erasure has left only a digest of that name on record. */
  readonly isConcealed: boolean;
}

/** By these a landed file is known again after it is renamed, also if its run fails. */
export function fileParameters({ checksum, modifiedAt }: SeenFile): RunParameters {
  return modifiedAt === undefined ? {} : { fileChecksum: checksum, fileModifiedAt: modifiedAt };
}

/** Whether a run, whoever made it, read what the job reads of a file, and for the job's domain. */
export function readsLike(job: FileJob | FolderJob, run: RunInfo): boolean {
  const part = filePartOfRun(run);
  // A run that names no sheet may have read any, unless it is another job's.
  const mayBeAny = part === undefined && (run.parameters.job ?? job.name) === job.name;
  return domainOfRun(run) === job.domain && (mayBeAny || part === filePartOf(job.format ?? {}));
}

function nameOf({ parameters, file }: RunInfo): string {
  return String(parameters.landedAs ?? file?.name);
}

/** The loads that fit any of the searches, newest first. A skipped file has the run that had loaded it. */
async function findLoads(
  db: Database,
  job: FileJob | FolderJob,
  searches: RunSearch[],
  realName: (stored: string) => string,
): Promise<FileLoad[]> {
  const found = new Map<number, RunInfo>();
  for (const search of searches) {
    const status = ['done', 'reversed', 'held', 'failed', 'skipped'] as const;
    const common = { kind: 'load', table: job.table.name, limit: maxEarlierLoads };
    // Any other skipped run says nothing new, and a job that is run every minute leaves many.
    const statuses = search.parameters ? status : status.filter((each) => each !== 'skipped');
    for (const run of await findRuns(db, { ...search, ...common, status: statuses })) found.set(run.id, run);
  }

  const loads: FileLoad[] = [];
  const known = new Map(found);
  for (const sighting of [...found.values()].sort((left, right) => right.id - left.id)) {
    const { retryOf, fileChecksum, fileModifiedAt } = sighting.parameters;
    const id = sighting.status === 'skipped' ? retryOf : sighting.id;
    if (typeof id !== 'number') continue;
    const run = known.get(id) ?? (await getRun(db, id));
    known.set(id, run);
    if (!readsLike(job, run)) continue;
    const name = nameOf(sighting);
    loads.push({
      ...run,
      name: realName(name),
      isConcealed: isConcealed(name),
      checksum: run.checksum ?? fileChecksum?.toString(),
      modifiedAt: typeof fileModifiedAt === 'number' ? fileModifiedAt : undefined,
      hasOwnName: run.file?.name === name,
    });
  }
  return loads;
}

export function loadsOfName(db: Database, job: FileJob | FolderJob, name: string): Promise<FileLoad[]> {
  const landed = [...new Set([name, concealedName(name)])].map((landedAs) => ({ parameters: { landedAs } }));
  return findLoads(
    db,
    job,
    [{ file: name }, ...landed],
    realNames(() => [name]),
  );
}

export async function fileHistory(
  db: Database,
  job: FileJob | FolderJob,
  { path, checksum, modifiedAt }: SeenFile,
): Promise<FileHistory<FileLoad>> {
  const name = basename(path);
  const ofName = await loadsOfName(db, job, name);
  if (modifiedAt === undefined) return { ofName, hasMovedOn: false, moved: [], copied: [] };

  const realName = realNames(() => readdirSync(dirname(path)));
  const ofContent = (content: string): Promise<FileLoad[]> =>
    findLoads(db, job, [{ checksum: content }, { parameters: { fileChecksum: content } }], realName);
  // Files that are written together may have the same content and time, and still be two deliveries.
  function hasLeft(load: FileLoad): boolean {
    const there = statSync(join(dirname(path), load.name), { throwIfNoEntry: false });
    return load.name !== name && !(there && isFileOf(load, Math.floor(there.mtimeMs)));
  }
  const [latest] = ofName;
  const later = latest?.checksum && latest.status !== 'done' ? await ofContent(latest.checksum) : [];
  const alike = await ofContent(checksum);
  const file = { name, modifiedAt };
  const originals = alike.filter(
    (load) => load.name !== name && load.status !== 'reversed' && resembles(file, load),
  );
  const startedFrom = originals.at(-1)?.startedAt;
  const recent = startedFrom ? await findLoads(db, job, [{ startedFrom }], realName) : [];
  const others = recent.filter((load) => load.checksum !== checksum);
  return {
    ofName,
    hasMovedOn: later.some(
      (load) => load.name !== name && load.id >= (latest?.id ?? 0) && load.modifiedAt === latest?.modifiedAt,
    ),
    moved: alike.filter(hasLeft),
    copied: originals.filter((load) =>
      isCopyOf(
        file,
        load,
        others.filter(({ id }) => id > load.id),
      ),
    ),
  };
}

/** Logs a run for a landed file that gets no load: it is loaded already, or its name gives no date. */
export async function logFile(
  db: Database,
  job: FileJob | FolderJob,
  file: SeenFile,
  outcome: { readonly loadedBy: FileLoad } | { readonly error: unknown },
): Promise<void> {
  const loadedBy = 'loadedBy' in outcome ? outcome.loadedBy : undefined;
  const name = basename(file.path);
  const run = await startRun(db, {
    kind: 'load',
    table: job.table.name,
    businessDate: loadedBy?.businessDate,
    parameters: {
      ...fileParameters(file),
      ...(loadedBy && { retryOf: loadedBy.id }),
      ...(job.domain !== defaultDomain && { businessDomain: job.domain }),
      job: job.name,
      landedAs: loadedBy?.isConcealed && loadedBy.name === name ? concealedName(name) : name,
    },
  });
  if ('error' in outcome) return failRun(db, run, outcome.error);
  await transact(db, (tx) => finishRun(tx, run, { status: 'skipped' })).catch(async (error: unknown) => {
    await failRun(db, run, error);
    throw error;
  });
}
