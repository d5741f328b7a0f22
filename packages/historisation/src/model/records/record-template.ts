/**
 * How a delivery wrote its records. With it, a record that opened a version can be written again from that version's
 * row, exactly as it was delivered, and so need not be stored a second time. It is stored as JSON.
 */
export interface RecordTemplate {
  readonly fields: readonly FieldTemplate[];
  /** The text after the last field, such as the `}` of JSON. */
  readonly end: string;
  readonly delimiter: string;
}

/** A value is written as its stored text, unless `boolean` or `timestamp` says otherwise. */
export interface FieldTemplate {
  /** The text before the field: nothing, a delimiter, or a name as in `,"city":`. */
  readonly before: string;
  /** The position of its column among the table's stored columns. */
  readonly column: number;
  /** What stands for NULL, with any quotes. */
  readonly null: string;
  /**
   * True if every value is in quotes. Otherwise only a value that is empty or has the delimiter, a quote, a CR or an
   * LF. Within quotes, a quote is doubled.
   */
  readonly quoted: boolean;
  readonly boolean?: { readonly true: string; readonly false: string } | undefined;
  /** In UTC: the date, `separator`, the time with so many `decimals` (and no point if 0), and `zone`, such as `Z`. */
  readonly timestamp?:
    | { readonly separator: string; readonly decimals: number; readonly zone: string }
    | undefined;
}
