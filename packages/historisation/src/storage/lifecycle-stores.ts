import type { Fragment } from '@red/core';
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

/** One line of the ledger: a subject, or a key of another table whose rows all belonged to one. */
export interface ErasedKey {
  readonly table: string;
  readonly bsk: number;
  readonly erasure: Erasure;
  readonly subjectBsk: number;
  /** The encoded key that stands in for its own. Unset where that gave nothing away. */
  readonly pseudonym: string | undefined;
}

export interface LedgerStore {
  /** Adds an erasure, or changes its rules. */
  save(erasure: Erasure): void;
  erasures(): Promise<Erasure[]>;
  add(keys: readonly ErasedKey[], present: 'keep' | 'replace'): void;
  find(table: string, keys: readonly number[]): Promise<ErasedKey[]>;
  subjectsOf(erasure: Erasure): Promise<number[]>;
  /** The keys of other tables that belonged to these subjects. */
  dependantsOf(table: string, subjects: readonly number[]): Promise<Pick<ErasedKey, 'table' | 'bsk'>[]>;
  /** Removes these subjects, and the keys that belonged to them. */
  lift(table: string, subjects: readonly number[]): void;
}

/** Retention has removed what ended at or before these. */
export interface Horizon {
  readonly business: string;
  readonly technical: string;
}

/** What a load must know of its table. */
export interface TableState {
  readonly lastStamp: string | undefined;
  readonly horizon: Horizon | undefined;
  /** All tables with keys in the ledger. */
  readonly erasedTables: readonly string[];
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

/** Finds and destroys one table's data by key. */
export interface DisposalStore {
  /** Its tables, where it has any. */
  readonly relations: readonly Fragment[];
  /** The keys that have ever referred to these parents. */
  referring(reference: string, parents: readonly number[]): Promise<number[]>;
  rejectsOf(keys: readonly number[], mentions: readonly string[]): Promise<RejectRecord[]>;
  stagedOf(keys: readonly number[]): Promise<(StagedRecord & { readonly run: number })[]>;
  /** With their staged records. CTL counts those that are not replaced, so that its figures still add up. */
  removeRejects(places: readonly RecordPlace[], purpose?: 'to be replaced'): void;
  unstage(places: readonly RecordPlace[]): void;
  unstageKeys(keys: readonly number[]): Promise<number>;
  /** Removes the fingerprints, and the reasons given for corrections and fusions of these keys. */
  forgetTraces(keys: readonly number[]): void;
  unfuse(keys: readonly number[]): void;
  /** Makes sure that planner statistics hold no value which only these removed rows had. */
  cleanStatistics(removedRows: readonly string[]): Promise<void>;
  /** The keys that may have something behind a horizon. `lastFull` is the latest date of a full run behind it. */
  keysBehind(horizon: Horizon, lastFull: string | undefined): Promise<number[]>;
  /** The rejects of committed runs that belong to nobody, and all of `held` ones. */
  strayRejects(committed: readonly number[], held: readonly number[]): Promise<RecordPlace[]>;
  countStaged(runs: readonly number[]): Promise<number>;
}

export interface Lifecycle {
  readonly ledger: LedgerStore;
  readonly retention: RetentionStore;
}
