import type { Horizon } from '../../model/records/privacy-records.js';
import type { VersionQuery } from '../../model/records/version-query.js';
import type { StoredColumn } from '../../model/table/stored-table.js';
import type { AlikeKeys } from '../../model/timeline/common-cases.js';
import type {
  KeyHistory,
  Revision,
  StampedRun,
  StoredStatement,
  Version,
} from '../../model/timeline/key-history.js';
import type { Interval } from '../../model/timeline/timeline.js';

export interface KeyedRevision {
  readonly bsk: number;
  readonly revision: Revision;
}

export interface KeyedVersion extends Version {
  readonly bsk: number;
  readonly domain: string;
}

/** A list of `bsk`, or one encoded key, which spares the round trip to look it up. That is not for a distributed table. */
export type Keys = readonly number[] | string;

/** Gives what is believed, by key. `knownAfter` adds what was closed after that stamp. */
export type ReadByKey<Item> = (
  domain: string,
  keys: Keys,
  since: string,
  knownAfter?: string,
) => Promise<Map<number, Item[]>>;

/** What a list is read from: a table's versions, or what a reader sees of them. */
export interface RowSource {
  /** Only the rows, in parts as they arrive. With `keyed`, each row starts with two more fields: `bsk` and the domain. */
  selectRows(query: VersionQuery, keyed: boolean, take: (rows: string[]) => void): Promise<void>;
  /** It ignores `after` and `limit`. */
  countRows(query: VersionQuery): Promise<number>;
}

/** A table's versions and stored statements. */
export interface HistoryStore extends RowSource {
  /** The versions that end at or after `since`. */
  readonly versions: ReadByKey<Version>;
  /** The statements that are dated `since` or later. */
  readonly storedStatements: ReadByKey<StoredStatement>;
  /** By key, the rows of all versions and stored statements, in any domain and at any time. */
  everyRow(keys: readonly number[]): Promise<Map<number, string[]>>;

  select(query: VersionQuery): Promise<KeyedVersion[]>;
  selectKeys(query: VersionQuery): Promise<Pick<KeyedVersion, 'bsk' | 'domain'>[]>;

  /** The keys that had a version within an interval, as known just before a stamp. A key may come several times. */
  forEachKeyAlive(
    domain: string,
    within: Interval,
    before: string,
    take: (bsk: number) => void,
  ): Promise<void>;
  /** Every key that has ever had a version, in order. */
  storedKeys(): Promise<number[]>;
  /** The keys whose history, with all domains taken together, passes `mayNeedPruning`. In order. */
  keysToPrune(horizon: Horizon, lastFullDate: string | undefined): Promise<number[]>;

  /** Those of these values that some version has in the column. With `rows`, it may look at only that many versions. */
  heldValues(column: StoredColumn, values: readonly string[], rows?: number): Promise<Set<string>>;
  /** Counts the keys that have a value in the column, and the different values. It may look at only `rows` versions. */
  countDistinct(column: StoredColumn, rows: number): Promise<{ keys: number; values: number }>;

  revise(domain: string, run: StampedRun, revisions: readonly KeyedRevision[]): void;
  /** Closes the open version of each key whose case does that, and opens its `kept` parts again. */
  closeAlike(domain: string, run: StampedRun, cases: readonly AlikeKeys[]): void;
  /** After that, stores the rows of these keys as the `opened` versions and the `storedStatements` of their cases. */
  openAlike(domain: string, run: StampedRun, cases: readonly AlikeKeys[]): void;
  /** Takes back what a run that has not committed yet did to these keys. */
  undo(domain: string, run: StampedRun, keys: readonly number[]): void;
  /** Closes the statements that the run `reversed` stored on these keys. */
  closeStatements(domain: string, reversed: number, by: StampedRun, keys: readonly number[]): void;
  /** Overwrites whole histories. Only calls that destroy data on purpose use it. */
  replace(domain: string, histories: ReadonlyMap<number, KeyHistory>): void;

  /** A table gets its indexes at the end of its first load, which is faster without them. */
  buildIndexes(): void;
  hasIndexes(): Promise<boolean>;
  /** Creates and drops indexes until the table has just the declared ones. True if that changed any. */
  installDeclaredIndexes(): Promise<boolean>;
  /** True if the texts of these columns, in some version or stored statement, have more than so many bytes together. */
  hasLongerValues(positions: readonly number[], bytes: number): Promise<boolean>;
  /** Removes from the planner's statistics the values that only deleted rows had. It is faster if given those rows. */
  cleanStatistics(removedRows?: readonly string[]): Promise<void>;
}
