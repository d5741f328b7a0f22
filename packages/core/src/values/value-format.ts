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
}

/** True if the source has these options, so a message can advise them. A file's reader has them even if unset. */
export function hasOptions(valueFormat: ValueFormat, ...names: readonly (keyof ValueFormat)[]): boolean {
  return names.every((name) => name in valueFormat);
}
