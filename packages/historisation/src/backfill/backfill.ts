import {
  advise,
  callbackOption,
  checkInput,
  type Database,
  RedError,
  type Source,
  type Table,
} from '@red/core';
import { z } from 'zod';
import type { LoadResult } from '../load/complete-loads.js';
import { historise } from '../load/historise.js';
import type { LoadOptions } from '../load/load-options.js';
import { planLoad } from '../load/load-plan.js';
import { momentOption } from '../option-schemas.js';

export interface DatedSource {
  readonly source: Source;
  readonly businessDate: string | Date;
}

export interface BackfillOptions
  extends Omit<LoadOptions, 'businessDate' | 'ifLoaded' | 'cascade' | 'retryOf'> {
  /** Called after each file is committed or skipped. */
  readonly onFile?:
    | ((progress: { fileName: string; result: LoadResult; done: number; total: number }) => void)
    | undefined;
}

const filesSchema = z.array(
  z.object({
    source: z.custom<Source>(
      (source) => Boolean((source as Source | undefined)?.fileName),
      'expected a source with a fileName, by which a later call can tell that it is loaded',
    ),
    businessDate: momentOption,
  }),
);
const optionsSchema = z.object({
  onFile: callbackOption,
  businessDate: z.never('each file brings its own').optional(),
  retryOf: z.never('each file keeps its own place').optional(),
  ifLoaded: z.never('a backfill always skips what is loaded').optional(),
});

/**
 * Loads files in the given order, each in a transaction of its own, and stops at the first that fails. Files that are
 * loaded already are skipped, so the same call resumes it.
 *
 * @example await backfill(db, customer, await datedFiles('extracts'));
 */
export async function backfill(
  db: Database,
  table: Table,
  files: readonly DatedSource[],
  options: BackfillOptions = {},
): Promise<LoadResult[]> {
  checkInput(filesSchema, files, 'The files of the backfill');
  checkInput(optionsSchema, options, 'The options of the backfill');
  const { onFile, ...shared } = options;
  // A bad date or option is found before the first file loads.
  for (const { source, businessDate } of files) planLoad(table, source, { ...shared, businessDate });

  const results: LoadResult[] = [];
  for (const { source, businessDate } of files) {
    const progress = { fileName: source.fileName as string, done: results.length, total: files.length };
    const result = await historise(db, table, source, { ...shared, businessDate, ifLoaded: 'skip' }).catch(
      (error: unknown) => {
        throw error instanceof RedError ? stopped(error, progress) : error;
      },
    );
    results.push(result);
    onFile?.({ ...progress, result, done: results.length });
  }
  return results;
}

function stopped(error: RedError, progress: { fileName: string; done: number; total: number }): RedError {
  const { fileName, done, total } = progress;
  return new RedError(
    error.code,
    advise`The backfill stopped at ${JSON.stringify(fileName)}, with ${done} of ${total} files loaded; the same call resumes it. For that file: ${error}`,
    { details: { ...error.details, ...progress }, cause: error },
  );
}
