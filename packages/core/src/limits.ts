/** Input beyond a limit fails with `LIMIT_EXCEEDED`. A single value beyond one is rejected. */
export const limits = {
  /** Postgres allows 1,600. The rest is reserved for RED's own columns. */
  columns: 1_500,
  recordBytes: 64 * 1024 * 1024,
  /** The size of a row's values in a page of 8 kB. The rest of the page is for headers and RED's own columns. */
  rowBytes: 7_700,
  indexes: 32,
  /** Postgres allows 32. The rest is reserved for RED's own columns. */
  indexColumns: 24,
  /** The text and numeric values in an entry of a declared index. Postgres allows 2,704 bytes for the whole entry. */
  indexBytes: 2_000,
  descriptionCharacters: 10_000,
  jsonDepth: 200,
  /** Applies to each side of the decimal point. */
  numericDigits: 1_000,
  /** Postgres truncates longer names. */
  identifierBytes: 63,
} as const;
