import type { FileInput } from '@red/connectors';
import { type Database, inMemory, RedError, type Source, type Table } from '@red/core';
import { backfill, historise, type LoadOptions, type LoadResult, storedTables } from '@red/historisation';
import { findRuns } from '@red/registry';
import { type ExitCode, exitCodes } from '../../exit-codes.js';
import type { Assignment } from '../../flag-values.js';
import { loadListing } from '../../output/describe-runs.js';
import { countOf, describeNames } from '../../output/describe-values.js';
import { loadProgressBar } from '../../output/progress-bar.js';
import { shellWord } from '../../output/remedy-wording.js';
import { confirm } from '../../session/confirm.js';
import { usageError } from '../../session/explain-error.js';
import { tableNotFound } from '../../session/find-table.js';
import type { Session } from '../../session/session.js';
import { childLoads } from './child-loads.js';
import { deliveriesIn, folderFiles } from './deliveries.js';
import { checkFormatsAgree } from './kept-formats.js';
import { adjustedTable, checkFlagsAgree } from './known-table.js';
import { buffered, findInput, namedDate, openSource, type SourceFlags } from './load-source.js';
import { newTable, proposedKeyFlag, sayNotes } from './new-table.js';
import { printDryRun, sayLoaded, sayWarnings } from './report-load.js';
import type { TableFlags } from './table-flags.js';

/** The flags that go to `historise` as they are. */
const passedOn = [
  ...(['mode', 'domain', 'force', 'ifLoaded', 'cascade', 'expectedRows'] as const),
  ...(['unknownColumns', 'partial', 'dateColumn', 'sequenceColumn'] as const),
];

type LoadFlags = SourceFlags &
  TableFlags &
  Pick<LoadOptions, (typeof passedOn)[number]> & {
    readonly table: string;
    readonly child?: readonly Assignment[];
    readonly date?: string;
    readonly dryRun?: boolean;
  };

/** The parameters of a run whose table was defined from its file. */
const fromFile = { definition: 'from the file' };

export async function load(session: Session, flags: LoadFlags, given: string): Promise<ExitCode> {
  const input = findInput(session, given);
  const existing = await session.ifExisting(session.openToChange());
  const { known, tables } = await findTables(session, existing, flags);
  if (!known && !flags.key && !flags.infer) throw await keyNeeded(session, flags, given, tables);
  if (known) checkFormatsAgree(known, flags);
  if (known && flags.infer) sayIfUntyped(session, known);
  if ('path' in input && input.isFolder) return loadFolder(session, flags, input.path, known, tables);

  const content: FileInput =
    'path' in input ? input.path : known ? input.stream : await buffered(input.stream, session.signal);
  const source = openSource(content, flags);
  // The file is read before the database is created, so that a usage error leaves no database behind.
  const table = known ?? (await makeTable(session, [source], flags, tables));
  const options = {
    ...(await loadOptions(session, flags, known)),
    children: childLoads(flags.child, tables),
    businessDate: flags.date ?? namedDate(source, table, flags),
    today: await businessToday(session, table),
  };

  if (flags.dryRun) {
    const result = await historise(existing ?? inMemory(), table, source, { ...options, dryRun: true });
    await printDryRun(session, table, result);
    const isHeld = [result, ...Object.values(result.children ?? {})].some(({ held }) => held.length > 0);
    return isHeld && !flags.force ? exitCodes.attention : exitCodes.done;
  }
  // For the same reason, a dry run without records checks the date and the options first.
  if (!existing) await historise(inMemory(), table, [], { ...options, onProgress: undefined, dryRun: true });
  const db = await session.openOrCreate('to load');
  if (flags.ifLoaded === 'reverse') await confirmReplacing(session, db, table.name, source.fileName);
  const result = await historise(db, table, source, options);
  sayLoaded(session, table, source.fileName, result);
  await sayWarnings(session, db, [result]);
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
  const isFinal =
    db && storedTable && !((flags.key ?? flags.infer) && (await onlyFailedToCreate(db, storedTable.name)));
  const table = configured.find(isNamed) ?? (isFinal ? adjustedTable(storedTable, flags) : undefined);
  const tables = [...new Map([...stored, ...configured].map((each) => [each.name, each])).values()];
  if (table) checkFlagsAgree(table, flags, configured.includes(table));
  return { known: table, tables };
}

/** A table's name may be mistyped, so no table is made unasked. The error proposes a key, if the file has one. */
async function keyNeeded(
  session: Session,
  flags: LoadFlags,
  given: string,
  tables: readonly Table[],
): Promise<RedError> {
  const key = await deliveriesIn(session, flags, given)
    .then((sources) => proposedKeyFlag(session, sources, flags))
    .catch((error: unknown) => {
      if (error instanceof RedError && error.code !== 'CANCELLED') return undefined;
      throw error;
    });
  const advice = key
    ? `To make it, pass ${key}, which is unique in this file, and its columns will be text. Or pass --infer, which takes that key and also finds types.`
    : 'To make it, pass --key with the columns that identify a row. With --infer, its columns also get types.';
  return tableNotFound(flags.table, tables, ` ${advice}`);
}

async function makeTable(
  session: Session,
  sources: readonly Source[],
  flags: LoadFlags,
  tables: readonly Table[],
): Promise<Table> {
  const { table, notes } = await newTable(session, sources, flags, tables);
  if (flags.infer) {
    const columns = table.columns.map(({ name, type }) => `${name} ${type}`);
    session.output.say(`The new table ${table.name} has these columns: ${describeNames(columns)}.`);
    sayNotes(session, notes);
    // These notes advise flags that a later load does not take.
    const name = shellWord(table.name);
    const later = [
      ['KEPT_AS_TEXT', `\`red retype ${name}\` can give a column its type`],
      ['LOOKS_PERSONAL', `\`red alter ${name} --personal\` can mark a column`],
    ].flatMap(([code, advice]) => (notes.some((note) => note.code === code) ? advice : []));
    if (!flags.dryRun && later.length > 0) session.output.say(`After this load, ${later.join(', and ')}.`);
    if (flags.nullMarker !== undefined && table.columns.some(({ type }) => type === 'text'))
      session.output.say(
        'Note: Text columns do not keep --null-marker. Pass it again if later files have it there.',
      );
  } else if (!flags.type && session.io.stderr.isTTY) {
    session.output.say(
      `The columns of the new table ${table.name} are text. With --infer, a new table gets types.`,
    );
  }
  return table;
}

function sayIfUntyped({ output }: Session, { name, columns }: Table): void {
  if (columns.some(({ type }) => type !== 'text' && type !== 'json')) return;
  output.say(
    `Note: The table ${name} exists, so --infer leaves its columns as text. \`red retype ${shellWord(name)}\` changes their types.`,
  );
}

/** Today by the configured calendar, which is the date that a job would load the file for. */
async function businessToday(session: Session, { businessTime }: Table): Promise<string | undefined> {
  const calendar = (await session.warehouse())?.calendar;
  if (!calendar || businessTime !== 'date') return undefined;
  return (await import('@red/automation')).businessDay(calendar, Date.now());
}

/** True if the only loads were failed ones that made the table from a file. Then the flags may define it again. */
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
  const files = await folderFiles(folder, {
    ...flags,
    businessTime: known?.businessTime ?? flags.businessTime,
  });
  const sources = files.map(({ source }) => source);
  const table = known ?? (await makeTable(session, sources, flags, tables));
  const db = await session.openOrCreate('to load');
  const results: LoadResult[] = [];
  try {
    await backfill(db, table, files, {
      ...(await loadOptions(session, flags, known)),
      children: childLoads(flags.child, tables),
      onFile: ({ fileName, result }) => {
        results.push(result);
        if (result.status !== 'skipped') sayLoaded(session, table, fileName, result);
      },
    });
  } catch (error) {
    // The files before the failure stay loaded, and the next call skips them. A lost connection must not hide the error.
    await sayWarnings(session, db, results).catch(() => {});
    throw error;
  }
  await sayWarnings(session, db, results);
  const skipped = results.filter(({ status }) => status === 'skipped').length;
  if (skipped > 0) session.output.say(`Skipped ${countOf(skipped, 'file')} that RED has loaded already.`);
  await session.printForPrograms(results, loadListing(results));
  return exitCodes.done;
}
