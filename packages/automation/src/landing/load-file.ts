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
import { businessDayOf, calendarOf, type JobWithFiles } from '../definition/warehouse.js';
import type { Attempt } from '../jobs/attempt.js';
import type { JobLoad } from '../jobs/job-outcome.js';
import { loadSource } from '../sources/load-source.js';
import { appendedRecords } from './appended-records.js';
import { splitsLine } from './cut-off.js';
import { decideLoad, type EarlierLoad, type IncomingFile } from './decide-load.js';
import { fileHistory, fileParameters, logFile, purgedLoadOf } from './earlier-loads.js';

/** The business date in a file's name, in the format of the run log. Unset if the name has no date. */
export function dateOfName({ table, dateOf }: JobWithFiles, name: string): string | undefined {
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

/** The checksum of the whole file, or of its first `size` bytes. */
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

/** If the file has only grown by whole lines since `load`: how many of its records are loaded already. Otherwise 0. */
async function recordsLoadedBy(
  load: EarlierLoad | undefined,
  path: string,
  signal: AbortSignal,
): Promise<number> {
  const { fileSize, skippedRecords = 0 } = load?.parameters ?? {};
  if (!load || typeof fileSize !== 'number' || fileSize === 0 || splitsLine(path, fileSize)) return 0;
  if ((await checksumOf(path, signal, fileSize)) !== load.checksum) return 0;
  return Number(skippedRecords) + (load.counts[load.table as string]?.read ?? 0);
}

/**
 * Loads a file unless its content is loaded already, so it is safe to call again after any interruption. `check` can
 * throw to keep the load from starting or from committing.
 */
export async function loadFile(
  attempt: Attempt,
  job: JobWithFiles,
  incoming: IncomingFile,
  check: (phase: 'starting' | 'committing') => void,
): Promise<JobLoad> {
  const { db, warehouse } = attempt;
  const { path, modifiedAt } = incoming;
  const name = basename(path);
  const skipped = ({ id, businessDate }: Pick<RunInfo, 'id' | 'businessDate'>): JobLoad => ({
    table: job.table.name,
    file: name,
    businessDate,
    status: 'skipped',
    run: id,
  });
  const purged = await purgedLoadOf(db, job, incoming);
  if (purged) return skipped(purged);

  const calendar = calendarOf(warehouse, job.table);
  const dayOf = (moment: string): string => businessDayOf(calendar, job.table, moment);
  const arrival = {
    ...incoming,
    isDelta: job.options.mode === 'delta',
    isSameDay: (moment: string) => dayOf(moment) === dayOf(incoming.businessDate),
  };
  const history = await fileHistory(db, job, incoming);
  // A name that an erasure has removed from the log must not come back into it.
  const nameToLog = history.ofName.some((load) => load.isConcealed) ? concealedName : String;
  const decision = decideLoad(arrival, history, job.ifChanged);
  if (decision.action === 'skip') {
    const { earlier } = decision;
    const wasRenamedOrTouched = earlier.name !== name || earlier.modifiedAt !== modifiedAt;
    if (modifiedAt !== undefined && wasRenamedOrTouched)
      await logFile(db, job, incoming, { loadedBy: earlier });
    return skipped(earlier);
  }
  check('starting');

  const { action, earlier, businessDate, retryOf } = decision;
  let fileName = name;
  let options: LoadOptions = { ifLoaded: 'skip' };
  if (action === 'add') {
    // A file name can be loaded only once for a date, so a further delivery gets a name of its own: `a@time.csv`.
    fileName = name.replace(/(?:\.[^.]+)?(?:\.gz)?$/i, (ending) => `@${new Date().toISOString()}${ending}`);
    fileName = nameToLog(fileName);
    options = {};
  } else if (earlier) {
    fileName = earlier.file?.name ?? name;
    // Refreshes of marts are reversed along with the file. Any other run that builds on it is for a person to reverse.
    const cascade = (await lineage(db, earlier.group)).downstream.every(({ kind }) => kind === refreshKind);
    if (action === 'replace') options = { ifLoaded: 'reverse', cascade };
  }
  const source = isConcealed(fileName)
    ? Object.assign(file(path, job.format), { fileName })
    : file(path, { ...job.format, fileName });
  // Of a delta that has grown, only the new records are loaded. The old ones would overwrite later deliveries, and
  // conflict with the new ones.
  const fileSize = arrival.isDelta ? statSync(path, { throwIfNoEntry: false })?.size : undefined;
  const last = history.ofName.find(
    (load) => load.status === 'done' && !(action === 'replace' && load.id === earlier?.id),
  );
  const mayHaveGrown = arrival.isDelta && (!incoming.dated || last?.businessDate === businessDate);
  const skippedRecords = mayHaveGrown ? await recordsLoadedBy(last, path, attempt.signal) : 0;
  const records = skippedRecords > 0 && 'open' in source ? appendedRecords(source, skippedRecords) : source;
  const load = await loadSource(attempt, job, records, {
    ...options,
    businessDate,
    retryOf,
    parameters: {
      ...fileParameters(incoming),
      ...(fileSize !== undefined && { fileSize }),
      ...(skippedRecords > 0 && { skippedRecords }),
      ...(fileName !== name && { landedAs: nameToLog(name) }),
    },
    onProgress: ({ phase }) => phase === 'committing' && check(phase),
  });
  return { ...load, file: name };
}
