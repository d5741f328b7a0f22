/** A test of one column. Values are stored texts, compared by value. NULL passes only where it is named. */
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
  /** Unset, all of business time. */
  readonly on?: string | undefined;
  /** A stamp, or `'ever'` for closed versions too. Unset, what is believed now. */
  readonly knownAt?: string | undefined;
  /** Only versions that one of these runs opened or closed. */
  readonly changedBy?: readonly number[] | undefined;
  readonly conditions?: readonly Condition[] | undefined;
  /** NULLs come last, text goes by code point, and ties go by domain. Unset, there is no order. */
  readonly order?: readonly Ordering[] | undefined;
  readonly limit?: number | undefined;
}
