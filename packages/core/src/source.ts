import type { SqlDatabase } from './database/database.js';
import type { Table } from './definition/table.js';
import type { Fragment } from './sql/fragment.js';
import type { ValueFormat } from './values/value-format.js';

/** What a load reads: a connector, or any array, iterable or async iterable of objects. */
export type Source = TextSource | ObjectSource | IncrementalSource;

/** Objects to load. The optional properties let a connector say where they come from. */
export type ObjectSource = (Iterable<object> | AsyncIterable<object>) & {
  /** Set if the objects come from a file, so that the file is loaded only once. */
  readonly fileName?: string;
  /** Names the part that is read, if a file can hold several deliveries. */
  readonly filePart?: string | undefined;
  /** The load reads this property after the last object. */
  readonly valueFormat?: ValueFormat;
  /** The SHA-256 of the file, in hex, called after the last object. Without it, the load hashes the objects. */
  checksum?(): string;
  /** The source's field names, which it has even without objects. Called after the last object. */
  header?(): readonly string[];
  /** Set if the objects come from a query in a warehouse's own database, so that a load can compare them there. */
  readonly inDatabase?: {
    readonly db: SqlDatabase;
    readonly query: Fragment;
    readonly acceptsRowSecurity?: boolean;
  };
  /** Set if the objects are the present state of another system, and so are not valid for an earlier date. */
  readonly live?: boolean;
  /** Set if each object is one event of a change log. The load is then a partial delta, and needs no options. */
  readonly changeLog?: ChangeLog;
  /** Sources with an equal key are on one server, and can share a snapshot. */
  snapshotKey?(): unknown;
  /** A copy of this source that reads the same snapshot as all other sources that get `shared`. */
  inSnapshot?(shared: SharedConnections, signal: AbortSignal | undefined): ObjectSource;
};

/** The fields that date, order and delete the events of a change log, as the load's options of these names do. */
export interface ChangeLog {
  readonly dateColumn: string;
  readonly sequenceColumn: string;
  readonly deleted: { readonly column: string; readonly value: string };
}

/** What a load offers a text source that is a change log and is not repeatable. Its functions are for use during the reading. */
export interface ChangeLogLoad {
  readonly table: Table;
  /** True if the records pass a transform, so that their fields need not be the table's columns. */
  readonly isTransformed: boolean;
  /** True if a field that is no column becomes one. */
  readonly addsColumns: boolean;
  /** The memos of the table's last runs, oldest first. */
  readonly memos: readonly string[];
  /** Takes a short text without personal data, which commits, and is reversed, with the run. */
  keepMemo(memo: string | undefined): void;
  /** Ends all rows at this instant, in the load's transaction. Records of that instant or later are not affected. */
  truncate(time: string): void;
}

/** Objects that all have the same properties. Each column has that property's values. */
export interface ColumnBatch {
  readonly length: number;
  readonly columns: Readonly<Record<string, ArrayLike<unknown>>>;
}

/**
 * Objects that a load can take many at a time. The offer hangs on the iterating function, so that it is gone from a
 * copy of the source that iterates in its own way.
 */
export interface BatchedObjects<Item = object> {
  readonly [Symbol.asyncIterator]: (() => AsyncIterator<Item>) & {
    inBatches?(): AsyncIterable<readonly Item[] | ColumnBatch>;
  };
}

/** Each source adds the connections that it opens. The code that created the map ends them. */
export type SharedConnections = Map<unknown, { end(): Promise<void> }>;

/** A source that is read from where the last load stopped. Its cursor commits, and is reversed, with the data. */
export interface IncrementalSource {
  readonly fileName?: undefined;
  /** Identifies the cursor, since several sources can feed one table. */
  readonly cursorName: string;
  /** The same as `snapshotKey` of its readings. */
  snapshotKey?(): unknown;
  /** Reads what is new since `cursor`, or everything if there is no cursor. */
  since(cursor: string | undefined, signal?: AbortSignal, last?: LastReading): IncrementalReading;
}

/** What a load knows when it resumes a source. */
export interface LastReading {
  /** The result of the last reading's `memo()`. */
  readonly memo?: string | undefined;
  /** True if history still holds the last reading, so the source may skip objects that have not changed. */
  readonly skipUnchanged?: boolean;
  /** The table's zone. */
  readonly timeZone?: string;
}

/** One reading of an incremental source. The load calls its functions after the last object. */
export type IncrementalReading = ObjectSource & {
  cursor(): string | undefined;
  /** A short text that is committed with the cursor. */
  memo?(): string;
  /** True if the last reading already had all these objects. The load then drops them. */
  isUnchanged?(): boolean;
};

/**
 * A source whose records are ranges of text. It finds where they begin and end, and splits one into fields
 * only when asked, so that a load can recognise unchanged records without parsing them.
 */
export interface TextSource {
  readonly fileName?: string | undefined;
  /** Names the part that is read, such as a sheet, if a file can hold several deliveries. */
  readonly filePart?: string | undefined;
  /** Whether `open` can be called again. Other sources are read to their end before the load begins. */
  readonly repeatable: boolean;
  /** `expected` describes the table: its column names, which help to find the header, and whether it has numbers. */
  open(
    signal?: AbortSignal,
    expected?: {
      isKnownName(name: string): boolean;
      readonly readsNumbers?: boolean;
      hasDecimalMark?(name: string): boolean;
      /** Helps to choose among the entries of an archive. */
      readonly tableName?: string | undefined;
      /** True if each record states only the fields that it has. */
      readonly isPartial?: boolean;
      readonly load?: ChangeLogLoad | undefined;
    },
  ): Promise<Extract>;
}

/** One reading of a text source. If the source is not repeatable, `header` and `valueFormat` may grow during it. */
export interface Extract {
  /** Empty if the source is completely empty. */
  readonly header: readonly string[];
  readonly valueFormat: ValueFormat;
  /** Names every setting on which `fields` depends: under one dialect, equal text means equal fields. */
  readonly dialect: string;
  /** The size of all records, roughly, where it is known. */
  readonly totalBytes?: number | undefined;
  readonly batches: AsyncIterable<RecordBatch>;
  /** Splits one record. A valid record has one field for each name in the header. */
  fields(record: string): unknown[];
  /** The SHA-256 of the content, in hex, once all batches are read. */
  checksum(): string;
  /** Whether the file ends with a line end, which a truncated file usually does not. Called after the last batch. */
  hasFinalLineEnd?(): boolean | undefined;
  /** True if a record that is cut short cannot be parsed, as in JSON. */
  readonly detectsCutRecords?: boolean | undefined;
  /** True if the format leaves out what is empty, and writes a list of one item as that item, as XML does. */
  readonly omitsEmpty?: boolean | undefined;
  /** For a change log that is read outside a load: whether this record inserts its row, or is of a snapshot. */
  addsRow?(record: string): boolean;
  /** For the same: the fields of the key, if the source has named them so far. */
  keyFields?(): readonly string[] | undefined;
  /** For the same: the type that the source has declared for this field so far. */
  typeOf?(field: string): Table['columns'][number]['type'] | undefined;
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
