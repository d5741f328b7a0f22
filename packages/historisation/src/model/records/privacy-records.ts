import type { Fragment } from '@red/core';
import type { Redactor, SearchedTable } from '@red/surrogate-keys/internal';
import type { StoredColumn } from '../table/stored-table.js';
import type { RejectRecord, StagedRecord } from './records.js';

// What erasure and retention need from storage. `@red/gdpr` writes it, and every load honours it.

/** What becomes of one table's rows. */
export interface ErasureRule {
  /** `detach` takes only the reference to the subject, and `anonymise` the personal columns too. */
  readonly action: 'delete' | 'anonymise' | 'detach';
  /** Stored texts by column, in place of NULL. */
  readonly replace?: Readonly<Record<string, string | null>> | undefined;
  /** While it is set, the rows stay as they are. */
  readonly holdUntil?: string | undefined;
}

export interface Erasure {
  readonly id: string;
  /** The subjects' table. */
  readonly table: string;
  readonly at: string;
  /** By table. The others get the default. */
  readonly rules: Readonly<Record<string, ErasureRule>>;
}

/** How and when a child's key has been a subject's. */
export interface OwnershipPeriods {
  /** Through which its rows named the subject, or a key of the subject's. */
  readonly references: readonly string[];
  /** Stretches of business time that begin and end with the start of such a row. */
  readonly spans: readonly { readonly domain: string; readonly first: string; readonly last: string }[];
  /** Of some such rows only the link was left. */
  readonly undated?: boolean;
  /** It has also referred to somebody else. */
  readonly shared?: boolean;
}

export interface TableKey {
  readonly table: string;
  readonly bsk: number;
}

/** One line of the ledger: a subject, or a key of another table that has been a subject's. */
export interface ErasedKey extends TableKey {
  readonly erasure: Erasure;
  readonly subjectBsk: number;
  /** The encoded key that stands in for its own. Unset where that gave nothing away. */
  readonly pseudonym: string | undefined;
  /** Unset for a subject. */
  readonly periods?: OwnershipPeriods | undefined;
}

export interface LedgerStore {
  /** Adds an erasure, or changes its rules. */
  save(erasure: Erasure): void;
  erasures(): Promise<Erasure[]>;
  /** A key has one line for each subject, which this replaces. */
  add(lines: readonly ErasedKey[]): void;
  /** Each key's lines come in the order of their subjects. */
  find(table: string, keys: readonly number[]): Promise<ErasedKey[]>;
  subjectsOf(erasure: Erasure): Promise<number[]>;
  /** The lines of the other tables' keys that have been these subjects'. */
  dependantsOf(table: string, subjects: readonly number[]): Promise<ErasedKey[]>;
  /** Removes these subjects, and the keys that belonged to them. */
  lift(table: string, subjects: readonly number[]): void;
  /** What each table has set for later erasures. */
  rules(): Promise<Map<string, Partial<ErasureRule>>>;
  setRule(table: string, rule: Partial<ErasureRule>): void;
}

/** Whose processing is restricted, and which keys that hides from readers. */
export interface RestrictionStore {
  /** By table. */
  subjects(): Promise<Map<string, readonly number[]>>;
  setSubjects(table: string, keys: readonly number[], restricted: boolean): void;
  /** In rising order. */
  hidden(table: string): Promise<number[]>;
  /** Hides or shows just these keys. */
  setHidden(keys: readonly TableKey[], hide: boolean): Promise<void>;
  /** Replaces the keys that are hidden because of the subjects, and the tables whose runs can add to those. */
  replaceFollowed(keys: readonly TableKey[], watched: readonly string[]): void;
}

/** Retention has removed what ended at or before these. */
export interface Horizon {
  readonly business: string;
  readonly technical: string;
  /** Rows are gone, and statistics and marts may still have them. */
  readonly unfinished?: boolean | undefined;
}

/** What a load must know of its table. */
export interface TableState {
  readonly lastStamp: string | undefined;
  readonly horizon: Horizon | undefined;
  /** All tables with keys in the ledger. */
  readonly erasedTables: readonly string[];
  /** Its rows can be a restricted subject's. */
  readonly restricted: boolean;
}

/** More days than any date lies back. A table has them to keep what its data set lets expire. */
export const forever = 1_000_000;

export interface RetentionRule {
  readonly scope: 'dataset' | 'table' | 'run log';
  readonly name: string;
  readonly liveDays?: number | undefined;
  readonly historyDays?: number | undefined;
  readonly holdUntil?: string | undefined;
}

export interface RetentionStore {
  rules(): Promise<RetentionRule[]>;
  set(rule: RetentionRule): void;
  setHorizon(table: string, horizon: Horizon | undefined): void;
  /** The keys under a legal hold, for the DEL view. */
  setHeld(table: string, keys: readonly number[]): void;
}

export type RecordPlace = Pick<RejectRecord, 'run' | 'line'>;
export type PlacedStaged = StagedRecord & RecordPlace;

/** Finds and destroys one table's data by key. */
export interface DisposalStore {
  /** Its tables, where it has any. */
  readonly relations: readonly Fragment[];
  /** The keys that have ever referred to these parents. */
  referring(reference: string, parents: readonly number[]): Promise<number[]>;
  rejectsOf(keys: readonly number[], mentions: readonly string[]): Promise<RejectRecord[]>;
  stagedOf(keys: readonly number[]): Promise<PlacedStaged[]>;
  /** Those that have one of these mentions or, unset, any. */
  stagedMentioning(mentions: readonly string[] | undefined): Promise<PlacedStaged[]>;
  /** With their staged records. CTL counts those that are not replaced, so that its figures still add up. */
  removeRejects(places: readonly RecordPlace[], purpose?: 'to be replaced'): void;
  /** Gives these rejects their new `record` and `fields`. */
  replaceRejects(rejects: readonly RejectRecord[]): Promise<void>;
  unstage(places: readonly RecordPlace[]): void;
  unstageKeys(keys: readonly number[], except: readonly RecordPlace[]): Promise<number>;
  /** Removes the staged records that have a key and brought no stored row. */
  unstageRowless(): void;
  /** In a time that does not grow with the table, which only its owner may do. */
  emptyFingerprints(): void;
  /** Removes the reasons given for corrections and fusions of these keys. */
  forgetReasons(keys: readonly number[]): void;
  /** Takes erased people out of the file names, authors, reasons and cursors in CTL. `isAbout`: they had rows here. */
  redactRuns(redactor: Redactor, isAbout: boolean): Promise<SearchedTable[]>;
  /** At least those without a readable key that fit a Postgres pattern. */
  keylessRejects(pattern: string): Promise<RejectRecord[]>;
  /** Those of these stored texts that some version has in the column: any, or one of the first `rows`. */
  heldValues(column: StoredColumn, values: readonly string[], rows?: number): Promise<Set<string>>;
  /** How many keys have a value in the column, and how many different ones, among the first `rows` versions or more. */
  countDistinct(column: StoredColumn, rows: number): Promise<{ keys: number; values: number }>;
  unfuse(keys: readonly number[]): void;
  /** Makes sure that planner statistics hold no value which only removed rows had. It is quicker if those are given. */
  cleanStatistics(removedRows?: readonly string[]): Promise<void>;
  /** The keys that may have something behind a horizon. `lastFull` is the latest date of a full run behind it. */
  keysBehind(horizon: Horizon, lastFull: string | undefined): Promise<number[]>;
  /** The rejects of committed runs that belong to nobody, and all of `held` ones. */
  strayRejects(committed: readonly number[], held: readonly number[]): Promise<RecordPlace[]>;
  countStaged(runs: readonly number[]): Promise<number>;
}

export interface Lifecycle {
  readonly ledger: LedgerStore;
  readonly restriction: RestrictionStore;
  readonly retention: RetentionStore;
}
