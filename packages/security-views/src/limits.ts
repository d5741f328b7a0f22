export const securityLimits = {
  /** The number of values in all lists of one grant. */
  listedValues: 100_000,
  /** A refresh is recorded as depending on this many of each table's latest runs. */
  dependenciesPerTable: 1_000,
} as const;
