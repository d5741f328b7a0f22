import { datedFiles, type FileInput } from '@red/connectors';
import { type Database, inMemory, type Table } from '@red/core';
import { backfill, type DatedSource, historise, type LoadOptions, storedTables } from '@red/historisation';
import { findRuns } from '@red/registry';
import { type ExitCode, exitCodes } from '../../exit-codes.js';
import { loadListing } from '../../output/describe-runs.js';
import { loadProgressBar } from '../../output/progress-bar.js';
import { confirm } from '../../session/confirm.js';
import { usageError } from '../../session/explain-error.js';
import { tableNotFound } from '../../session/find-table.js';
import type { Session } from '../../session/session.js';
import { buffered, findInput, namedDate, openSource, type SourceFlags } from './load-source.js';
import { adjustedTable, checkFlagsAgree, newTable, type TableFlags } from './load-table.js';
import { printDryRun, sayLoaded, sayRowsNotFound } from './report-load.js';

/** The flags that go to `historise` as they are. */
const passedOn = [
  ...(['mode', 'domain', 'force', 'ifLoaded', 'cascade', 'expectedRows'] as const),
  ...(['unknownColumns', 'partial', 'dateColumn', 'sequenceColumn'] as const),
];

type LoadFlags = SourceFlags &
  TableFlags &
  Pick<LoadOptions, (typeof passedOn)[number]> & { readonly date?: string; readonly dryRun?: boolean };

/** The parameters of a run whose table was defined from its file. */
const fromFile = { definition: 'from the file' };

export async function load(session: Session, flags: LoadFlags, given: string): Promise<ExitCode> {
  const input = findInput(session, given);
  const existing = await session.ifExisting(session.openToChange());
  const { known, tables } = await findTables(session, existing, flags);
  if ('path' in input && input.isFolder) return loadFolder(session, flags, input.path, known, tables);

  const content: FileInput =
    'path' in input ? input.path : known ? input.stream : await buffered(input.stream, session.signal);
  const source = openSource(content, flags);
  // The file is read before the database is created, so that a usage error leaves no database behind.
  const table = known ?? (await newTable(source, flags, tables, session.signal));
  const options = {
    ...(await loadOptions(session, flags, known)),
    businessDate: flags.date ?? namedDate(source, table, flags),
    today: await businessToday(session, table),
  };

  if (flags.dryRun) {
    const result = await historise(existing ?? inMemory(), table, source, { ...options, dryRun: true });
    await printDryRun(session, table, result);
    return result.held.length > 0 && !flags.force ? exitCodes.attention : exitCodes.done;
  }
  // For the same reason, a dry run without records checks the date and the options first.
  if (!existing) await historise(inMemory(), table, [], { ...options, onProgress: undefined, dryRun: true });
  const db = await session.openOrCreate('to load');
  if (flags.ifLoaded === 'reverse') await confirmReplacing(session, db, table.name, source.fileName);
  const result = await historise(db, table, source, options);
  sayLoaded(session, table, source.fileName, result);
  if (flags.partial || flags.inputFormat === 'debezium') await sayRowsNotFound(session, db, [result]);
  await session.printForPrograms(result, loadListing([result]));
  return exitCodes.done;
}

/** `known` is the configured table, or else the stored one. It is unset if the table is to be made from the file. */
async function findTables(
  session: Session,
  db: Database | undefined,
  flags: LoadFlags,
): Promise<{ known: Table | undefined; tables: Table[] }> {
  const configured = (await session.warehouse())?.tables ?? [];
  const stored = db ? await storedTables(db) : [];
  const isNamed = ({ name }: Table): boolean => name === flags.table;
  const storedTable = stored.find(isNamed);
  const isFinal = db && storedTable && !(flags.key && (await onlyFailedToCreate(db, storedTable.name)));
  const table = configured.find(isNamed) ?? (isFinal ? adjustedTable(storedTable, flags) : undefined);
  const tables = [...new Map([...stored, ...configured].map((each) => [each.name, each])).values()];
  if (table) checkFlagsAgree(table, flags);
  else if (!flags.key) {
    throw tableNotFound(flags.table, tables, ' To make it, pass --key with the columns that identify a row.');
  }
  return { known: table, tables };
}

/** Today by the configured calendar, which is the date that a job would load the file for. */
async function businessToday(session: Session, { businessTime }: Table): Promise<string | undefined> {
  const calendar = (await session.warehouse())?.calendar;
  if (!calendar || businessTime !== 'date') return undefined;
  return (await import('@red/automation')).businessDay(calendar, Date.now());
}

/** True if the only loads were failed ones that made the table from a file. Then `--key` may define it again. */
async function onlyFailedToCreate(db: Database, table: string): Promise<boolean> {
  const [last] = await findRuns(db, { table, limit: 1 });
  const loaded = await findRuns(db, { table, status: ['done', 'reversed'], limit: 1 });
  return loaded.length === 0 && last?.parameters.definition === fromFile.definition;
}

async function loadOptions(
  session: Session,
  flags: LoadFlags,
  known: Table | undefined,
): Promise<LoadOptions> {
  return {
    ...Object.fromEntries(passedOn.map((name) => [name, flags[name]])),
    deleted: flags.deleted && { column: flags.deleted[0], value: flags.deleted[1] },
    parameters: known ? undefined : fromFile,
    user: session.user,
    signal: session.signal,
    onProgress: await loadProgressBar(session.output),
  };
}

async function confirmReplacing(session: Session, db: Database, table: string, file?: string): Promise<void> {
  if (file === undefined) return;
  if ((await findRuns(db, { table, file, kind: 'load', status: 'done', limit: 1 })).length === 0) return;
  const consequence = `If ${file} is loaded for this date, that run will be reversed.`;
  await confirm(session, 'Replacing a run', async () => consequence);
}

async function loadFolder(
  session: Session,
  flags: LoadFlags,
  folder: string,
  known: Table | undefined,
  tables: readonly Table[],
): Promise<ExitCode> {
  if (flags.date !== undefined || flags.dryRun || flags.ifLoaded || flags.fileName !== undefined) {
    throw usageError(
      'The files of a folder bring their own names and dates, and those that are loaded are skipped. ' +
        'Leave out --date, --file-name, --if-loaded and --dry-run, or name one file.',
    );
  }
  const files = await datedFiles(folder, {
    businessTime: known?.businessTime,
    dateFormat: flags.dateFormat,
    open: (path) => openSource(path, flags),
  });
  const table = known ?? (await newTable((files[0] as DatedSource).source, flags, tables, session.signal));
  const db = await session.openOrCreate('to load');
  const results = await backfill(db, table, files, {
    ...(await loadOptions(session, flags, known)),
    onFile: ({ fileName, result }) => sayLoaded(session, table, fileName, result),
  });
  if (flags.partial || flags.inputFormat === 'debezium') await sayRowsNotFound(session, db, results);
  await session.printForPrograms(results, loadListing(results));
  return exitCodes.done;
}
