import { createHash } from 'node:crypto';
import { type IncrementalSource, type ObjectSource, type Spelling, throwIfCancelled } from '@red/core';
import type { CursorOptions } from './cursor-options.js';
import { CursorTracker, unfitCursor } from './cursor-tracker.js';
import type { Position } from './position.js';
import type { RemoteOptions } from './remote-options.js';
import { checkHeader, type Row } from './rows.js';

/** Each iteration reads the source afresh. */
export type RowSource = ObjectSource & AsyncIterable<Row> & { header(): readonly string[] };

export interface CursorSource extends IncrementalSource {
  since(cursor: string | undefined, signal?: AbortSignal): RowSource & { cursor(): string | undefined };
}

export interface Reading {
  /** Read the rows whose cursor column is at this place or later, and those where it is NULL. Unset, all. */
  readonly from: Position | undefined;
  readonly signal: AbortSignal | undefined;
  setHeader(names: readonly string[]): void;
}

/** What a connector has to supply. */
export interface Reader {
  /** Begins its error messages. */
  readonly subject: string;
  /** What is read, and from where. Sources that differ in it keep separate cursors. */
  readonly identity: unknown;
  readonly spelling: Spelling;
  batches(reading: Reading): AsyncIterable<readonly Row[]>;
  /** Turns an error of `batches` into one that is safe to log. */
  failure(error: unknown): unknown;
  /** The time or number behind a value of the cursor column, where it is not one itself. */
  cursorValue?(value: unknown): unknown;
}

type Options = RemoteOptions & { readonly cursor?: CursorOptions | undefined };

export function remoteSource(reader: Reader, options: Options): RowSource | CursorSource {
  const { cursor } = options;
  if (!cursor) return rowSource(reader, options);
  return {
    cursorName: cursor.name ?? `${cursor.column}@${digest(reader.identity)}`,
    since(committed, loadSignal) {
      const signal = AbortSignal.any([options.signal, loadSignal].filter((given) => given !== undefined));
      const tracker = new CursorTracker(reader.subject, cursor, committed, Date.now());
      const rows = rowSource(tracked(reader, cursor.column, tracker), { ...options, signal }, tracker.from);
      return { ...rows, cursor: () => tracker.cursor() };
    },
  };
}

function digest(identity: unknown): string {
  const text = JSON.stringify(identity, (_, value) =>
    typeof value === 'bigint' || value instanceof RegExp ? String(value) : value,
  );
  return createHash('sha256').update(text).digest('hex').slice(0, 16);
}

function tracked(reader: Reader, column: string, tracker: CursorTracker): Reader {
  const { cursorValue = (value) => value } = reader;
  return {
    ...reader,
    async *batches(reading) {
      let [anyRow, anyWithColumn] = [false, false];
      for await (const batch of reader.batches(reading)) {
        for (const row of batch) tracker.see(cursorValue(row[column]));
        anyRow ||= batch.length > 0;
        anyWithColumn ||= batch.some((row) => Object.hasOwn(row, column));
        yield batch;
      }
      if (anyRow && !anyWithColumn) throw unfitCursor(reader.subject, column);
    },
  };
}

function rowSource(reader: Reader, { signal, timeZone }: Options, from?: Position): RowSource {
  let header: readonly string[] = [];
  const setHeader = (names: readonly string[]): void => {
    checkHeader(reader.subject, names);
    header = names;
  };
  return {
    spelling: { ...reader.spelling, timeZone },
    header: () => header,
    async *[Symbol.asyncIterator]() {
      try {
        throwIfCancelled(signal);
        for await (const batch of reader.batches({ from, signal, setHeader })) {
          for (const row of batch) yield row;
          throwIfCancelled(signal);
        }
      } catch (error) {
        throwIfCancelled(signal);
        throw reader.failure(error);
      }
    },
  };
}
