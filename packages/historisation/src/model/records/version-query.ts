/** A test of a row. Values are stored texts, compared by value. NULL equals only a listed `null`. */
export type Condition =
  | {
      readonly operator: 'in' | 'notIn';
      readonly position: number;
      readonly values: readonly (string | null)[];
    }
  | { readonly operator: '<' | '<=' | '>' | '>='; readonly position: number; readonly value: string }
  | TextCondition
  /** All conditions of at least one branch hold. */
  | { readonly operator: 'or'; readonly branches: readonly (readonly Condition[])[] };

/** At least one of the columns matches a pattern from `textPattern`. */
export interface TextCondition {
  readonly operator: 'matches';
  readonly positions: readonly number[];
  readonly pattern: string;
  /** From `wordPrefixes`, for a search index. It follows from the pattern, and so changes no result. */
  readonly prefixes?: readonly (readonly string[])[] | undefined;
}

export interface Ordering {
  readonly position: number;
  readonly descending: boolean;
}

/** A row's place in an order: its value for each term, and then what breaks ties. */
export interface SortKey {
  readonly values: readonly (string | null)[];
  readonly domain: string;
  readonly bsk: number;
}

export interface VersionQuery {
  readonly domain?: string | undefined;
  readonly keys?: readonly number[] | undefined;
  /** A business moment. If unset, the query covers all of business time. */
  readonly on?: string | undefined;
  /** A stamp, or `'ever'` to include closed versions. If unset, the query gives what is believed now. */
  readonly knownAt?: string | undefined;
  /** Only versions that one of these runs opened or closed. */
  readonly changedBy?: readonly number[] | undefined;
  readonly conditions?: readonly Condition[] | undefined;
  /** NULLs come last, text goes by code point, and ties go by domain and `bsk`. If unset, there is no order. */
  readonly order?: readonly Ordering[] | undefined;
  /** Only the rows that come later in `order`. */
  readonly after?: SortKey | undefined;
  readonly limit?: number | undefined;
  /** The positions of the columns that the caller needs. The others may come as NULL. */
  readonly needed?: readonly number[] | undefined;
  /** Each row starts with the fields of `timeColumns`. */
  readonly withTimes?: boolean | undefined;
  /** The result may be too large to hold at once. */
  readonly isStreamed?: boolean | undefined;
}

/** Where a version lies: its domain and both time axes, under the names that the views use. */
export const timeColumns = [
  'bdomain',
  'bdate_from',
  'bdate_to',
  'tdate_from',
  'opened_run',
  'tdate_to',
  'closed_run',
] as const;
