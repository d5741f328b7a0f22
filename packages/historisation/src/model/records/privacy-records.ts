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

export type RecordPlace = Pick<RejectRecord, 'run' | 'line'>;
export type PlacedStaged = StagedRecord & RecordPlace;
