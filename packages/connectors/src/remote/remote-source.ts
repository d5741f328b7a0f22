import { createHash } from 'node:crypto';
import type { ObjectSource } from '@red/core';
import {
  type IncrementalReading,
  type IncrementalSource,
  type LastReading,
  type SharedConnections,
  throwIfCancelled,
  type ValueFormat,
} from '@red/core/internal';
import type { CursorOptions } from './cursor-options.js';
import { CursorReading } from './cursor-reading.js';
import type { Position } from './position.js';
import type { RemoteOptions } from './remote-options.js';
import { checkHeader, type Row } from './rows.js';
import { jsonText } from './window-checksum.js';

/** Each iteration reads the source afresh. */
export type RowSource = ObjectSource & AsyncIterable<Row> & { header(): readonly string[] };

export interface CursorSource extends IncrementalSource {
  since(cursor: string | undefined, signal?: AbortSignal, last?: LastReading): RowSource & IncrementalReading;
}

export interface Reading {
  /** Read the rows whose cursor column is at this place or later, and those where it is NULL. Unset, all. */
  readonly from: Position | undefined;
  /** Set where the source has a cursor. */
  readonly progress: Pick<CursorReading, 'hear' | 'unlessUnchanged'> | undefined;
  /** Set where other sources read the same snapshot. */
  readonly shared: SharedConnections | undefined;
  readonly signal: AbortSignal | undefined;
  setHeader(names: readonly string[]): void;
}

/** What a connector has to supply. */
export interface Reader {
  /** Begins its error messages. */
  readonly subject: string;
  /** What is read, and from where. Sources that differ in it keep separate cursors. */
  readonly identity: unknown;
  /** Equal for sources that can share a snapshot. */
  readonly snapshotKey?: unknown;
  readonly valueFormat: ValueFormat;
  batches(reading: Reading): AsyncIterable<readonly Row[]>;
  /** Turns an error of `batches` into one that is safe to log. */
  failure(error: unknown): unknown;
  /** The time or number behind a value of the cursor column, where it is not one itself. */
  cursorValue?(value: unknown): unknown;
}

type Options = RemoteOptions & { readonly cursor?: CursorOptions | undefined };

export function remoteSource(reader: Reader, options: Options): RowSource | CursorSource {
  const { cursor, timeZone } = options;
  if (!cursor) return rowSource(reader, options);
  const digest = createHash('sha256').update(jsonText(reader.identity)).digest('hex').slice(0, 16);
  return {
    cursorName: cursor.name ?? `${cursor.column}@${digest}`,
    snapshotKey: () => reader.snapshotKey,
    since(committed, loadSignal, last = {}) {
      const progress = new CursorReading(reader, { ...cursor, timeZone }, committed, last);
      return {
        ...rowSource(reader, withSignal(options, loadSignal), progress),
        cursor: () => progress.cursor(),
        memo: () => progress.memo(),
        isUnchanged: () => progress.isUnchanged(),
      };
    },
  };
}

function withSignal(options: Options, signal: AbortSignal | undefined): Options {
  return {
    ...options,
    signal: AbortSignal.any([options.signal, signal].filter((given) => given !== undefined)),
  };
}

function rowSource(
  reader: Reader,
  options: Options,
  progress?: CursorReading,
  shared?: SharedConnections,
): RowSource {
  const { signal, timeZone } = options;
  let header: readonly string[] = [];
  const setHeader = (names: readonly string[]): void => {
    checkHeader(reader.subject, names);
    header = names;
  };
  return {
    live: true,
    valueFormat: { ...reader.valueFormat, timeZone },
    header: () => header,
    snapshotKey: () => reader.snapshotKey,
    inSnapshot: (connections, loadSignal) =>
      rowSource(reader, withSignal(options, loadSignal), progress, connections),
    async *[Symbol.asyncIterator]() {
      try {
        throwIfCancelled(signal);
        const batches = reader.batches({ from: progress?.from, progress, shared, signal, setHeader });
        for await (const batch of progress?.track(batches) ?? batches) {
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
