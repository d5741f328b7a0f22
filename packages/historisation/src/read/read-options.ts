import { RedError, type RowOf, type Table } from '@red/core';
import { signalOption } from '@red/core/internal';
import { z } from 'zod';
import { momentOption } from '../model/option-schemas.js';

type Operand<Value> = Value | string | number | bigint | Date;

/**
 * Conditions on one column, which must all hold. NULL matches `eq: null` and an `in` list with null. It also matches
 * `ne` and `notIn`, unless they name null.
 */
export interface Comparison<Value> {
  readonly eq?: Operand<Value>;
  readonly ne?: Operand<Value>;
  readonly in?: readonly Operand<Value>[];
  readonly notIn?: readonly Operand<Value>[];
  readonly lt?: Operand<Value>;
  readonly lte?: Operand<Value>;
  readonly gt?: Operand<Value>;
  readonly gte?: Operand<Value>;
}

/** A filter: for each column, a value or a comparison. */
export type Where<Row> = { readonly [Name in keyof Row]?: Operand<Row[Name]> | Comparison<Row[Name]> };
/** A column to sort by. */
export type Order<Row> =
  (keyof Row & string) | { readonly column: keyof Row & string; readonly descending?: boolean };

/** A point on the two time axes. */
export interface Viewpoint {
  /** The business date. Today, or now, unless set. */
  readonly on?: string | Date | undefined;
  /** What was known at this technical time. Everything committed unless set. */
  readonly knownAt?: string | Date | undefined;
}

/** A row as a read gives it, with `bdomain` if `withDomain` is set. */
export type Shown<Row, WithDomain extends boolean> = WithDomain extends true
  ? Row & { bdomain: string }
  : Row;

/** The options of `read`, `readStream` and `readJoined`. */
export interface ReadOptions<T extends Table = Table, WithDomain extends boolean = boolean>
  extends Viewpoint {
  /** One business domain. All unless set. */
  readonly domain?: string | undefined;
  /** Adds the property `bdomain`, the domain that each row is from. */
  readonly withDomain?: WithDomain | undefined;
  readonly where?: Where<RowOf<T>> | undefined;
  /** Rows are sorted by these columns, and then by key. `false` skips the sorting. */
  readonly orderBy?: Order<RowOf<T>> | readonly Order<RowOf<T>>[] | false | undefined;
  readonly limit?: number | undefined;
  /** Gives one row for each entity: among fused keys, that of the first key which has a row. */
  readonly fused?: boolean | undefined;
  readonly signal?: AbortSignal | undefined;
}

export const viewpointShape = { on: momentOption.optional(), knownAt: momentOption.optional() };

const order = z.union([
  z.string(),
  z.strictObject({ column: z.string(), descending: z.boolean().optional() }),
]);

export const readOptionsSchema = z.strictObject({
  ...viewpointShape,
  domain: z.string().optional(),
  withDomain: z.boolean().optional(),
  where: z.record(z.string(), z.unknown()).optional(),
  orderBy: z.union([order, z.array(order), z.literal(false)]).optional(),
  limit: z.int().min(0).optional(),
  fused: z.boolean().optional(),
  signal: signalOption,
});

export function invalidRead(problem: string): RedError {
  return new RedError('INVALID_OPTIONS', `${problem}.`);
}
