import { createHash } from 'node:crypto';
import { type Database, type ObjectSource, RedError, type Table, transact } from '@red/core';
import type { IncrementalReading, IncrementalSource } from '@red/core/internal';
import { type Delivery, sourceFailure } from '../../delivery/delivery.js';
import { findValidCursor, type ValidCursor } from '../../history/valid-cursor.js';
import type { ControlRecord, Resumption } from '../../model/records/records.js';
import type { StoredTable } from '../../model/table/stored-table.js';
import { BusinessTime } from '../../model/timeline/business-time.js';
import { latest } from '../../model/timeline/intervals.js';
import { storageOf } from '../../store/storage-of.js';
import type { TableStores } from '../../store/stores.js';
import type { LoadPlan } from '../plan/load-plan.js';
import { knownNames } from '../plan/match-header.js';

/** One reading of an incremental source. */
export interface CursorReading {
  readonly name: string;
  /** True when it began at a cursor. Otherwise it has all rows of the source. */
  readonly isPartial: boolean;
  /** Whether it reads again what earlier loads have read, so that only differences need to be stated. */
  readonly isRereading: boolean;
  /** The date of the latest full reading. That reading may have missed an older change that was not committed yet. */
  readonly fullDate: string | undefined;
  /** What to commit for the next reading. Call it under the table's lock. */
  advance(
    stores: TableStores,
    table: StoredTable,
  ): Promise<(Pick<ControlRecord, 'cursor'> & { resumption: Resumption }) | undefined>;
}

/** Where an incremental source stopped, as the warehouse has it before the source is read. */
export interface CursorStart extends ValidCursor {
  readonly stored: StoredTable | undefined;
  readonly lastStamp: string | undefined;
  readonly fullDate: string | undefined;
}

export function findCursorStart(
  db: Database,
  { table, domain, dateColumn, date }: LoadPlan,
  { cursorName }: IncrementalSource,
  signal: AbortSignal | undefined,
): Promise<CursorStart> {
  return transact(
    db,
    async (tx) => {
      const storage = storageOf(tx);
      const stored = await storage.catalog.definition(table.name);
      if (!stored)
        return { stored, record: undefined, isOverwritten: false, lastStamp: undefined, fullDate: undefined };
      const { control } = storage.table(stored);
      const lastStamp = await control.lastStamp();
      const [cursor, fulls] = await Promise.all([
        findValidCursor(control, domain, cursorName),
        dateColumn ? control.list({ domain, fullSince: new BusinessTime(table).beginning }) : [],
      ]);
      // A full delivery from a file is not a reading of this source.
      const dates = fulls.filter((full) => !full.fileName && full.date <= date).map((full) => full.date);
      return { ...cursor, stored, lastStamp, fullDate: dates.length > 0 ? latest(dates) : undefined };
    },
    { signal },
  );
}

/** Reads a source to its end, and gives the names of the fields that it declares. */
export type Receive = (
  objects: ObjectSource,
) => Promise<{ readonly delivery: Delivery; readonly fields: readonly string[] }>;

/** Reads from the cursor. If the table has gained a column, it reads from the beginning, so that old rows get their values. */
export async function resumeSource(
  plan: LoadPlan,
  source: IncrementalSource,
  start: CursorStart,
  signal: AbortSignal | undefined,
  receive: Receive,
): Promise<{ readonly cursorReading: CursorReading; readonly delivery: Delivery }> {
  const { table, domain, subject } = plan;
  const { record, stored, fullDate } = start;
  // After an erasure, the stored name may be a digest.
  const name = record?.cursor?.name ?? source.cursorName;
  const last = record?.reading?.resumption;
  const lastFields = last?.fields ?? record?.reading?.header ?? [];

  async function read(
    isRereading: boolean,
  ): Promise<{ objects: IncrementalReading } & Awaited<ReturnType<Receive>>> {
    let objects: IncrementalReading;
    try {
      objects = source.since(isRereading ? undefined : record?.cursor?.value, signal, {
        memo: last?.memo,
        skipUnchanged: !isRereading && !start.isOverwritten,
        timeZone: table.timeZone,
      });
    } catch (error) {
      throw sourceFailure('The source could not be opened', error);
    }
    const received = await receive(objects);
    if (!objects.isUnchanged?.()) return { objects, ...received };
    await received.delivery.close();
    return { objects, ...(await receive(Object.assign([], { header: () => received.fields }))) };
  }

  // Events without a date of their own must not be read again: each would be recorded a second time.
  const mayReread = record !== undefined && (!table.events || plan.dateColumn !== undefined);
  let isRereading =
    plan.compareAll === true || (mayReread && (hasNewColumns(plan, start) || hasNewChildren(plan, start)));
  let reading = await read(isRereading);
  const isTaken = plan.unknownColumns === 'add' || plan.transform ? () => true : knownNames(table, plan);
  if (
    mayReread &&
    !isRereading &&
    reading.fields.some((field) => isTaken(field) && !lastFields.includes(field))
  ) {
    await reading.delivery.close();
    isRereading = true;
    reading = await read(true);
  }

  const { objects, delivery, fields } = reading;
  const cursor = isRereading ? undefined : record?.cursor?.value;
  const advance: CursorReading['advance'] = async ({ control }, current) => {
    // This reading may be the older one, and would then overwrite newer values.
    if ((await findValidCursor(control, domain, name)).record?.run !== record?.run)
      throw new RedError(
        'CURSOR_MOVED',
        `${subject} was read while another run moved its cursor. History is unchanged. Run the load again.`,
      );
    return {
      cursor: { name, value: objects.cursor() ?? cursor },
      resumption: {
        memo: objects.memo?.(),
        readAfter: start.lastStamp,
        columns: digestOfColumns(cursor === undefined ? current : (stored ?? current), domain),
        fields,
      },
    };
  };
  return {
    delivery,
    cursorReading: { name, isPartial: cursor !== undefined, isRereading, fullDate, advance },
  };
}

function hasNewChildren({ children }: LoadPlan, { record }: CursorStart): boolean {
  return children.some(({ table }) => !record?.reading?.children?.some((list) => list.table === table.name));
}

function hasNewColumns({ table, domain }: LoadPlan, { record, stored }: CursorStart): boolean {
  if (!record || !stored) return false;
  const digest = record.reading?.resumption?.columns;
  if (
    digest === undefined
      ? record.definitionVersion !== stored.version
      : digest !== digestOfColumns(stored, domain)
  )
    return true;
  const present = new Set(columnSources(stored, domain));
  return columnSources(table, domain).some((column) => !present.has(column));
}

/** For each column, a text of the settings that decide its values. */
function columnSources({ columns, domains }: Table, domain: string): string[] {
  const brought = domains.find(({ name }) => name === domain)?.columns;
  return columns
    .filter(({ retired }) => !retired)
    .map(({ name, type, from, codes }) =>
      JSON.stringify([name, type, from, codes, brought?.find((column) => column.name === name)?.from]),
    );
}

/** A column that was dropped and added again has another id. */
function digestOfColumns(table: StoredTable, domain: string): string {
  const described = [table.columns.map(({ id }) => id), columnSources(table, domain)];
  return createHash('sha256').update(JSON.stringify(described)).digest('hex').slice(0, 16);
}
