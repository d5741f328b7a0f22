import { createHash } from 'node:crypto';
import { type ObjectSource, RedError } from '@red/core';
import {
  type IncrementalReading,
  type IncrementalSource,
  type LastReading,
  limits,
  sqlStateOf,
  throwIfCancelled,
  type ValueFormat,
} from '@red/core/internal';
import {
  type DescribedSource,
  type DescribedTable,
  describeTable,
  withColumns,
} from '../catalogue/described-source.js';
import { batchedRows } from '../values/batched-rows.js';
import { jsonText } from '../values/json-text.js';
import type { Row } from '../values/row-maker.js';
import type { CursorOptions } from './cursor-options.js';
import { CursorReading } from './cursor-reading.js';
import { anySignal, type ReadContext } from './read-context.js';
import { remoteError } from './remote-error.js';
import type { RemoteOptions } from './remote-options.js';

/** A database or an API without a cursor. Pass it to a load, or iterate it. Each iteration reads it again. */
export type RowSource = ObjectSource & AsyncIterable<Row> & { header(): readonly string[] };

/** A database or an API with a cursor. Each load reads it from where the last one stopped. */
export interface CursorSource extends IncrementalSource {
  since(cursor: string | undefined, signal?: AbortSignal, last?: LastReading): RowSource & IncrementalReading;
}

/** What a connector has to supply. */
interface Connector {
  /** Names the source at the start of error messages, such as "The Postgres table orders". */
  readonly label: string;
  /** What is read, and from where. Its digest is part of the stored cursor's name, so it must not change between releases. */
  readonly identity: unknown;
  /** Equal for sources that can share a snapshot. */
  readonly snapshotKey?: unknown;
  readonly valueFormat?: ValueFormat;
  batches(context: ReadContext): AsyncIterable<readonly Row[]>;
  /** Converts a value of the cursor column that is not itself a time or a number, such as an ObjectId. */
  cursorValue?(value: unknown): unknown;
  /** For a table of a database: its entry in the catalogue. */
  readonly describe?: ((signal: AbortSignal) => Promise<DescribedTable | undefined>) | undefined;
  /** Turns a client's error into one that is safe to log. Without it, errors are passed on as they are. */
  failure?(error: unknown): RedError;
}

export function remoteSource(
  options: RemoteOptions & {
    readonly cursor?: CursorOptions | undefined;
    readonly columns?: readonly string[] | undefined;
  },
  connector: Connector,
): RowSource | CursorSource {
  const { label, valueFormat, cursorValue } = connector;
  const { cursor, timeZone } = options;
  const snapshotKey = (): unknown => connector.snapshotKey;

  function safeError(error: unknown, signal: AbortSignal | undefined): unknown {
    throwIfCancelled(signal);
    // RED's own errors are safe, unless they quote the message of a Postgres server.
    const isSafe = error instanceof RedError && sqlStateOf(error) === undefined;
    return isSafe ? error : (connector.failure?.(error) ?? error);
  }

  const described: DescribedSource = {
    async [describeTable](given) {
      const signal = anySignal(options.signal, given);
      const table = await connector.describe?.(signal).catch((error: unknown) => {
        throw safeError(error, signal);
      });
      return table && withColumns(table, options.columns);
    },
  };

  function rowSource(read: Pick<ReadContext, 'signal' | 'cursorReading' | 'shared'>): RowSource {
    const { signal, cursorReading } = read;
    let header: readonly string[] = [];
    const setHeader = (names: readonly string[]): void => {
      checkHeader(label, names);
      header = names;
    };
    return {
      live: true,
      valueFormat: { ...valueFormat, timeZone },
      header: () => header,
      snapshotKey,
      inSnapshot: (shared, loadSignal) =>
        rowSource({ ...read, shared, signal: anySignal(signal, loadSignal) }),
      ...batchedRows(async function* () {
        try {
          throwIfCancelled(signal);
          const batches = connector.batches({ ...read, from: cursorReading?.from, setHeader });
          for await (const batch of cursorReading?.track(batches, cursorValue) ?? batches) {
            yield batch;
            throwIfCancelled(signal);
          }
        } catch (error) {
          throw safeError(error, signal);
        }
      }),
    };
  }

  if (!cursor) return { ...rowSource({ signal: options.signal }), ...described };
  const digest = createHash('sha256').update(jsonText(connector.identity)).digest('hex').slice(0, 16);
  return {
    ...described,
    cursorName: cursor.name ?? `${cursor.column}@${digest}`,
    snapshotKey,
    since(committed, loadSignal, last) {
      const cursorReading = new CursorReading(label, { ...cursor, timeZone }, committed, Date.now(), last);
      return {
        ...rowSource({ signal: anySignal(options.signal, loadSignal), cursorReading }),
        cursor: () => cursorReading.cursor(),
        memo: () => cursorReading.memo(),
        isUnchanged: () => cursorReading.isUnchanged(),
      };
    },
  };
}

function checkHeader(label: string, header: readonly string[]): void {
  if (header.length > limits.columns)
    throw remoteError('LIMIT_EXCEEDED', label, `it has over ${limits.columns} columns`, 'Read fewer of them');
  const name = header.find((each, index) => header.indexOf(each) < index);
  if (name === undefined) return;
  throw remoteError('DUPLICATE_COLUMN', label, `two columns are named "${name}"`, 'Rename or leave out one');
}
