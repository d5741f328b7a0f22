import type { DisposalStore, Lifecycle, RecordPlace, TableState } from '../model/records/privacy-records.js';
import type {
  ControlRecord,
  Fusion,
  Link,
  NewLink,
  RejectRecord,
  StagedRecord,
} from '../model/records/records.js';
import type { VersionQuery } from '../model/records/version-query.js';
import type { StoredTable } from '../model/table/stored-table.js';
import type {
  KeyHistory,
  Revision,
  StatingRun,
  StoredStatement,
  Version,
} from '../model/timeline/key-history.js';
import type { Interval } from '../model/timeline/timeline.js';
import type { KeyRanges, TouchedKeys } from '../model/timeline/touched-keys.js';

// What historisation needs from storage, within one transaction. A method that returns nothing queues its write:
// later calls see it, and if it fails, so do they and the commit.

export type StampedRun = Pick<StatingRun, 'id' | 'stamp'>;

export interface Catalog {
  /** The latest definition, or the one of that version. */
  definition(table: string, version?: number): Promise<StoredTable | undefined>;
  definitions(): Promise<StoredTable[]>;
  /**
   * Stores a definition and brings the table's objects in line with it. `origins` gives, for each of its columns,
   * the column's position in `previous`, or -1. With `newLinks` the hub table starts empty.
   */
  install(change: {
    readonly previous: StoredTable | undefined;
    readonly next: StoredTable;
    readonly origins: readonly number[];
    readonly newLinks: boolean;
  }): Promise<void>;
  drop(table: StoredTable): Promise<void>;
}

export interface Clock {
  /** A technical time for this transaction's work on these tables, whose locks it holds. It is above `floor`. */
  stamp(tables: readonly string[], floor: string | undefined): Promise<string>;
  /** The present, and the latest time up to which nothing can still be committed: to one table, or to any. */
  settled(table?: string): Promise<{ readonly now: string; readonly settled: string }>;
}

export interface KeyedRevision {
  readonly bsk: number;
  readonly revision: Revision;
}

export interface PlacedVersion extends Version {
  readonly bsk: number;
  readonly domain: string;
}

export interface HistoryStore {
  /** Versions that end at or after `reaching` and were still believed after `knownAfter` (unset: are believed). */
  versions(
    domain: string,
    keys: readonly number[],
    reaching: string,
    knownAfter?: string,
  ): Promise<Map<number, Version[]>>;
  /** Evidence dated `since` or later, likewise. */
  storedStatements(
    domain: string,
    keys: readonly number[],
    since: string,
    knownAfter?: string,
  ): Promise<Map<number, StoredStatement[]>>;
  /** The keys that had a version within an interval just before a stamp. One may come several times. */
  forEachKeyAlive(
    domain: string,
    within: Interval,
    before: string,
    take: (bsk: number) => void,
  ): Promise<void>;
  /** Every key that has ever had a version, in order. */
  storedKeys(): Promise<number[]>;
  revise(domain: string, run: StampedRun, revisions: readonly KeyedRevision[]): void;
  /** Takes back what a run that is still under way did to these keys. */
  undo(domain: string, run: StampedRun, keys: readonly number[]): void;
  closeStatements(domain: string, of: number, by: StampedRun, keys: readonly number[]): void;
  /** Overwrites whole histories. Only calls that destroy data do this. */
  replace(domain: string, histories: ReadonlyMap<number, KeyHistory>): void;
  /** Ends a table's first load, which is faster without indexes. */
  buildIndexes(): void;
  hasIndexes(): Promise<boolean>;
  /** Every row stored for these keys, in any domain, at any time, as a version or as evidence. */
  everyRow(keys: readonly number[]): Promise<Map<number, string[]>>;
  select(query: VersionQuery): Promise<PlacedVersion[]>;
  /** Hands rows over in parts, as they arrive. With `placed`, each has `bsk` and the domain as two more fields in front. */
  selectRows(query: VersionQuery, placed: boolean, take: (rows: string[]) => void): Promise<void>;
  selectPlaces(query: VersionQuery): Promise<Pick<PlacedVersion, 'bsk' | 'domain'>[]>;
}

/** Runs that meet any one of the conditions that are set. */
interface TouchedKeysQuery {
  readonly domain?: string | undefined;
  readonly runs?: readonly number[] | undefined;
  readonly committedAfter?: string | undefined;
  /** The footprint reaches into this stretch, both ends included. */
  readonly reaching?: readonly [first: string, last: string] | undefined;
  /** A standing correction that ends after this moment. */
  readonly correctedAfter?: string | undefined;
}

/** Runs that meet all the conditions that are set. */
interface ControlQuery {
  readonly runs?: readonly number[];
  readonly domain?: string;
  /** Full deliveries that stand and are dated at or after this. */
  readonly fullSince?: string;
  readonly committedAfter?: string;
  readonly stagedBefore?: string;
}

export interface Cursor {
  readonly run: number;
  readonly value: string | undefined;
}

export interface ControlStore {
  /** The stamp of the last run, or of the last before any run that started after `beforeRun` was committed. */
  lastStamp(beforeRun?: number): Promise<string | undefined>;
  /** The stamp of the last run, with what erasure and retention ask of the table, in one round trip. */
  state(): Promise<TableState>;
  /** In order of commit. */
  list(query: ControlQuery): Promise<ControlRecord[]>;
  /** The last standing run that read this incremental source. */
  cursor(domain: string, name: string): Promise<Cursor | undefined>;
  /** By run, for those that have one. */
  arrivals(domain: string): Promise<Map<number, string>>;
  touchedKeys(query: TouchedKeysQuery): Promise<KeyRanges>;
  add(record: ControlRecord, touched: TouchedKeys): void;
  mark(runs: readonly number[], change: { reversedBy: number } | { staged: false } | { purged: true }): void;
}

export interface RejectPage {
  readonly after?: RecordPlace | undefined;
  readonly limit?: number | undefined;
}

export interface StagingStore {
  stage(run: number, records: readonly StagedRecord[]): void;
  unstage(runs: readonly number[]): void;
  reject(records: readonly RejectRecord[]): void;
  /** In order of run and line. */
  rejects(run?: number, page?: RejectPage): Promise<RejectRecord[]>;
  /** By run. */
  rejectCounts(): Promise<Map<number, number>>;
  markReplayed(run: number, lines: readonly number[], by: number): void;
  /** The runs that were held, and so have no row in CTL, and whose rejects no run has closed. */
  openHeldRuns(): Promise<number[]>;
  /** Marks all rejects of these runs as replayed. */
  closeRejects(runs: readonly number[], by: number): void;
  removeRejects(run: number): void;
}

export interface StoredFingerprints {
  /** The full delivery that wrote last. */
  readonly run: number;
  readonly seed: number;
  readonly segments: readonly Uint8Array[];
}

export interface FingerprintStore {
  /** Nothing unless they were made under this signature. */
  read(domain: string, signature: string): Promise<StoredFingerprints | undefined>;
  /** Keeps the first `kept` segments and adds these. */
  write(domain: string, signature: string, kept: number, added: StoredFingerprints): void;
  clear(): void;
}

export interface LinkStore {
  of(keys: readonly number[]): Promise<Link[]>;
  add(links: readonly NewLink[]): void;
  remove(keys: readonly number[]): void;
  /** Indexes links that were made anew by their parent, as `buildIndexes` does after a first load. */
  indexParents(): void;
}

export interface FusionStore {
  /** As known at a stamp, or now. */
  list(knownAt?: string): Promise<Fusion[]>;
  add(run: StampedRun, fusions: readonly Fusion[]): void;
  close(of: number, by: StampedRun): void;
  remove(of: number): void;
}

export interface TableStores {
  readonly history: HistoryStore;
  readonly control: ControlStore;
  readonly staging: StagingStore;
  readonly fingerprints: FingerprintStore;
  readonly links: LinkStore;
  readonly fusions: FusionStore;
  readonly disposal: DisposalStore;
  /** Waits while too many writes are queued. */
  keepUp(): Promise<void>;
}

export interface Storage extends Lifecycle {
  readonly catalog: Catalog;
  readonly clock: Clock;
  table(table: StoredTable): TableStores;
}
