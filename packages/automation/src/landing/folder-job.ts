import { setTimeout } from 'node:timers/promises';
import { RedError } from '@red/core';
import type { Attempt, AttemptResult } from '../jobs/attempt.js';
import { isNotTheFilesFault, storableFailure } from '../jobs/failures.js';
import type { JobLoad } from '../jobs/job-outcome.js';
import { failedLoad } from '../sources/load-source.js';
import type { LandedFile } from '../storage/automation-store.js';
import { withStore } from '../storage/store-of.js';
import { hasFinalLineEnd, splitsLine } from './cut-off.js';
import { logFile } from './earlier-loads.js';
import { isUnchanged, sizeIn } from './list-files.js';
import { checksumOf, loadFile } from './load-file.js';
import { type LandingFolder, type PendingFile, readyFiles, scanFolder } from './scan-folder.js';
import { findLastSetAside, setAsideReason } from './set-aside.js';

const maxDeaths = 3;
/** How long a job that was not started by the watcher waits for incomplete files, as a multiple of `quiet`. */
const maxWait = 10;

/** Loads the files that are in the folder now and completely written. A bad file is set aside, and the rest go on. */
export async function loadFolderJob(attempt: Attempt, folder: LandingFolder): Promise<AttemptResult> {
  const { stopping } = attempt;
  const { db, job } = folder;
  const first = await scanFor(attempt, folder);
  if (first.gone.length > 0) await withStore(db, (store) => store.forgetFiles(job.name, first.gone));

  const left = new Set(first.pending.map(({ name }) => name));
  const statuses = new Set<JobLoad['status'] | undefined>();
  const deadline = performance.now() + (attempt.watched ? 0 : maxWait * job.quiet);
  for (let { pending } = first; ; ) {
    for (const file of readyFiles(pending)) {
      if (stopping.aborted) break;
      statuses.add(await takeFile(attempt, folder, file));
      left.delete(file.name);
    }
    if (stopping.aborted && left.size > 0)
      return { status: 'cancelled', reason: 'It was stopped between two files.' };
    const wait = pending.reduce(
      (least, { wait }) => Math.min(least, wait || least),
      Number.POSITIVE_INFINITY,
    );
    if (performance.now() + wait > deadline) break;
    await setTimeout(Math.ceil(Math.min(wait, job.quiet)), undefined, { signal: stopping }).catch(() => {});
    pending = (await scanFor(attempt, folder)).pending.filter(({ name }) => left.has(name));
  }

  const files = await withStore(db, (store) => store.files(job.name));
  const lastSetAside = await findLastSetAside(db, job, files);
  if (
    lastSetAside &&
    !files.some(({ status, position }) => status === 'done' && position > lastSetAside.position)
  )
    return { status: 'failed', ...setAsideReason(lastSetAside) };
  if (lastSetAside && (statuses.has('failed') || statuses.has('held')))
    return { status: 'partial', ...setAsideReason(lastSetAside) };
  const reason =
    left.size > 0 && !attempt.watched ? `Files that are still being written: ${left.size}.` : undefined;
  return { status: statuses.has('done') ? 'done' : 'idle', reason };
}

/** A release takes only its own file. */
async function scanFor({ retry, release }: Attempt, folder: LandingFolder): ReturnType<typeof scanFolder> {
  if (!release) return scanFolder(folder, retry);
  const scan = await scanFolder(folder, true);
  return { ...scan, pending: scan.pending.filter(({ path }) => path === release.path) };
}

/**
 * Loads one file, and records what became of it. Returns nothing if it changes meanwhile, or turns out not to be new.
 */
async function takeFile(
  attempt: Attempt,
  { db, job, version, writes }: LandingFolder,
  file: PendingFile,
): Promise<JobLoad['status'] | undefined> {
  const { name, path, signature, modifiedAt, position, dated, known } = file;
  // After an erasure, the stored name may be a digest.
  const storedName = known?.name ?? name;
  const save = (record: LandedFile): Promise<void> =>
    withStore(db, (store) => store.putFile({ ...record, name: storedName }));
  // A record that still says `loading` was left by a worker that died while it loaded the file.
  const deaths = known?.status === 'loading' && known.signature === signature ? known.attempts : 0;
  let record: LandedFile = {
    ...{ job: job.name, name, signature, modifiedAt, position, version },
    businessDate: file.businessDate,
    status: 'loading',
    attempts: deaths,
  };

  function check(phase: 'starting' | 'committing'): void {
    if (!isUnchanged(file))
      throw new RedError('SOURCE_CHANGED', `${JSON.stringify(name)} changed while it was read.`);
    if (phase === 'committing' || deaths < maxDeaths) return;
    const message = `${deaths} workers died while they loaded it. Give them more memory, or split it.`;
    throw new RedError('WORKER_DIED', message);
  }

  try {
    const checksum = await checksumOf(path, attempt.signal);
    record = { ...record, checksum };
    if (known?.checksum === checksum && known.modifiedAt === modifiedAt) {
      // Only the file's permissions or links have changed. That does not make it a new delivery for today.
      if (known.status === 'done') return await save({ ...known, signature }).then(() => undefined);
      if (!dated) record = { ...record, businessDate: known.businessDate, position: known.position };
    }
    if (file.dateError) {
      // The failed run records the file's arrival, so that it keeps its rank when it is renamed with a valid date.
      await logFile(db, job, { path, checksum, modifiedAt }, { error: file.dateError });
      throw file.dateError;
    }
    const knownSize = known ? sizeIn(known.signature) : 0;
    const wasCutOff = splitsLine(path, knownSize);
    const incoming = {
      ...{ path, checksum, dated, modifiedAt },
      businessDate: record.businessDate as string,
      arrivedAt: known ? undefined : file.arrivedAt,
      cutOffChecksum: wasCutOff ? await checksumOf(path, attempt.signal, knownSize) : undefined,
      hasFinalLineEnd: hasFinalLineEnd(path, file.size),
    };
    await save({ ...record, attempts: deaths + 1 });
    const load = await loadFile(attempt, job, incoming, check);
    attempt.report({ ...load, file: storedName });
    await save({ ...record, businessDate: load.businessDate, status: 'done' });
    return load.status;
  } catch (error) {
    if (!isUnchanged(file) && !attempt.signal.aborted) return undefined;
    if (isNotTheFilesFault(error)) {
      // Takes back the count of this attempt, since the worker did not die.
      await save(record).catch(() => {});
      throw error;
    }
    const load = { ...failedLoad(job, error), file: storedName, businessDate: record.businessDate };
    attempt.report(load, error);
    await save({ ...record, status: load.status, error: storableFailure(error) });
    return load.status;
  } finally {
    if (isUnchanged(file)) writes.forget(name);
  }
}
