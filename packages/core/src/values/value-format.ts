import type { ColumnFormats } from './column-format.js';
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
  readonly formats?: ColumnFormats | undefined;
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

/** True if the source has these options, so a message can advise them. A file's reader has them even if unset. */
export function hasOptions(valueFormat: ValueFormat, ...names: readonly (keyof ValueFormat)[]): boolean {
  return names.every((name) => name in valueFormat);
}
