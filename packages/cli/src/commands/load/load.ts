import { datedFiles, type FileInput } from '@red/connectors';
import { type Database, inMemory, type Source, type Table } from '@red/core';
import {
  backfill,
  type DatedSource,
  historise,
  type LoadOptions,
  type LoadResult,
  storedTables,
} from '@red/historisation';
import { findRuns } from '@red/registry';
import { type ExitCode, exitCodes } from '../../exit-codes.js';
import type { Format } from '../../output/print-listing.js';
import { loadProgressBar } from '../../output/progress-bar.js';
import { confirm } from '../../session/confirm.js';
import { mistake } from '../../session/explain-error.js';
import { tableNotFound } from '../../session/find-table.js';
import { printDryRun, printLoads, sayLoaded } from '../../session/print-loads.js';
import type { Session } from '../../session/session.js';
import { buffered, findInput, namedDate, openSource, type SourceFlags } from './load-source.js';
import { adjustedTable, checkFlagsAgree, newTable, type TableFlags } from './load-table.js';

type PassedOn =
  | 'mode'
  | 'force'
  | 'ifLoaded'
  | 'cascade'
  | 'expectedRows'
  | 'unknownColumns'
  | 'dateColumn'
  | 'sequenceColumn';

type LoadFlags = SourceFlags &
  TableFlags &
  Pick<LoadOptions, PassedOn> & {
    readonly date?: string;
    readonly dryRun?: boolean;
    readonly yes?: boolean;
    readonly format: Format;
  };

/** Labels the run that makes a table. */
const fromFile = { definition: 'from the file' };

export async function load(session: Session, flags: LoadFlags, given: string): Promise<ExitCode> {
  const input = findInput(session, given);
  const existing = await session.ifExisting(session.toChange());
  const { known, tables } = await findTables(session, existing, flags);
  if ('path' in input && input.isFolder) return loadFolder(session, flags, input.path, known, tables);

  const content: FileInput =
    'path' in input ? input.path : known ? input.stream : await buffered(input.stream, session.signal);
  const source = openSource(content, flags);
  // The file is looked at first, so that a mistake leaves no database behind.
  const table = known ?? (await newTable(source, flags, tables, session.signal));
  const options = {
    ...loadOptions(session, flags, known),
    businessDate: flags.date ?? namedDate(source, table, flags),
    today: await businessToday(session, table),
  };

  if (flags.dryRun) {
    const result = await historise(existing ?? inMemory(), table, source, { ...options, dryRun: true });
    await printDryRun(session, flags.format, table, result);
    return result.held.length > 0 && !flags.force ? exitCodes.attention : exitCodes.done;
  }
  // A rehearsal without records finds a bad date or option before a database is made for it.
  if (!existing) await historise(inMemory(), table, [], { ...options, onProgress: undefined, dryRun: true });
  const db = await session.orCreated('to load');
  if (flags.ifLoaded === 'reverse') await confirmReplacing(session, flags, db, source);
  const result = await historise(db, table, source, options);
  sayLoaded(session, table, source.fileName, result);
  await printLoads(session, flags.format, result);
  return exitCodes.done;
}

/** `known` is the configured table, else the stored one, else nothing where the flags are enough to make one. */
async function findTables(
  session: Session,
  db: Database | undefined,
  flags: LoadFlags,
): Promise<{ known: Table | undefined; tables: Table[] }> {
  const configured = (await session.warehouse())?.tables ?? [];
  const stored = db ? await storedTables(db) : [];
  const isNamed = ({ name }: Table): boolean => name === flags.table;
  const kept = stored.find(isNamed);
  const isSettled = db && kept && !(flags.key && (await onlyFailedToMake(db, kept.name)));
  const table = configured.find(isNamed) ?? (isSettled ? adjustedTable(kept, flags) : undefined);
  const tables = [...new Map([...stored, ...configured].map((each) => [each.name, each])).values()];
  if (table) checkFlagsAgree(table, flags);
  else if (!flags.key) {
    throw tableNotFound(flags.table, tables, ' To make it, pass --key with the columns that identify a row.');
  }
  return { known: table, tables };
}

/** The day for which a job would load it. */
async function businessToday(session: Session, { businessTime }: Table): Promise<string | undefined> {
  const calendar = (await session.warehouse())?.calendar;
  if (!calendar || businessTime !== 'date') return undefined;
  return (await import('@red/automation')).businessDay(calendar, Date.now());
}

/** A first load that failed, perhaps for its key, must not settle the table for good. */
async function onlyFailedToMake(db: Database, table: string): Promise<boolean> {
  const [last] = await findRuns(db, { table, limit: 1 });
  const loaded = await findRuns(db, { table, status: ['done', 'reversed'], limit: 1 });
  return loaded.length === 0 && last?.parameters.definition === fromFile.definition;
}

function loadOptions(session: Session, flags: LoadFlags, known: Table | undefined): LoadOptions {
  const { mode, domain, force, ifLoaded, cascade, expectedRows, unknownColumns, dateColumn, sequenceColumn } =
    flags;
  return {
    ...{ mode, domain, force, ifLoaded, cascade, expectedRows, unknownColumns, dateColumn, sequenceColumn },
    deleted: flags.deleted && { column: flags.deleted[0], value: flags.deleted[1] },
    parameters: known ? undefined : fromFile,
    user: session.user,
    signal: session.signal,
    onProgress: loadProgressBar(session),
  };
}

async function confirmReplacing(
  session: Session,
  flags: LoadFlags,
  db: Database,
  { fileName }: Source,
): Promise<void> {
  if (fileName === undefined) return;
  const earlier = await findRuns(db, {
    table: flags.table,
    file: fileName,
    kind: 'load',
    status: 'done',
    limit: 1,
  });
  if (earlier.length === 0) return;
  await confirm(
    session,
    flags,
    'Replacing a run',
    async () => `If ${fileName} is loaded for this date, that run will be reversed.`,
  );
}

async function loadFolder(
  session: Session,
  flags: LoadFlags,
  folder: string,
  known: Table | undefined,
  tables: readonly Table[],
): Promise<ExitCode> {
  if (flags.date !== undefined || flags.dryRun || flags.ifLoaded || flags.fileName !== undefined) {
    throw mistake(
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
  const results: LoadResult[] = await backfill(await session.orCreated('to load'), table, files, {
    ...loadOptions(session, flags, known),
    onFile: ({ fileName, result }) => sayLoaded(session, table, fileName, result),
  });
  await printLoads(session, flags.format, results);
  return exitCodes.done;
}
