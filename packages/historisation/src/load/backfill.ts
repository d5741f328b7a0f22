import { type Database, RedError, type Source, type Table } from '@red/core';
import { advise, callbackOption, checkInput } from '@red/core/internal';
import { findRuns, type RunInfo } from '@red/registry';
import { z } from 'zod';
import { momentOption } from '../model/option-schemas.js';
import { withTable } from '../read/with-table.js';
import { purgedLoadAmong } from './admit/purged-load.js';
import type { LoadResult } from './finish/end-run.js';
import { runLoads } from './load.js';
import { businessDateOf, fileOf } from './plan/describe-run.js';
import type { LoadOptions } from './plan/load-options.js';
import { type LoadPlan, planLoad } from './plan/load-plan.js';

/** One delivery of `backfill`, and the date that it describes. */
export interface DatedSource {
  readonly source: Source;
  readonly businessDate: string | Date;
}

/** The options of `backfill`. Those of `historise` apply to each file. */
export interface BackfillOptions
  extends Omit<
    LoadOptions,
    'businessDate' | 'ifLoaded' | 'cascade' | 'retryOf' | 'release' | 'allowChanges'
  > {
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
 * loaded already, or were purged, are skipped, so the same call resumes it.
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
  const plans = files.map(({ source, businessDate }) =>
    planLoad(table, source, { ...shared, businessDate, ifLoaded: 'skip' }),
  );
  const loads = await loadsOfPurgedContent(db, table);

  const results: LoadResult[] = [];
  for (const plan of plans) {
    const progress = { fileName: plan.source.fileName as string, done: results.length, total: files.length };
    const [result] = (await runLoads(db, [skippingPurged(plan, loads)], shared.signal).catch(
      (error: unknown) => {
        throw error instanceof RedError ? stopped(error, progress) : error;
      },
    )) as [LoadResult];
    results.push(result);
    onFile?.({ ...progress, result, done: results.length });
  }
  return results;
}

/** The table's purged loads, with the other loads of their content. */
async function loadsOfPurgedContent(db: Database, table: Table): Promise<RunInfo[]> {
  const search = { kind: 'load', table: table.name } as const;
  const runs = (await findRuns(db, { ...search, status: 'reversed' })).filter(
    ({ purgedBy }) => purgedBy !== undefined,
  );
  if (runs.length === 0) return [];
  // Runs of a dropped table of the same name do not count.
  const own = await withTable(db, table, {}, ({ stores }) =>
    stores.control.list({ runs: runs.map(({ id }) => id) }),
  );
  const purged = runs.filter(({ id }) => own?.some(({ run }) => run === id));
  const done = await findRuns(db, { ...search, status: 'done' });
  return [...purged, ...done.filter(({ checksum }) => purged.some((run) => run.checksum === checksum))];
}

function skippingPurged(plan: LoadPlan, loads: readonly RunInfo[]): LoadPlan {
  const alike = loads.filter(({ file }) => file?.target === fileOf(plan)?.target);
  if (alike.length === 0) return plan;
  const purgedRunOf = (content: string): number | undefined =>
    purgedLoadAmong(
      alike.filter(({ checksum }) => checksum === content),
      businessDateOf(plan),
    )?.id;
  return { ...plan, purgedRunOf };
}

function stopped(error: RedError, progress: { fileName: string; done: number; total: number }): RedError {
  const { fileName, done, total } = progress;
  // A backfill always skips what is loaded, and takes no ifLoaded.
  const alone = error.code === 'ALREADY_LOADED' ? ' To do so, load that file by itself.' : '';
  return new RedError(
    error.code,
    advise`Loading stopped at ${JSON.stringify(fileName)}, with ${done} of ${total} files loaded. ${error}${alone} Afterwards, load the same files again to continue.`,
    { details: { ...error.details, ...progress }, cause: error },
  );
}
