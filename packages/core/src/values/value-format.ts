import type { DateOrder } from './date-order.js';
import type { ParseError } from './parse-error.js';

type Read = (value: unknown) => string | null | ParseError;

/** How a source writes its values. Only ambiguous values, such as `1,234` or `01/02/2026`, need these settings. */
export interface ValueFormat {
  /**
   * Unset, `1.234` has a decimal point and `1,234` is ambiguous. With `'unknown'` both are ambiguous, as in
   * files that are separated by semicolons or have decimal commas.
   */
  readonly decimalMark?: '.' | ',' | 'unknown' | undefined;
  /** The order of day, month and year, such as `DD/MM/YYYY` or `MM/DD/YYYY`. ISO dates are always read. */
  readonly dateFormat?: string | undefined;
  /** The zone of times without an offset. Unset, the table's. */
  readonly timeZone?: string | undefined;
  /** What the source declares for single columns. */
  readonly formats?: Readonly<Record<string, ColumnFormat>> | undefined;
  /** True if numbers come from columns of a number type, so that the table's formats cannot change their mark. */
  readonly hasTypedNumbers?: true | undefined;
  /** By field, the order of day and month that a load has found in the values. */
  readonly dateOrders?: Readonly<Record<string, DateOrder>> | undefined;

  // The rest is set only in the format of one field of a load.

  /** With `isSampled`, the order is that of the first records only. */
  readonly field?: { readonly dateOrder: DateOrder | undefined; readonly isSampled: boolean };
  /** Applies the column's declared format to a value, and passes the result to `read`. */
  readonly readDeclared?: (value: unknown, read: Read) => ReturnType<Read>;
}

export type Texts = string | readonly string[];

/** How sources write the values of one column. */
export interface ColumnFormat {
  /**
   * A pattern such as `DD.MM.YY` or `YYYYMMDDHHmmss`. For dates that are written as numbers, it is `serial`,
   * `serial1904`, `epochSeconds`, `epochMilliseconds` or `epochMicroseconds`.
   */
  readonly dateFormat?: string | undefined;
  /** The earliest year that `YY` stands for. With 1950, `50` is 1950 and `49` is 2049. */
  readonly firstYear?: number | undefined;
  /** The zone of times without an offset. */
  readonly timeZone?: string | undefined;
  /** Finer digits of a timestamp are cut off. */
  readonly precision?: 'seconds' | 'milliseconds' | 'microseconds' | undefined;
  /** The character before a number's fraction. */
  readonly decimalMark?: '.' | ',' | undefined;
  /** Text before or after a number that is dropped, such as `£`, `EUR` or `%`. */
  readonly unit?: Texts | undefined;
  /** Reads `5%` as 0.05. */
  readonly percent?: boolean | undefined;
  /** Text that means NULL, such as `n/a` or `-999`. */
  readonly nullMarker?: Texts | undefined;
  /** Further words for true, in any case. */
  readonly trueWords?: Texts | undefined;
  /** Further words for false, in any case. */
  readonly falseWords?: Texts | undefined;
}

/** True if the source has these options, so a message can advise them. A file's reader has them even if unset. */
export function hasOptions(valueFormat: ValueFormat, ...names: readonly (keyof ValueFormat)[]): boolean {
  return names.every((name) => name in valueFormat);
}
