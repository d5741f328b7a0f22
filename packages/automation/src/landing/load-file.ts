import { createHash } from 'node:crypto';
import { createReadStream, statSync } from 'node:fs';
import { basename } from 'node:path';
import { file } from '@red/connectors';
import { dateInName } from '@red/connectors/internal';
import { RedError } from '@red/core';
import { type Advice, advise, codecs, readValue, remedy, throwIfCancelled } from '@red/core/internal';
import type { LoadOptions } from '@red/historisation';
import { refreshKind } from '@red/historisation/internal';
import { lineage, type RunInfo } from '@red/registry';
import { concealedName, isConcealed } from '@red/surrogate-keys/internal';
import { businessDay } from '../calendar/calendar.js';
import { calendarOf, type FileJob, type FolderJob } from '../definition/warehouse.js';
import type { Attempt } from '../jobs/attempt.js';
import type { JobLoad } from '../jobs/job-outcome.js';
import { loadSource } from '../sources/load-source.js';
import { appendedRecords } from './appended-records.js';
import { splitsLine } from './cut-off.js';
import { admit } from './decide-load.js';
import { type FileLoad, fileHistory, fileParameters, logFile } from './earlier-loads.js';
import { purgedLoadOf } from './purged-load.js';

/** As the run log spells it. Nothing if the name has no date. */
export function dateOfName({ table, dateOf }: FileJob | FolderJob, name: string): string | undefined {
  const { businessTime, timeZone } = table;
  const refuse = (problem: string | Advice, cause?: unknown): RedError =>
    new RedError('INVALID_FILE_DATE', advise`The file ${JSON.stringify(name)} is not loaded: ${problem}.`, {
      cause,
    });
  let found: ReturnType<typeof dateInName> | undefined;
  try {
    found = dateOf ? dateOf(name) : dateInName(name, { businessTime });
  } catch (cause) {
    throw refuse('dateOf threw', cause);
  }
  if (found === undefined || (typeof found === 'object' && found?.hasNone)) return undefined;
  if (!dateOf && typeof found === 'object')
    throw refuse(advise`the date in its name is ambiguous; give it with ${remedy.setting('dateOf')}`);
  const moment = readValue(businessTime, found, { timeZone });
  if (typeof moment !== 'string') throw refuse(`its ${businessTime} is not valid`);
  return codecs[businessTime].toValue(moment) as string;
}

/** Of the whole file, or of its first `size` bytes. */
export async function checksumOf(
  path: string,
  signal: AbortSignal,
  size: number = Number.POSITIVE_INFINITY,
): Promise<string> {
  const hash = createHash('sha256');
  try {
    for await (const chunk of createReadStream(path, { signal, end: size - 1, highWaterMark: 1 << 20 }))
      hash.update(chunk);
  } catch (cause) {
    throwIfCancelled(signal);
    const message = `A file cannot be read (${(cause as Error).message}). Nothing was loaded. Check its path and rights.`;
    throw new RedError('SOURCE_FAILED', message, { cause });
  }
  return hash.digest('hex');
}

/** How many records at a file's start a load has had, if the file has only grown by whole lines since. */
async function recordsLoadedBy(
  load: FileLoad | undefined,
  path: string,
  signal: AbortSignal,
): Promise<number> {
  const { fileSize, skippedRecords = 0 } = load?.parameters ?? {};
  if (!load || typeof fileSize !== 'number' || fileSize === 0 || splitsLine(path, fileSize)) return 0;
  if ((await checksumOf(path, signal, fileSize)) !== load.checksum) return 0;
  return Number(skippedRecords) + (load.counts[load.table as string]?.read ?? 0);
}

export interface FileToLoad {
  readonly path: string;
  readonly businessDate: string;
  readonly dated: boolean;
  readonly checksum?: string | undefined;
  readonly modifiedAt?: number | undefined;
  /** Of a landed file that is not on record: when it was last written. */
  readonly arrivedAt?: number | undefined;
  /** The checksum of this file as it was loaded before, cut off in the middle of a line. */
  readonly completes?: string | undefined;
  readonly hasFinalLineEnd?: boolean | undefined;
  /** Throws to keep the load from starting, or from committing. */
  readonly check?: (phase: 'starting' | 'committing') => void;
}

/** Loads a file unless its content is loaded already, so it can be called again after any interruption. */
export async function loadFile(
  attempt: Attempt,
  job: FileJob | FolderJob,
  given: FileToLoad,
): Promise<JobLoad> {
  const { db, warehouse } = attempt.runner;
  const { path, check, modifiedAt } = given;
  const name = basename(path);
  const seen = { ...given, checksum: given.checksum ?? (await checksumOf(path, attempt.signal)) };
  const skipped = ({ id, businessDate }: Pick<RunInfo, 'id' | 'businessDate'>): JobLoad => ({
    table: job.table.name,
    file: name,
    businessDate,
    status: 'skipped',
    run: id,
  });
  const purged = await purgedLoadOf(db, job, seen);
  if (purged) return skipped(purged);

  const dayOf = (moment: string): string =>
    job.table.businessTime === 'date'
      ? moment
      : businessDay(calendarOf(warehouse, job.table), Date.parse(moment));
  const arrival = {
    ...seen,
    isDelta: job.options.mode === 'delta',
    isSameDay: (moment: string) => dayOf(moment) === dayOf(given.businessDate),
  };
  const history = await fileHistory(db, job, seen);
  // A name that an erasure has taken out of the log does not come back into it.
  const logged = history.ofName.some((load) => load.isConcealed) ? concealedName : String;
  const admission = admit(arrival, history, job.ifChanged);
  if (admission.action === 'skip') {
    const { earlier } = admission;
    const isNews = earlier.name !== name || earlier.modifiedAt !== modifiedAt;
    if (modifiedAt !== undefined && isNews) await logFile(db, job, seen, { loadedBy: earlier });
    return skipped(earlier);
  }
  check?.('starting');

  const { action, earlier, businessDate, retryOf } = admission;
  let fileName = name;
  let options: LoadOptions = { ifLoaded: 'skip' };
  if (action === 'add') {
    // A name enters once for a date, so a further delivery gets one of its own.
    fileName = name.replace(/(?:\.[^.]+)?(?:\.gz)?$/i, (ending) => `@${new Date().toISOString()}${ending}`);
    fileName = logged(fileName);
    options = {};
  } else if (earlier) {
    fileName = earlier.file?.name ?? name;
    // Marts are simply filled again. Any other run that builds on the file is for a person to reverse.
    const cascade = (await lineage(db, earlier.group)).downstream.every(({ kind }) => kind === refreshKind);
    if (action === 'replace') options = { ifLoaded: 'reverse', cascade };
  }
  const source = isConcealed(fileName)
    ? Object.assign(file(path, job.format), { fileName })
    : file(path, { ...job.format, fileName });
  // The old rows of a delta that grows would otherwise overwrite what came after them, and conflict with its new rows.
  const fileSize = arrival.isDelta ? statSync(path, { throwIfNoEntry: false })?.size : undefined;
  const last = history.ofName.find(
    (load) => load.status === 'done' && !(action === 'replace' && load.id === earlier?.id),
  );
  const mayHaveGrown = arrival.isDelta && (!given.dated || last?.businessDate === businessDate);
  const skippedRecords = mayHaveGrown ? await recordsLoadedBy(last, path, attempt.signal) : 0;
  const records = skippedRecords > 0 && 'open' in source ? appendedRecords(source, skippedRecords) : source;
  const load = await loadSource(attempt, job, records, {
    ...options,
    businessDate,
    retryOf,
    parameters: {
      ...fileParameters(seen),
      ...(fileSize !== undefined && { fileSize }),
      ...(skippedRecords > 0 && { skippedRecords }),
      ...(fileName !== name && { landedAs: logged(name) }),
    },
    onProgress: ({ phase }) => phase === 'committing' && check?.(phase),
  });
  return { ...load, file: name };
}
