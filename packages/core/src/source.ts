import type { SqlDatabase } from './database/database.js';
import type { Fragment } from './sql/fragment.js';
import type { ValueFormat } from './values/value-format.js';

/** What a load reads: a connector, or any array, iterable or async iterable of objects. */
export type Source = TextSource | ObjectSource | IncrementalSource;

export type ObjectSource = (Iterable<object> | AsyncIterable<object>) & {
  /** Set where the objects come from a file, so that the file enters once. */
  readonly fileName?: string;
  /** Where a file can hold several deliveries, names the one that is read. */
  readonly filePart?: string | undefined;
  /** Asked once all objects are read. */
  readonly valueFormat?: ValueFormat;
  /** The SHA-256 of the file, in hex, once all objects are read. Unset, it is taken of the objects. */
  checksum?(): string;
  /** The names that the source has even when it has no objects. Asked once all are read. */
  header?(): readonly string[];
  /** Set where the objects are the rows of a query in a warehouse's own database, so that a load can compare them there. */
  readonly inDatabase?: {
    readonly db: SqlDatabase;
    readonly query: Fragment;
    readonly acceptsRowSecurity?: boolean;
  };
  /** Set where the objects are what another system holds now, so that they say nothing of an earlier date. */
  readonly live?: boolean;
  /** Equal for sources on one server, which can read one snapshot. */
  snapshotKey?(): unknown;
  /** The same source, reading the snapshot of all that are given these connections. */
  inSnapshot?(shared: SharedConnections, signal: AbortSignal | undefined): ObjectSource;
};

/** Sources add their connections as they open them, and whoever made the map ends them. */
export type SharedConnections = Map<unknown, { end(): Promise<void> }>;

/** A source that is read from where the last load stopped. Its cursor commits, and is reversed, with the data. */
export interface IncrementalSource {
  readonly fileName?: undefined;
  /** Tells this source's cursor from those of others that feed the same table. */
  readonly cursorName: string;
  /** As that of its readings. */
  snapshotKey?(): unknown;
  /** Without a cursor, it gives all that the source has. */
  since(cursor: string | undefined, signal?: AbortSignal, last?: LastReading): IncrementalReading;
}

/** What a load knows when it resumes a source. */
export interface LastReading {
  /** What the last reading's `memo()` gave. */
  readonly memo?: string | undefined;
  /** Whether history still shows the last reading, so that the same objects need not come again. */
  readonly skipUnchanged?: boolean;
  /** The table's zone. */
  readonly timeZone?: string;
}

/** Its functions are asked once all objects are read. */
export type IncrementalReading = ObjectSource & {
  cursor(): string | undefined;
  /** A short text that is committed with the cursor. */
  memo?(): string;
  /** Whether the last reading had all of these objects. The load then drops them. */
  isUnchanged?(): boolean;
};

/**
 * A source whose records are stretches of text. It finds where they begin and end, and splits one into fields
 * only when asked, so that a load can recognise unchanged records without parsing them.
 */
export interface TextSource {
  readonly fileName?: string | undefined;
  /** Where a file can hold several deliveries, names the one that is read, such as a sheet. */
  readonly filePart?: string | undefined;
  /** Whether `open` can be called again. Other sources are read to their end before the load begins. */
  readonly repeatable: boolean;
  /** `expected` tells the table's names for its columns, which helps to find the header, and whether any is a number. */
  open(
    signal?: AbortSignal,
    expected?: { isKnownName(name: string): boolean; readonly readsNumbers?: boolean },
  ): Promise<Extract>;
}

/** One reading of a text source. Where that is not repeatable, `header` and `spelling` may fill in as it is read. */
export interface Extract {
  /** Empty where the source holds nothing at all. */
  readonly header: readonly string[];
  readonly valueFormat: ValueFormat;
  /** Names every setting on which `fields` depends: under one dialect, equal text means equal fields. */
  readonly dialect: string;
  /** The size of all records, roughly, where it is known. */
  readonly totalBytes?: number | undefined;
  readonly batches: AsyncIterable<RecordBatch>;
  /** Splits one record. A sound record has one field for each name in the header. */
  fields(record: string): unknown[];
  /** The SHA-256 of the content, in hex, once all batches are read. */
  checksum(): string;
  /** Of a file of lines, whether it ends with a line end, once all batches are read. One that was cut off mostly does not. */
  hasFinalLineEnd?(): boolean | undefined;
  close(): Promise<void>;
}

/** Whole records. Record `i` is `bytes[starts[i] .. ends[i])`, valid UTF-8 without its line end. */
export interface RecordBatch {
  readonly bytes: Buffer;
  readonly starts: readonly number[];
  readonly ends: readonly number[];
  /** The line on which each record starts, from 1. */
  readonly lines: readonly number[];
}
