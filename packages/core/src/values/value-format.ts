/** How a source writes its values. A spelling that can be read in only one way needs none of this. */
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
}

/** A file's reader lists its options even where they are unset. An argument or a database has none to advise. */
export function hasOptions(valueFormat: ValueFormat, ...names: readonly (keyof ValueFormat)[]): boolean {
  return names.every((name) => name in valueFormat);
}
