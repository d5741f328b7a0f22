import { setTimeout } from 'node:timers/promises';
import { RedError } from '@red/core';
import type { FolderJob } from '../definition/warehouse.js';
import type { Attempt, Verdict } from '../jobs/attempt.js';
import { isNotTheFilesFault, storableFailure } from '../jobs/failures.js';
import type { JobLoad } from '../jobs/job-outcome.js';
import { failedLoad } from '../sources/load-source.js';
import type { LandedFile } from '../storage/automation-store.js';
import { withStore } from '../storage/store-of.js';
import { hasFinalLineEnd, splitsLine } from './cut-off.js';
import { logFile } from './earlier-loads.js';
import { isUnchanged, sizeIn } from './list-files.js';
import { checksumOf, loadFile } from './load-file.js';
import { type PendingFile, readyFiles, surveyFolder, unresolved } from './scan-folder.js';

const maxDeaths = 3;
/** In quiet times: how long a job that nothing has been watching for waits for the files that it found. */
const patience = 10;

/** Loads the files that are in the folder now and completely written. A bad one is set aside, and the rest go on. */
export async function loadFolder(attempt: Attempt, job: FolderJob): Promise<Verdict> {
  const { runner, stopping } = attempt;
  const { db } = runner;
  const first = await surveyFolder(runner, job, attempt.retry);
  if (first.gone.length > 0) await withStore(db, (store) => store.forgetFiles(job.name, first.gone));

  const left = new Set(first.pending.map(({ name }) => name));
  const statuses = new Set<JobLoad['status'] | undefined>();
  const deadline = performance.now() + (attempt.probed ? 0 : patience * job.quiet);
  for (let { pending } = first; ; ) {
    for (const file of readyFiles(pending)) {
      if (stopping.aborted) break;
      statuses.add(await takeFile(attempt, job, file));
      left.delete(file.name);
    }
    if (stopping.aborted && left.size > 0)
      return { status: 'cancelled', reason: 'It was stopped between two files.' };
    const waits = pending.map(({ wait }) => wait).filter((wait) => wait > 0);
    const wait = waits.reduce((least, each) => Math.min(least, each), Number.POSITIVE_INFINITY);
    if (performance.now() + wait > deadline) break;
    await setTimeout(Math.ceil(Math.min(wait, job.quiet)), undefined, { signal: stopping }).catch(() => {});
    pending = (await surveyFolder(runner, job, attempt.retry)).pending.filter(({ name }) => left.has(name));
  }

  const files = await withStore(db, (store) => store.files(job.name));
  const worst = (await unresolved(db, job, files)).at(-1);
  if (worst && !files.some(({ status, position }) => status === 'done' && position > worst.position))
    return { status: 'failed', reason: setAsideReason(worst) };
  if (worst && (statuses.has('failed') || statuses.has('held')))
    return { status: 'partial', reason: setAsideReason(worst) };
  const reason =
    left.size > 0 && !attempt.probed ? `Files that are still being written: ${left.size}.` : undefined;
  return { status: statuses.has('done') ? 'done' : 'idle', reason };
}

export function setAsideReason({ name, error }: LandedFile): string {
  return `${JSON.stringify(name)} is set aside until it is replaced or removed. ${error?.message}`;
}

/** Of as much of the file as there was when it was last taken, if that ends in the middle of a line. */
async function checksumIfCutOff(
  { path, known }: PendingFile,
  signal: AbortSignal,
): Promise<string | undefined> {
  const size = known ? sizeIn(known.signature) : 0;
  return splitsLine(path, size) ? checksumOf(path, signal, size) : undefined;
}

/** Gives nothing where the file turns out to have changed, or not to be new. */
async function takeFile(
  attempt: Attempt,
  job: FolderJob,
  file: PendingFile,
): Promise<JobLoad['status'] | undefined> {
  const { db, applied, settling } = attempt.runner;
  const { name, path, signature, modifiedAt, position, dated, known } = file;
  // After an erasure, that may be a digest.
  const storedName = known?.name ?? name;
  const save = (record: LandedFile): Promise<void> =>
    withStore(db, (store) => store.putFile({ ...record, name: storedName }));
  const deaths = known?.status === 'loading' && known.signature === signature ? known.attempts : 0;
  let record: LandedFile = {
    ...{ job: job.name, name, signature, modifiedAt, position, version: applied.version },
    businessDate: file.businessDate,
    status: 'loading',
    attempts: deaths,
  };

  function check(phase: 'starting' | 'committing'): void {
    if (!isUnchanged(file))
      throw new RedError('SOURCE_CHANGED', `${JSON.stringify(name)} changed while it was read.`);
    if (phase === 'committing' || deaths < maxDeaths) return;
    throw new RedError(
      'WORKER_DIED',
      `${deaths} workers died while they loaded it. Give them more memory, or split it.`,
    );
  }

  try {
    const checksum = await checksumOf(path, attempt.signal);
    record = { ...record, checksum };
    if (known?.checksum === checksum && known.modifiedAt === modifiedAt) {
      // Only its rights or its links have changed, which does not make it today's delivery.
      if (known.status === 'done') return await save({ ...known, signature }).then(() => undefined);
      if (!dated) record = { ...record, businessDate: known.businessDate, position: known.position };
    }
    if (file.dateError) {
      // The run keeps its place for when it gets a date.
      await logFile(db, job, { path, checksum, modifiedAt }, { error: file.dateError });
      throw file.dateError;
    }
    const completes = await checksumIfCutOff(file, attempt.signal);
    await save({ ...record, attempts: deaths + 1 });
    const businessDate = record.businessDate as string;
    const arrivedAt = known ? undefined : file.arrivedAt;
    const load = await loadFile(attempt, job, {
      path,
      businessDate,
      dated,
      checksum,
      modifiedAt,
      check,
      arrivedAt,
      completes,
      hasFinalLineEnd: hasFinalLineEnd(path, file.size),
    });
    attempt.report({ ...load, file: storedName });
    await save({ ...record, businessDate: load.businessDate, status: 'done' });
    return load.status;
  } catch (error) {
    if (!isUnchanged(file) && !attempt.signal.aborted) return undefined;
    if (isNotTheFilesFault(error)) {
      // This attempt was no death.
      await save(record).catch(() => {});
      throw error;
    }
    const load = { ...failedLoad(job, error), file: storedName, businessDate: record.businessDate };
    attempt.report(load, error);
    await save({ ...record, status: load.status, error: storableFailure(error) });
    return load.status;
  } finally {
    if (isUnchanged(file)) settling(job).forget(name);
  }
}
