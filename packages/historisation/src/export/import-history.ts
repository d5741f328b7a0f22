import { type Database, RedError, type Table } from '@red/core';
import {
  callbackOption,
  checkInput,
  defaultDomain,
  signalOption,
  throwIfCancelled,
} from '@red/core/internal';
import { z } from 'zod';
import { runLoads } from '../load/load.js';
import type { LoadOptions } from '../load/plan/load-options.js';
import type { LoadPlan } from '../load/plan/load-plan.js';
import { planForToday } from '../load/plan-for-today.js';
import { withTable } from '../read/with-table.js';
import type { TableStores } from '../store/stores.js';
import { CoveredTime, storedTime } from './covered-time.js';
import { domainOfVersion, importFailed, isBelieved, readingOf, recordMaker } from './history-records.js';

/** The options of `importHistory`. They mean the same as for a load. */
export type ImportOptions = Pick<LoadOptions, 'user' | 'signal' | 'onProgress'>;

/** What `importHistory` has loaded. */
export interface HistoryImport {
  /** The number of versions that were read. */
  readonly versions: number;
  /** The ids of its runs, one for each domain. `reverse` undoes each. */
  readonly runs: readonly number[];
}

type Versions = Iterable<object> | AsyncIterable<object>;

const optionsSchema = z.strictObject({
  user: z.string().optional(),
  signal: signalOption,
  onProgress: callbackOption,
});

/**
 * Loads a history that `exportTable` has written into a table that has no rows. Each key gets the same timeline. It
 * loads all versions or none, and creates the table on first use.
 *
 * @example await importHistory(db, customer, file('customer.parquet'));
 */
export async function importHistory(
  db: Database,
  table: Table,
  source: Iterable<object> | AsyncIterable<object>,
  options: ImportOptions = {},
): Promise<HistoryImport> {
  const { signal } = checkInput(optionsSchema, options, 'The options of the import');
  const isIterable = (given: object): boolean => Symbol.iterator in given || Symbol.asyncIterator in given;
  checkInput(
    z.custom(
      (given) => isIterable(Object(given)) && typeof given !== 'string',
      'expected a connector such as file(path)',
    ),
    source,
    'The source',
  );
  await requireEmpty(db, table, signal);
  const expected = table.domains.length > 1 ? await countByDomain(table, source, signal) : undefined;
  const domains = expected?.size ? [...expected.keys()] : [table.domains[0]?.name ?? defaultDomain];
  let versions = 0;

  async function* recordsOf(domain: string, covered: CoveredTime): AsyncGenerator<object> {
    const make = recordMaker(table, domain, covered);
    let count = 0;
    for await (const version of source as AsyncIterable<Record<string, unknown>>) {
      if (!isBelieved(version) || domainOfVersion(table, version) !== domain) continue;
      count++;
      for (const record of make(version)) yield record;
    }
    if (count !== (expected?.get(domain) ?? count))
      throw importFailed(
        table,
        'The source gave other rows when it was read again. For several domains, use a file',
      );
    versions += count;
  }

  const plans = domains.map(async (domain): Promise<LoadPlan> => {
    const covered = new CoveredTime(table);
    const records = Object.assign(recordsOf(domain, covered), { valueFormat: { decimalMark: '.' as const } });
    const parameters = { import: 'history' };
    return {
      ...(await planForToday(db, table, records, { ...options, domain, mode: 'delta', parameters })),
      ...readingOf(table),
      isCanonical: true,
      // The versions have passed the holds of their own loads, and may lie in the future.
      neverHeld: true,
      async alongside({ stores }, run) {
        await requireNoRejects(table, stores, run.id);
        await requireNoOverlap(table, stores, domain, covered);
        return [];
      },
    };
  });
  const results = await runLoads(db, await Promise.all(plans), signal).catch((error) => {
    throw asImportError(table, error);
  });
  return { versions, runs: results.map(({ id }) => id) };
}

async function requireNoRejects(table: Table, stores: TableStores, run: number): Promise<void> {
  const rejects = await stores.rejects.find({ runs: [run], limit: 1000 });
  // The other records of a rejected key do not say what is wrong.
  const reject = rejects.find(({ code }) => code !== 'KEY_REJECTED') ?? rejects[0];
  if (!reject) return;
  const subject = reject.column === undefined ? 'A version' : `A value in column "${reject.column}"`;
  throw importFailed(table, `${subject} ${reject.reason}. Use the definition of the exported table`);
}

async function requireNoOverlap(
  table: Table,
  stores: TableStores,
  domain: string,
  inFile: CoveredTime,
): Promise<void> {
  // An erased person's versions are kept out, so less is stored than the file has.
  if ((await stores.control.state()).erasedTables.length > 0) return;
  if ((await storedTime(table, stores, domain)) >= inFile.milliseconds) return;
  throw importFailed(
    table,
    'The file has two versions of one key for the same date. Use the key of the exported table, and a single export in which that key is not masked',
  );
}

/** A load's advice on its columns, such as `partial`, does not help with an import. */
function asImportError(table: Table, error: unknown): unknown {
  if (!(error instanceof RedError) || !['MISSING_COLUMN', 'UNKNOWN_COLUMN'].includes(error.code))
    return error;
  const { missing = [], unknown = [] } = error.details as { missing?: string[]; unknown?: string[] };
  const listed = (names: string[]): string => names.map((name) => JSON.stringify(name)).join(', ');
  const problems = [
    ...(missing.length > 0 ? [`The file does not have these columns of the table: ${listed(missing)}`] : []),
    ...(unknown.length > 0 ? [`The table does not have these columns of the file: ${listed(unknown)}`] : []),
  ];
  return importFailed(
    table,
    [...problems, 'Export all columns, and use the definition of the exported table'].join('. '),
  );
}

async function requireEmpty(db: Database, table: Table, signal: AbortSignal | undefined): Promise<void> {
  const found = await withTable(db, table, { signal }, ({ stores }) => stores.history.select({ limit: 1 }));
  if (!found?.length) return;
  throw new RedError(
    'TARGET_NOT_EMPTY',
    `Table "${table.name}" has rows already, which would mix with the imported history. Nothing was imported. ` +
      'Import into another warehouse or another table, or drop this table first.',
  );
}

async function countByDomain(
  table: Table,
  source: Versions,
  signal: AbortSignal | undefined,
): Promise<Map<string, number>> {
  const counts = new Map<string, number>();
  for await (const version of source as AsyncIterable<Record<string, unknown>>) {
    throwIfCancelled(signal);
    if (!isBelieved(version)) continue;
    const domain = domainOfVersion(table, version);
    counts.set(domain, (counts.get(domain) ?? 0) + 1);
  }
  return counts;
}
