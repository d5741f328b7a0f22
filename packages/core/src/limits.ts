/** Input past one of these is refused with `LIMIT_EXCEEDED`, or rejected where it is a single value. */
export const limits = {
  /** Postgres allows 1,600, less RED's own. */
  columns: 1_500,
  recordBytes: 64 * 1024 * 1024,
  jsonDepth: 200,
  /** On either side of the decimal point. */
  numericDigits: 1_000,
  /** Postgres cuts longer names. */
  identifierBytes: 63,
} as const;
