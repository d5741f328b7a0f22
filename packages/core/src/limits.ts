/** Input past one of these is refused with `LIMIT_EXCEEDED`, or rejected where it is a single value. */
export const limits = {
  /** Postgres allows 1,600, less RED's own. */
  columns: 1_500,
  recordBytes: 64 * 1024 * 1024,
  /** Of a row's values in a page of 8 kB. The rest is for headers and RED's columns, as wide as they can get. */
  rowBytes: 7_700,
  jsonDepth: 200,
  /** On either side of the decimal point. */
  numericDigits: 1_000,
  /** Postgres cuts longer names. */
  identifierBytes: 63,
} as const;
