import type { StampedRun } from '../../model/timeline/key-history.js';

/** A run that has written its versions, and the business dates on which its table is checked. */
interface CheckedRun {
  readonly domain: string;
  readonly run: StampedRun;
  readonly firstDate: string;
  readonly lastDate: string;
  /** The keys that it touched. Unset if they are so many that a pass over the table is quicker. */
  readonly keys: readonly number[] | undefined;
}

/** The table on a business date: as known just before a stamp, or else as it is believed now. */
export interface Viewpoint {
  readonly on: string;
  readonly before?: string;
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
  /** For each viewpoint the exact sum of a column, or without one the number of rows. It covers these keys, or all. */
  sums(
    domain: string,
    keys: readonly number[] | undefined,
    position: number | undefined,
    viewpoints: readonly Viewpoint[],
  ): Promise<string[]>;
  /** False for an application's role, which may not take back the versions of a run that is in CTL. */
  mayUndo(): Promise<boolean>;
  /** Runs a user's query, which cannot write. Unset in memory. */
  readonly runQuery?: (checked: CheckedRun, query: string) => Promise<QueryOutcome>;
}
