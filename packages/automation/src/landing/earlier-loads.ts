import { readdirSync, statSync } from 'node:fs';
import { basename, dirname, join } from 'node:path';
import { filePartOf } from '@red/connectors/internal';
import { type Database, transact } from '@red/core';
import { defaultDomain } from '@red/core/internal';
import { domainOfRun, filePartOfRun, purgedLoadAmong } from '@red/historisation/internal';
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
import type { JobWithFiles } from '../definition/warehouse.js';
import { type EarlierLoad, type FileHistory, type IncomingFile, isFileOf } from './decide-load.js';
import { isCopyOf, resembles } from './detect-copies.js';
import { realNames } from './real-names.js';

// The history of files is read from the runs, because the folder's own record of a file goes when the file is removed.

const maxEarlierLoads = 1000;

type SeenFile = Pick<IncomingFile, 'path' | 'checksum' | 'modifiedAt'>;

/** Parameters of the run that identify a landed file after a rename, even if the run fails. */
export function fileParameters({ checksum, modifiedAt }: SeenFile): RunParameters {
  return modifiedAt === undefined ? {} : { fileChecksum: checksum, fileModifiedAt: modifiedAt };
}

/** Whether a run read the same part of a file (such as a sheet) as this job does, into the same domain. */
function readsLike(job: JobWithFiles, run: RunInfo): boolean {
  const part = filePartOfRun(run);
  // A run that names no sheet may have read any, unless it is another job's.
  const mayBeAny = part === undefined && (run.parameters.job ?? job.name) === job.name;
  return domainOfRun(run) === job.domain && (mayBeAny || part === filePartOf(job.format ?? {}));
}

/** The loads that match any of the searches, newest first. A skipped file counts with the run that had loaded it. */
async function findLoads(
  db: Database,
  job: JobWithFiles,
  searches: RunSearch[],
  realName: (stored: string) => string,
): Promise<EarlierLoad[]> {
  const found = new Map<number, RunInfo>();
  for (const search of searches) {
    const status = ['done', 'reversed', 'held', 'failed', 'skipped'] as const;
    const common = { kind: 'load', table: job.table.name, limit: maxEarlierLoads };
    // Only the skipped runs of `logFile` matter. A job that runs every minute leaves many others.
    const statuses = search.parameters ? status : status.filter((each) => each !== 'skipped');
    for (const run of await findRuns(db, { ...search, ...common, status: statuses })) found.set(run.id, run);
  }

  const loads: EarlierLoad[] = [];
  const known = new Map(found);
  for (const logged of [...found.values()].sort((left, right) => right.id - left.id)) {
    const { retryOf, fileChecksum, fileModifiedAt } = logged.parameters;
    const id = logged.status === 'skipped' ? retryOf : logged.id;
    if (typeof id !== 'number') continue;
    const run = known.get(id) ?? (await getRun(db, id));
    known.set(id, run);
    if (!readsLike(job, run)) continue;
    const name = String(logged.parameters.landedAs ?? logged.file?.name);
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

export function loadsOfName(db: Database, job: JobWithFiles, name: string): Promise<EarlierLoad[]> {
  const landed = [...new Set([name, concealedName(name)])].map((landedAs) => ({ parameters: { landedAs } }));
  const realName = realNames(() => [name]);
  return findLoads(db, job, [{ file: name }, ...landed], realName);
}

export async function fileHistory(
  db: Database,
  job: JobWithFiles,
  { path, checksum, modifiedAt }: SeenFile,
): Promise<FileHistory> {
  const name = basename(path);
  const ofName = await loadsOfName(db, job, name);
  if (modifiedAt === undefined) return { ofName, wasRenamed: false, moved: [], copied: [] };

  const realName = realNames(() => readdirSync(dirname(path)));
  const ofContent = (content: string): Promise<EarlierLoad[]> =>
    findLoads(db, job, [{ checksum: content }, { parameters: { fileChecksum: content } }], realName);
  // If the earlier file is still there, this one is a second delivery with equal content and time, not a rename.
  function hasLeft(load: EarlierLoad): boolean {
    const there = statSync(join(dirname(path), load.name), { throwIfNoEntry: false });
    return load.name !== name && !(there && isFileOf(load, Math.floor(there.mtimeMs)));
  }
  const [latest] = ofName;
  const later = latest?.checksum && latest.status !== 'done' ? await ofContent(latest.checksum) : [];
  const sameContent = await ofContent(checksum);
  const file = { name, modifiedAt };
  const originals = sameContent.filter(
    (load) => load.name !== name && load.status !== 'reversed' && resembles(file, load),
  );
  const startedFrom = originals.at(-1)?.startedAt;
  const recent = startedFrom ? await findLoads(db, job, [{ startedFrom }], realName) : [];
  const othersSince = ({ id }: EarlierLoad): EarlierLoad[] =>
    recent.filter((load) => load.checksum !== checksum && load.id > id);
  return {
    ofName,
    wasRenamed: later.some(
      (load) => load.name !== name && load.id >= (latest?.id ?? 0) && load.modifiedAt === latest?.modifiedAt,
    ),
    moved: sameContent.filter(hasLeft),
    copied: originals.filter((load) => isCopyOf(file, load, othersSince(load))),
  };
}

/** The purged load of this content, if any. It keeps the file out under any name, until someone loads it by hand. */
export async function purgedLoadOf(
  db: Database,
  job: JobWithFiles,
  { checksum, businessDate, dated }: IncomingFile,
): Promise<RunInfo | undefined> {
  const search = { kind: 'load', table: job.table.name, checksum };
  // Reversed runs come first: a feed may have loaded the same content, such as an empty delta, very many times.
  const reversed = await findRuns(db, { ...search, status: 'reversed' });
  if (reversed.every(({ purgedBy }) => purgedBy === undefined)) return undefined;
  const done = await findRuns(db, { ...search, status: 'done' });
  const loads = [...reversed, ...done].filter((run) => readsLike(job, run));
  return purgedLoadAmong(loads, dated ? businessDate : undefined);
}

/** Logs a run for a landed file that gets no load, because it is loaded already or its name has no valid date. */
export async function logFile(
  db: Database,
  job: JobWithFiles,
  file: SeenFile,
  outcome: { readonly loadedBy: EarlierLoad } | { readonly error: unknown },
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
