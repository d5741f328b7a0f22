import { batchedRows } from '@red/connectors/internal';
import { storedTables } from '@red/historisation';
import type { KnownTable, Setup, Target } from '../model/mirror-record.js';
import { timeText } from '../model/position.js';
import { isSame, type SourceTable } from '../model/source-table.js';
import { readRows } from '../source/read-rows.js';
import { readSourceTables } from '../source/read-source-tables.js';
import { emptyPartitions, lockTables, type Snapshot } from '../source/snapshot.js';
import { flushWal } from '../source/transactions.js';
import { commitLoads, type TableLoad } from './commit-loads.js';
import { valueFormat } from './complete-rows.js';
import { openStream } from './follow-stream.js';
import type { MirrorRun } from './mirror-run.js';
import { tableFields } from './table-fields.js';
import { takeInTables } from './take-in-tables.js';

/**
 * Takes in the catalogue as the snapshot has it, and loads the tables that need their rows. The stream must be at the
 * snapshot's position. With `newSlot` there was no stream up to there, so every table is read. False if a table has
 * changed since the snapshot, and no rows were read.
 */
export async function loadSnapshot(
  run: MirrorRun,
  snapshot: Snapshot,
  newSlot?: Pick<Setup, 'publicationOid'>,
): Promise<boolean> {
  const { control, server } = run;
  const sources = await readSourceTables(snapshot.connection, server, run.record.setup);
  const time = await businessTimeOf(run, snapshot);
  const earlier = run.record.setup.tables;
  const setup = await takeInTables(run, sources, 'snapshot', await withNewPartitions(run, sources));
  const isRead = ({ source, target }: KnownTable): boolean =>
    target !== undefined &&
    source.publishedAs !== undefined &&
    (newSlot !== undefined || target.rows !== 'current');
  const wanted = setup.tables.filter(isRead);
  const isLocked = await lockTables(
    snapshot,
    wanted.map(({ source }) => source),
  );
  const now = new Map((await readSourceTables(control, server, setup)).map((table) => [table.oid, table]));
  const isReadable = isLocked && wanted.every(({ source }) => isSame(source, now.get(source.oid)));
  if (!isReadable && newSlot) return false;
  const toRead = isReadable ? wanted : [];

  let unread = toRead.length;
  const loads = toRead.map(({ source, target }): TableLoad => {
    const { table, fields, blanks } = tableFields(run, target as Target, source.columns);
    const rows = batchedRows(async function* () {
      yield* readRows(snapshot, source, fields, blanks);
      // The source's tables need not stay locked while the warehouse writes.
      if (--unread === 0) await snapshot.connection.close();
    });
    const gap = newSlot
      ? slotGap(run.record.time, time)
      : target?.rows === 'none'
        ? tableGap(table.name, time)
        : undefined;
    return { table, source: { ...rows, valueFormat }, gap };
  });
  const ended = await droppedTables(run, earlier, setup);
  const tables = setup.tables.map((table) =>
    table.target && (toRead.includes(table) || newSlot)
      ? {
          ...table,
          target: { ...table.target, rows: isRead(table) ? ('current' as const) : ('none' as const) },
        }
      : table,
  );
  const change = {
    position: snapshot.position,
    time,
    ...(newSlot && { lastCommit: undefined }),
    setup: { ...setup, ...newSlot, tables },
  };
  await commitLoads(run, 'snapshot', [...loads, ...ended], change);
  run.reached = snapshot.position;
  return isReadable;
}

/** After every transaction that the snapshot sees, and before every other. The clock alone may be a moment late. */
async function businessTimeOf(run: MirrorRun, { position, time }: Snapshot): Promise<number> {
  const end = await flushWal(run.control);
  const stream = await openStream(run, position, undefined);
  try {
    stream.endAt(end);
    const next = (await stream.nextCommitTime()) ?? Number.POSITIVE_INFINITY;
    return Math.max(Math.min(time, next - 1), (run.record.time ?? 0) + 1);
  } finally {
    await stream.close();
  }
}

/** The known tables with their new partitions, if those are empty. A partition for next month then causes no new reading. */
async function withNewPartitions(
  { control, record }: MirrorRun,
  sources: readonly SourceTable[],
): Promise<KnownTable[]> {
  const files = new Map(sources.map((table) => [table.oid, table.files]));
  const added = ({ source }: KnownTable): [string, string][] =>
    Object.entries(files.get(source.oid) ?? {}).filter(([oid]) => !(oid in source.files));
  const { tables } = record.setup;
  const empty = await emptyPartitions(
    control,
    tables.flatMap((table) => (table.target ? added(table).map(([oid]) => oid) : [])),
  );
  return tables.map((table) => {
    const more = Object.fromEntries(added(table).filter(([oid]) => empty.includes(oid)));
    return { ...table, source: { ...table.source, files: { ...table.source.files, ...more } } };
  });
}

/** An empty delivery for each table whose source has been dropped, or goes to another table from now on. */
async function droppedTables(
  run: MirrorRun,
  earlier: readonly KnownTable[],
  { tables, choices }: Setup,
): Promise<TableLoad[]> {
  const names = earlier.flatMap(({ source, target, origin }) => {
    const name =
      target && target.rows !== 'none' ? target.name : origin?.kind === 'itself' ? origin.target : undefined;
    if (name === undefined || tables.some((table) => table.target?.name === name)) return [];
    const now = tables.find((table) => table.source.oid === source.oid);
    const hasMoved = now?.target?.rows === 'none' && now.target.name !== name;
    return hasMoved || (!now && (choices.schemas?.includes(source.schema) ?? true)) ? name : [];
  });
  const stored = names.length > 0 ? await storedTables(run.db) : [];
  return stored
    .filter(({ name }) => names.includes(name))
    .map((table) => ({ table: run.declared.find(({ name }) => name === table.name) ?? table, source: [] }));
}

function slotGap(from: number | undefined, to: number): string | undefined {
  return from === undefined
    ? undefined
    : `The mirror had no slot with the changes from ${timeText(from)} to ${timeText(to)}, and has taken a new snapshot. ` +
        'History has the rows as they were at both times, and may lack states between them.';
}

function tableGap(table: string, to: number): string {
  return `The source of table "${table}" was not followed for a time before ${timeText(to)}. History may lack states from that time.`;
}
