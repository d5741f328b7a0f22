import { RedError, type RowOf, type Table } from '@red/core';
import { signalOption } from '@red/core/internal';
import { z } from 'zod';
import { momentOption } from '../model/option-schemas.js';

type Operand<Value> = Value | string | number | bigint | Date;

/** All that are set must hold. NULL passes only `eq: null`, `ne`, and lists that name it or leave it out. */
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

export type Where<Row> = { readonly [Name in keyof Row]?: Operand<Row[Name]> | Comparison<Row[Name]> };
export type Order<Row> =
  (keyof Row & string) | { readonly column: keyof Row & string; readonly descending?: boolean };

/** A point on the two time axes. */
export interface Viewpoint {
  /** The business date. Today, or now, unless set. */
  readonly on?: string | Date | undefined;
  /** What was known at this technical time. Everything committed unless set. */
  readonly knownAt?: string | Date | undefined;
}

/** A row as a read gives it. */
export type Shown<Row, WithDomain extends boolean> = WithDomain extends true
  ? Row & { bdomain: string }
  : Row;

export interface ReadOptions<T extends Table = Table, WithDomain extends boolean = boolean>
  extends Viewpoint {
  /** One business domain. All unless set. */
  readonly domain?: string | undefined;
  /** Gives each row the property `bdomain`, which says what domain it is from. */
  readonly withDomain?: WithDomain | undefined;
  readonly where?: Where<RowOf<T>> | undefined;
  /** Ties go by key, which is also the order unless set. `false` saves the sorting. */
  readonly orderBy?: Order<RowOf<T>> | readonly Order<RowOf<T>>[] | false | undefined;
  readonly limit?: number | undefined;
  /** One row for each entity: of keys that are fused, only the first that has a row. */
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
