import { createHash } from 'node:crypto';
import { type ObjectSource, RedError } from '@red/core';
import {
  type IncrementalReading,
  type IncrementalSource,
  type LastReading,
  limits,
  type SharedConnections,
  sqlStateOf,
  throwIfCancelled,
  type ValueFormat,
} from '@red/core/internal';
import { jsonText } from '../values/json-text.js';
import type { Row } from '../values/row-maker.js';
import type { CursorOptions } from './cursor-options.js';
import { type CursorColumnSource, CursorReading } from './cursor-reading.js';
import type { Position } from './position.js';
import { remoteError } from './remote-error.js';
import type { RemoteOptions } from './remote-options.js';

/** A database or an API without a cursor. Pass it to a load, or iterate it. Each iteration reads it again. */
export type RowSource = ObjectSource & AsyncIterable<Row> & { header(): readonly string[] };

/** A database or an API with a cursor. Each load reads it from where the last one stopped. */
export interface CursorSource extends IncrementalSource {
  since(cursor: string | undefined, signal?: AbortSignal, last?: LastReading): RowSource & IncrementalReading;
}

/** What a connector is given for one read. */
export interface ReadContext {
  /** Read the rows whose cursor column is at this position or later, or is NULL. Undefined means all rows. */
  readonly from: Position | undefined;
  /** Set if the source has a cursor. */
  readonly cursorReading: Pick<CursorReading, 'setActivity' | 'unlessUnchanged'> | undefined;
  /** Set if other sources read the same snapshot. */
  readonly shared: SharedConnections | undefined;
  readonly signal: AbortSignal | undefined;
  setHeader(names: readonly string[]): void;
}

/** What a connector has to supply. */
interface Connector extends CursorColumnSource {
  /** Names the source at the start of error messages, such as "The Postgres table orders". */
  readonly label: string;
  /** What is read, and from where. Its digest is part of the stored cursor's name, so it must not change between releases. */
  readonly identity: unknown;
  /** Equal for sources that can share a snapshot. */
  readonly snapshotKey?: unknown;
  readonly valueFormat?: ValueFormat;
  batches(context: ReadContext): AsyncIterable<readonly Row[]>;
  /** Turns a client's error into one that is safe to log. Without it, errors are passed on as they are. */
  failure?(error: unknown): RedError;
}

type Options = RemoteOptions & { readonly cursor?: CursorOptions | undefined };

export function remoteSource(connector: Connector, options: Options): RowSource | CursorSource {
  const { cursor, timeZone } = options;
  if (!cursor) return rowSource(connector, options);
  const digest = createHash('sha256').update(jsonText(connector.identity)).digest('hex').slice(0, 16);
  return {
    cursorName: cursor.name ?? `${cursor.column}@${digest}`,
    snapshotKey: () => connector.snapshotKey,
    since(committed, loadSignal, last = {}) {
      const cursorReading = new CursorReading(connector, { ...cursor, timeZone }, committed, last);
      return {
        ...rowSource(connector, withSignal(options, loadSignal), cursorReading),
        cursor: () => cursorReading.cursor(),
        memo: () => cursorReading.memo(),
        isUnchanged: () => cursorReading.isUnchanged(),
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

function checkHeader(label: string, header: readonly string[]): void {
  if (header.length > limits.columns)
    throw remoteError('LIMIT_EXCEEDED', label, `it has over ${limits.columns} columns`, 'Read fewer of them');
  const name = header.find((each, index) => header.indexOf(each) < index);
  if (name !== undefined)
    throw remoteError(
      'DUPLICATE_COLUMN',
      label,
      `two columns are named "${name}"`,
      'Rename or leave out one',
    );
}

function rowSource(
  connector: Connector,
  options: Options,
  cursorReading?: CursorReading,
  shared?: SharedConnections,
): RowSource {
  const { signal, timeZone } = options;
  let header: readonly string[] = [];
  const setHeader = (names: readonly string[]): void => {
    checkHeader(connector.label, names);
    header = names;
  };
  return {
    live: true,
    valueFormat: { ...connector.valueFormat, timeZone },
    header: () => header,
    snapshotKey: () => connector.snapshotKey,
    inSnapshot: (connections, loadSignal) =>
      rowSource(connector, withSignal(options, loadSignal), cursorReading, connections),
    async *[Symbol.asyncIterator]() {
      try {
        throwIfCancelled(signal);
        const batches = connector.batches({
          from: cursorReading?.from,
          cursorReading,
          shared,
          signal,
          setHeader,
        });
        for await (const batch of cursorReading?.track(batches) ?? batches) {
          for (const row of batch) yield row;
          throwIfCancelled(signal);
        }
      } catch (error) {
        throwIfCancelled(signal);
        // RED's own errors are safe, unless they quote the message of a Postgres server.
        const isSafe = error instanceof RedError && sqlStateOf(error) === undefined;
        throw isSafe ? error : (connector.failure?.(error) ?? error);
      }
    },
  };
}
