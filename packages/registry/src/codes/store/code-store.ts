import type { CodeChange, NewChange } from '../model/code-change.js';
import type { Context } from '../model/context.js';
import type { SourceValue } from '../model/match-code.js';

/** A source value without a canonical code, summed over the times that it was recorded. */
export interface UnmatchedValue {
  readonly value: string;
  readonly context: Context;
  readonly occurrences: number;
  readonly firstSeen: string;
  readonly lastSeen: string;
  readonly lastRun?: number | undefined;
}

/** One lock for all categories, because associations span them and positions must rise in the order of commits. */
export const codesLock = 'common codes';

/** What common codes need from storage. */
export interface CodeStore {
  /** The category's changes after a position, in order. */
  changes(category: string, after: number): Promise<CodeChange[]>;
  /** True only if no rollback of this transaction can take any of those changes away. */
  areCommitted(category: string, after: number): Promise<boolean>;
  /** Call it under `codesLock`. All changes get the same time, which is later than that of any earlier change. */
  append(changes: readonly NewChange[], user: string | undefined): Promise<void>;
  /** The changes whose entry or user matches a Postgres regular expression. It may return others too. */
  changesWith(pattern: string): Promise<CodeChange[]>;
  /** Overwrites the changes at these positions. Only erasure does this. */
  rewrite(changes: readonly CodeChange[]): Promise<void>;
  categoryNames(): Promise<string[]>;
  /** Adds values to the work list. It only inserts, so that concurrent loads never wait for each other. */
  record(
    category: string,
    context: Context,
    run: number | undefined,
    values: ReadonlyMap<string, number>,
  ): Promise<void>;
  /** The category's work list, or only its entries for `values`. */
  unmatched(category: string, values?: readonly string[]): Promise<UnmatchedValue[]>;
  forget(category: string, sourceValues: readonly SourceValue[]): Promise<void>;
  /** Removes these values in their contexts, and in all that are more specific. */
  forgetCovered(category: string, sourceValues: readonly SourceValue[]): Promise<void>;
  /** Removes what these runs have put on work lists. It also works if the tables for codes are not installed. */
  forgetRuns(runs: readonly number[]): Promise<void>;
}
