/** A test of one column. Values are stored texts, compared by value. NULL equals only a listed `null`. */
export type Condition = { readonly position: number } & (
  | { readonly operator: 'in' | 'notIn'; readonly values: readonly (string | null)[] }
  | { readonly operator: '<' | '<=' | '>' | '>='; readonly value: string }
);

export interface Ordering {
  readonly position: number;
  readonly descending: boolean;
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
  /** NULLs come last, text goes by code point, and ties go by domain. If unset, there is no order. */
  readonly order?: readonly Ordering[] | undefined;
  readonly limit?: number | undefined;
}
