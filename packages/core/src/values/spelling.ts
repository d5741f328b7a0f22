/** How a source writes its values. A spelling that can be read in only one way needs none of this. */
export interface Spelling {
  /**
   * Unset, `1.234` has a decimal point and `1,234` is ambiguous. With `'unknown'` both are ambiguous, as in
   * files that are separated by semicolons or have decimal commas.
   */
  readonly decimalMark?: '.' | ',' | 'unknown' | undefined;
  /** The order of day, month and year, such as `DD/MM/YYYY` or `MM/DD/YYYY`. ISO dates are always read. */
  readonly dateFormat?: string | undefined;
  /** The zone of times without an offset. Unset, the table's. */
  readonly timeZone?: string | undefined;
}
