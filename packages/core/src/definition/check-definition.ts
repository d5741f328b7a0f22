/** What happens when a check fails. */
type OnFail = 'reject' | 'hold' | 'warn';

/** The limits of a total. At least one is needed. */
interface TotalLimits {
  /** The lowest total that passes. Give an exact number as text. */
  readonly min?: number | string;
  /** The highest total that passes. */
  readonly max?: number | string;
  /** The largest share by which a load may change the total, such as `0.1`. A total of zero may change freely. */
  readonly maxChange?: number;
}

/** A rule over a whole row, or an assertion over the table as a load would leave it. */
export type CheckDefinition<Row = Record<string, unknown>, Name extends string = string> = {
  /** Unless set, a total or SQL holds the delivery, and any other check rejects the records that fail it. */
  readonly onFail?: OnFail;
} & (
  | {
      /** Returns `true` for a good row. It must be synchronous. It is code, and is not stored. */
      rule(row: Row): boolean;
    }
  | {
      /** No two keys may have the same values in these columns at the same time. A row with a NULL there passes. */
      readonly unique: Name | readonly Name[];
    }
  | {
      /** The name of a reference, whose parent must exist. */
      readonly references: string;
    }
  | (TotalLimits & {
      /** The column whose sum must be within the limits. */
      readonly sum: Name;
    })
  | (TotalLimits & {
      /** The number of rows must be within the limits. */
      readonly count: true;
    })
  | {
      /** A query that must return no rows. It is code: never build it from users' text. */
      readonly sql: string;
    }
);

/** A declared check, with every default filled in. */
export type TableCheck = { readonly name: string; readonly onFail: OnFail } & (
  | {
      readonly kind: 'rule';
      /** Unset in a stored definition. */
      readonly rule?: ((row: Record<string, unknown>) => boolean) | undefined;
    }
  | { readonly kind: 'unique'; readonly columns: readonly string[] }
  | { readonly kind: 'references'; readonly reference: string }
  | {
      readonly kind: 'total';
      /** The column that is added up. If unset, rows are counted. */
      readonly column?: string | undefined;
      readonly min?: string | undefined;
      readonly max?: string | undefined;
      readonly maxChange?: number | undefined;
    }
  | { readonly kind: 'sql'; readonly sql: string }
);
