import { createHash } from 'node:crypto';
import { createReadStream } from 'node:fs';
import { basename } from 'node:path';
import { dateInName, file } from '@red/connectors';
import { codecs, type Database, RedError, readValue, throwIfCancelled } from '@red/core';
import { domainOfRun, type LoadOptions, refreshKind } from '@red/historisation';
import { findRuns, lineage, type RunInfo } from '@red/registry';
import type { FileJob, FolderJob } from '../definition/warehouse.js';
import type { Attempt } from '../jobs/attempt.js';
import type { JobLoad } from '../jobs/job-outcome.js';
import { loadSource } from '../jobs/load-source.js';
import { admit } from './admission.js';
import { purgedLoadOf } from './purged-load.js';

const mostEarlierLoads = 1000;

/** As the run log spells it. Nothing if the name has no date. */
export function dateOfName({ table, dateOf }: FileJob | FolderJob, name: string): string | undefined {
  const { businessTime, timeZone } = table;
  const refuse = (problem: string, cause?: unknown): RedError =>
    new RedError('INVALID_FILE_DATE', `The file ${JSON.stringify(name)} is not loaded: ${problem}.`, {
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
    throw refuse('the date in its name is ambiguous; give it with dateOf');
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

/** The standing and the reversed loads of a file's name, whoever made them, newest first. */
export async function loadsOfName(db: Database, job: FileJob | FolderJob, name: string): Promise<RunInfo[]> {
  const search = {
    kind: 'load',
    table: job.table.name,
    status: ['done', 'reversed'],
    limit: mostEarlierLoads,
  } as const;
  const named = await findRuns(db, { ...search, file: name });
  const added = named.length > 0 ? await findRuns(db, { ...search, parameters: { landedAs: name } }) : [];
  return [...named, ...added].filter((run) => domainOfRun(run) === job.domain).sort((a, b) => b.id - a.id);
}

export interface FileToLoad {
  readonly path: string;
  readonly businessDate: string;
  readonly dated: boolean;
  readonly checksum?: string | undefined;
  /** Of a landed file that is not on record: when it was last written. */
  readonly arrivedAt?: number | undefined;
  /** The checksum of this file as it was loaded before, cut off in the middle of a line. */
  readonly completes?: string | undefined;
  /** Throws to keep the load from starting, or from committing. */
  readonly check?: (phase: 'starting' | 'committing') => void;
}

/** Loads a file unless its content is loaded already, so it can be called again after any interruption. */
export async function loadFile(
  attempt: Attempt,
  job: FileJob | FolderJob,
  given: FileToLoad,
): Promise<JobLoad> {
  const { db } = attempt.runner;
  const { path, businessDate, check } = given;
  const name = basename(path);
  const checksum = given.checksum ?? (await checksumOf(path, attempt.signal));
  const arrival = { ...given, checksum, isDelta: job.options.mode === 'delta' };
  const purged = await purgedLoadOf(db, job, arrival);
  const admission = purged
    ? ({ action: 'skip', earlier: purged } as const)
    : admit(arrival, await loadsOfName(db, job, name), job.ifChanged);
  if (admission.action === 'skip') {
    const { id, businessDate } = admission.earlier;
    return { table: job.table.name, file: name, businessDate, status: 'skipped', run: id };
  }
  check?.('starting');

  let fileName = name;
  let options: LoadOptions = { ifLoaded: 'skip' };
  if (admission.action === 'add') {
    // A name enters once for a date, so a further delivery gets one of its own.
    fileName = name.replace(/(?:\.[^.]+)?(?:\.gz)?$/i, (ending) => `@${new Date().toISOString()}${ending}`);
    options = { parameters: { landedAs: name } };
  } else if (admission.action === 'replace') {
    const { file: earlier, group } = admission.earlier;
    fileName = earlier?.name ?? name;
    // Marts are simply filled again. Any other run that builds on the file is for a person to reverse.
    const cascade = (await lineage(db, group)).downstream.every(({ kind }) => kind === refreshKind);
    options = { ifLoaded: 'reverse', cascade, parameters: fileName === name ? {} : { landedAs: name } };
  }
  const load = await loadSource(attempt, job, file(path, { ...job.format, fileName }), {
    ...options,
    businessDate,
    onProgress: ({ phase }) => phase === 'committing' && check?.(phase),
  });
  return { ...load, file: name };
}
