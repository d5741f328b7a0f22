import type {
  ErasedKey,
  Erasure,
  ErasureRule,
  Horizon,
  RetentionRule,
  TableKey,
} from '../../model/records/privacy-records.js';

// `@red/gdpr` writes these stores, and every load obeys them.

/** The erasure ledger: the erasures, and the keys that each of them covers. */
export interface LedgerStore {
  /** Adds an erasure, or changes its rules. */
  save(erasure: Erasure): void;
  /** Gives each erasure of the table's subjects those of these rules that it lacks. */
  addRules(table: string, rules: Erasure['rules']): void;
  erasures(): Promise<Erasure[]>;
  /** The tables that have erased keys. */
  erasedTables(): Promise<string[]>;
  /** Records that an erasure, a dropped column or a retype rewrites the table's history. Each call has a later time. */
  markRewritten(table: string): void;
  /** The time of the last `markRewritten`. */
  rewrittenAt(table: string): Promise<string | undefined>;
  /** A key has one entry for each subject. A new entry replaces the one for the same key and subject. */
  add(entries: readonly ErasedKey[]): void;
  /** The entries of these keys. Those of one key are in the order of their subjects. */
  find(table: string, keys: readonly number[]): Promise<ErasedKey[]>;
  subjectsOf(erasure: Erasure): Promise<number[]>;
  /** The entries for the keys of other tables that these subjects have owned. */
  dependantsOf(table: string, subjects: readonly number[]): Promise<ErasedKey[]>;
  /** Removes the entries of these subjects and of their dependants. */
  lift(table: string, subjects: readonly number[]): void;
  /** By table, the rule that later erasures are to follow. */
  rules(): Promise<Map<string, Partial<ErasureRule>>>;
  setRule(table: string, rule: Partial<ErasureRule>): void;
}

/** The subjects whose processing is restricted, and the keys that are hidden from readers. */
export interface RestrictionStore {
  /** The restricted subjects, by table. */
  subjects(): Promise<Map<string, readonly number[]>>;
  setSubjects(table: string, keys: readonly number[], restricted: boolean): void;
  /** The hidden keys, in order. */
  hidden(table: string): Promise<number[]>;
  /** Hides or shows just these keys, whatever subject they belong to. */
  setHidden(keys: readonly TableKey[], hide: boolean): Promise<void>;
  /**
   * Replaces the keys that are hidden only because they belong to a restricted subject. `watched` are the tables whose
   * runs can add such keys.
   */
  replaceFollowed(keys: readonly TableKey[], watched: readonly string[]): Promise<void>;
}

export interface RetentionStore {
  rules(): Promise<RetentionRule[]>;
  set(rule: RetentionRule): void;
  setHorizon(table: string, horizon: Horizon | undefined): void;
  /** Stores the keys that are under a legal hold, which the DEL view leaves out. */
  setHeld(table: string, keys: readonly number[]): void;
}
