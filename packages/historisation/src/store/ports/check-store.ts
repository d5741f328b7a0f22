import type { Subtotal } from '../../model/checks/totals.js';
import type { StampedRun } from '../../model/timeline/key-history.js';

/** A run that has written its versions, and the business dates on which its table is checked. */
export interface CheckedRun {
  readonly domain: string;
  readonly run: StampedRun;
  readonly firstDate: string;
  readonly lastDate: string;
  /** The keys that it touched. Unset if they are so many that a pass over the table is quicker. */
  readonly keys: readonly number[] | undefined;
}

/** What a user's query gave: a number of rows, or why it could not run. */
export type QueryOutcome = { readonly rows: number } | { readonly problem: string };

/** What a table's checks ask about its versions. */
export interface CheckStore {
  /**
   * The keys that share the values of these columns with another key, at whatever business time. NULL equals nothing. With
   * `keys`, it may leave out the values that none of those has.
   */
  keysSharingValues(
    domain: string,
    positions: readonly number[],
    keys: readonly number[] | undefined,
  ): Promise<number[]>;
  /** Sums of a column, or without one numbers of rows, from which the total of each checked date follows. */
  subtotals(checked: CheckedRun, position: number | undefined): Promise<Subtotal[]>;
  /** Runs a user's query, which cannot write. Unset in memory. */
  readonly runQuery?: (checked: CheckedRun, query: string) => Promise<QueryOutcome>;
}
