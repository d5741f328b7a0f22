import type { RejectRecord, StagedRecord } from './records.js';

// The records of erasure and retention. `@red/gdpr` writes them, and every load obeys them.

/** What an erasure does to one table's rows. */
export interface ErasureRule {
  /** `detach` removes only the reference to the subject. `anonymise` also removes the personal columns. */
  readonly action: 'delete' | 'anonymise' | 'detach';
  /** By column, the stored text to write in place of NULL. */
  readonly replace?: Readonly<Record<string, string | null>> | undefined;
  /** The date until which a legal hold lasts. While this is set, the rows stay as they are. */
  readonly holdUntil?: string | undefined;
  /** How a row gives the names under which its person acts as a user: columns, or templates such as `user:{id}`. */
  readonly actor?: readonly string[] | undefined;
  /** By key domain of the application's, the columns that make a row's key there. */
  readonly keyDomains?: Readonly<Record<string, readonly string[]>> | undefined;
}

export interface Erasure {
  readonly id: string;
  /** The subjects' table. */
  readonly table: string;
  readonly at: string;
  /** By table. A table that is not listed gets the default rule. */
  readonly rules: Readonly<Record<string, ErasureRule>>;
}

/** How and when a subject has owned a key of a child table. It is stored as JSON. */
export interface OwnershipPeriods {
  /** The references through which the key's rows pointed to the subject, or to another key that the subject owns. */
  readonly references: readonly string[];
  /** Periods of business time. `first` and `last` are the starts of the first and the last such row in a period. */
  readonly spans: readonly { readonly domain: string; readonly first: string; readonly last: string }[];
  /** True if some such rows were already gone, so that only their link was left and their time is unknown. */
  readonly undated?: boolean;
  /** True if the key has also referred to somebody else. */
  readonly shared?: boolean;
}

export interface TableKey {
  readonly table: string;
  readonly bsk: number;
}

/** An entry of the ledger: an erased subject, or a key of another table that the subject has owned. */
export interface ErasedKey extends TableKey {
  readonly erasure: Erasure;
  readonly subjectBsk: number;
  /** The encoded key that replaces the natural key. Unset if the natural key tells nothing about the person. */
  readonly pseudonym: string | undefined;
  /** Unset for a subject. */
  readonly periods?: OwnershipPeriods | undefined;
}

/** Retention has removed what ended at or before one of these times. */
export interface Horizon {
  readonly business: string;
  readonly technical: string;
  /** True while statistics and marts may still have values of the removed rows. */
  readonly unfinished?: boolean | undefined;
}

/** What a load must know about its table before it starts. */
export interface TableState {
  readonly lastStamp: string | undefined;
  /** That of the last run that had the table to itself, as all but edits do. No run can commit before it any more. */
  readonly lastExclusiveStamp: string | undefined;
  readonly horizon: Horizon | undefined;
  /** All tables that have ever had a key in the ledger. Lifting an erasure takes no table off the list. */
  readonly erasedTables: readonly string[];
  /** True if some of its rows may belong to a restricted subject. */
  readonly restricted: boolean;
}

/** More days than any date lies back. As a table's own rule, it keeps what the rule of its data set would let expire. */
export const forever = 1_000_000;

export interface RetentionRule {
  readonly scope: 'dataset' | 'table' | 'run log';
  readonly name: string;
  readonly liveDays?: number | undefined;
  readonly historyDays?: number | undefined;
  readonly holdUntil?: string | undefined;
}

/** Identifies a delivered record. */
export type RecordPlace = Pick<RejectRecord, 'run' | 'line'>;
export type PlacedStaged = StagedRecord & RecordPlace;
