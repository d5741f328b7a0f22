import { RedError, type RowOf, type Table } from '@red/core';
import { checkInput, signalOption } from '@red/core/internal';
import { z } from 'zod';
import { momentOption } from '../model/option-schemas.js';

/** A value may be given in any form that a load takes. */
type Operand<Value> = Value | string | number | bigint | Date;

type IsEnum<Value> = [Value] extends [string | number]
  ? string extends Value
    ? false
    : number extends Value
      ? false
      : true
  : false;

/** An enum is compared only with its own values, so that a misspelt one does not compile. */
type Equal<Value> = IsEnum<NonNullable<Value>> extends true ? Value : Operand<Value>;

/**
 * Conditions on one column, which must all hold. NULL matches `eq: null` and an `in` list with null. It also matches
 * `ne` and `notIn`, unless they name null.
 */
export interface Comparison<Value> {
  readonly eq?: Equal<Value>;
  readonly ne?: Equal<Value>;
  readonly in?: readonly Equal<Value>[];
  readonly notIn?: readonly Equal<Value>[];
  readonly lt?: Operand<Value>;
  readonly lte?: Operand<Value>;
  readonly gt?: Operand<Value>;
  readonly gte?: Operand<Value>;
  /** For text, in any case. No character is a wildcard. */
  readonly contains?: string;
  readonly startsWith?: string;
}

/** A filter: for each column, a value or a comparison. Of the filters in `or` one must hold, and of those in `and` all. */
export type Where<Row> = {
  readonly [Name in keyof Row | 'or' | 'and']?:
    | (Name extends keyof Row ? Equal<Row[Name]> | Comparison<Row[Name]> : never)
    | (Name extends 'or' | 'and' ? readonly Where<Row>[] : never);
};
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

/** A row as a read gives it: with only the chosen columns if there are any, and with `bdomain` if `withDomain` is set. */
export type Shown<Row, WithDomain extends boolean, Chosen = never> = WithDomain extends true
  ? Only<Row, Chosen> & { bdomain: string }
  : Only<Row, Chosen>;

type Only<Row, Chosen> = [Chosen] extends [never] ? Row : { [Name in Chosen & keyof Row]: Row[Name] };

/** A text search. Each of its words must start a word in one of the columns, in any case. A blank text finds all rows. */
export type Search<Row> =
  string | { readonly text?: string | undefined; readonly columns: readonly (keyof Row & string)[] };

/** The options that `read` and `readAs` share. */
export interface ListOptions<Row, WithDomain extends boolean, Chosen extends string> extends Viewpoint {
  /** One business domain. All unless set. */
  readonly domain?: string | undefined;
  /** Adds the property `bdomain`, the domain that each row is from. */
  readonly withDomain?: WithDomain | undefined;
  /** The columns to give. All unless set. */
  readonly columns?: readonly Chosen[] | undefined;
  readonly where?: Where<Row> | undefined;
  /** A text alone is looked for in all text columns that the read gives. */
  readonly search?: Search<Row> | undefined;
  /** Rows are sorted by these columns, and then by key. `false` skips the sorting. */
  readonly orderBy?: Order<Row> | readonly Order<Row>[] | false | undefined;
  readonly limit?: number | undefined;
  readonly signal?: AbortSignal | undefined;
}

/** The options of `read`, `readStream` and `readJoined`. */
export interface ReadOptions<
  T extends Table = Table,
  WithDomain extends boolean = boolean,
  Chosen extends keyof RowOf<T> & string = keyof RowOf<T> & string,
> extends ListOptions<RowOf<T>, WithDomain, Chosen> {
  /** Gives one row for each entity: among fused keys, that of the first key which has a row. */
  readonly fused?: boolean | undefined;
}

type PageRequest = {
  readonly size: number;
  /** The `next` of the page before. Without it, the first page. */
  readonly after?: string | null | undefined;
};

/** With one of these options, `read` and `readAs` give a `Page` instead of a list of rows. */
export type PageOptions<Counted extends boolean = boolean> =
  | { readonly page: PageRequest; readonly count?: Counted | undefined; readonly limit?: undefined }
  | { readonly page?: undefined; readonly count: Counted };

/** Some rows of a list. */
export interface Page<Row, Counted extends boolean = false> {
  rows: Row[];
  /** The token for `page.after`, unless this is the last page. It is encrypted, and safe in a URL. */
  next: string | undefined;
  /** With `count: true`, how many rows the whole list has. */
  count: Counted extends true ? number : undefined;
}

/** The options of any read, without the types of its table. */
export interface CheckedReadOptions extends ReadOptions {
  readonly page?: PageRequest | undefined;
  readonly count?: boolean | undefined;
}

export const viewpointShape = { on: momentOption.optional(), knownAt: momentOption.optional() };

const order = z.union([
  z.string(),
  z.strictObject({ column: z.string(), descending: z.boolean().optional() }),
]);

const names = z.array(z.string()).min(1);

export const readOptionsSchema = z.strictObject({
  ...viewpointShape,
  domain: z.string().optional(),
  withDomain: z.boolean().optional(),
  columns: names.optional(),
  where: z.record(z.string(), z.unknown()).optional(),
  search: z.union([z.string(), z.strictObject({ text: z.string().optional(), columns: names })]).optional(),
  orderBy: z.union([order, z.array(order), z.literal(false)]).optional(),
  limit: z.int().min(0).optional(),
  fused: z.boolean().optional(),
  signal: signalOption,
});

export const pagedOptionsSchema = readOptionsSchema.extend({
  page: z.strictObject({ size: z.int32().min(1), after: z.string().nullish() }).optional(),
  count: z.boolean().optional(),
});

/** `schema` is one of those above, or a part of one. */
export function checkReadOptions(schema: z.ZodType, given: unknown): CheckedReadOptions {
  const options = checkInput(schema, given, 'The options of the read') as CheckedReadOptions;
  if (options.page && (options.limit !== undefined || options.orderBy === false))
    throw invalidRead('A read with page needs an order, and takes page.size in place of limit');
  return options;
}

export function invalidRead(problem: string): RedError {
  return new RedError('INVALID_OPTIONS', `${problem}.`);
}
