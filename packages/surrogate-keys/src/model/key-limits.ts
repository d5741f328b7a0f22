/** Lengths are in UTF-16 code units, as `String.length` counts them. */
export const keyLimits = {
  domainNameLength: 200,
  /** Of a key's stored form. */
  keyLength: 1_000_000,
  keysPerCall: 10_000_000,
  cacheSize: 10_000_000,
} as const;
