import { createReadStream } from 'node:fs';
import { basename } from 'node:path';
import { runJobs } from '@red/automation';
import type { FileSource } from '@red/connectors';
import { type Database, RedError } from '@red/core';
import { historise } from '@red/historisation';
import { findReleasable } from '@red/historisation/internal';
import { type ExitCode, exitCodes } from '../exit-codes.js';
import { loadListing } from '../output/describe-runs.js';
import { loadProgressBar } from '../output/progress-bar.js';
import { usageError } from '../session/explain-error.js';
import { findTableToChange } from '../session/find-table.js';
import type { Session } from '../session/session.js';
import { findInput, type Origin, openSource } from './load/load-source.js';
import { sayLoaded } from './load/report-load.js';
import { eventPrinter, printReport } from './run.js';
import { findRun } from './runs.js';

interface ReleaseFlags {
  readonly allowChanges?: boolean;
}

export async function release(
  session: Session,
  { allowChanges }: ReleaseFlags,
  id: string,
  file?: string,
): Promise<ExitCode> {
  const { user, signal } = session;
  const db = await session.openToChange();
  const { run, whole, note } = await findReleasable(db, (await findRun(db, Number(id))).id, allowChanges);
  const options = { release: run.id, allowChanges, user, signal };
  if (run.parameters.job !== undefined) {
    if (file !== undefined)
      throw usageError(
        `Run ${run.id} is of job "${run.parameters.job}", which reads its own source. Name no file.`,
      );
    return releaseOfJob(session, db, options);
  }

  const source = openAgain(session, run.id, run.file?.name, note.origin as Origin | undefined, file);
  const table = await findTableToChange(session, db, whole.table as string);
  const result = await historise(db, table, source, {
    ...options,
    onProgress: await loadProgressBar(session.output),
  });
  sayLoaded(session, table, source.fileName, result);
  await session.printForPrograms(result, loadListing([result]));
  return exitCodes.done;
}

async function releaseOfJob(
  session: Session,
  db: Database,
  options: Parameters<typeof runJobs>[2],
): Promise<ExitCode> {
  const onEvent = await eventPrinter(session, false);
  const report = await runJobs(db, await session.requiredWarehouse(), { ...options, onEvent });
  const exitCode = await printReport(session, report);
  if (report.ok) session.output.say('The jobs after it can run now, by a worker or by `red run`.');
  return exitCode;
}

/** Opens the delivery with the flags of its `red load`, and under the name that it had then. */
function openAgain(
  session: Session,
  run: number,
  fileName: string | undefined,
  origin: Origin | undefined,
  given: string | undefined,
): FileSource {
  const place = given ?? origin?.path;
  if (place === undefined) {
    throw usageError(
      origin
        ? `Run ${run} read from a pipe, and RED keeps no copy of a held delivery. Pipe it into \`red release ${run} -\`, or name its file.`
        : `A program made run ${run}. Name its file, or repeat its load there with release: ${run}.`,
    );
  }
  const input = findInput(session, place);
  if ('path' in input && input.isFolder)
    throw new RedError('FILE_NOT_FOUND', `${input.path} is a folder. Name one file.`);
  // A pipe has no name. Read by its path, the same content would get one, and perhaps another format.
  const content =
    'stream' in input ? input.stream : fileName === undefined ? createReadStream(input.path) : input.path;
  if (fileName === undefined) return openSource(content, { ...origin?.flags });
  // The name's ending decides the format, and an erasure may have left only a digest of the name in the log.
  const withEnding = origin?.flags.fileName ?? basename(origin?.path ?? fileName);
  return Object.assign(openSource(content, { ...origin?.flags, fileName: withEnding }), { fileName });
}
