/**
 * Batch sizes and thresholds. They change speed and memory, and never a result. Tests lower them, so that a table
 * of three keys takes the same ways as one of millions.
 */
export const sizes = {
  /** Keys or records in one request to storage. */
  batch: 5_000,
  /** Records that a load reads before it lets the event loop run, so that it hears the database's answers. */
  recordsPerTurn: 512,
  /** Records or keys that a load writes to history together. */
  writeBatch: 1_000,
  /** The same for a change feed. The more records of a key meet in one batch, the fewer are read twice. */
  feedWriteBatch: 50_000,
  /** Records that the second reading of a delivery holds in memory at a time. */
  recordsPerPartition: 10_000,
  /** From this many written records on, a load considers writing them in key order. */
  minRecordsToSort: 20_000,
  /** Two keys whose numbers are further apart than this are likely to be on different pages. */
  maxNearbyKeyGap: 4,
  /** Characters of text in one batch of records that RED has copied from a source. */
  spoolBatchLength: 512 * 1024,
  /** Such copied records beyond this many bytes go to a temporary file. */
  spoolMemoryBytes: 64 * 1024 * 1024,
  /** Fingerprints in one stored row. */
  fingerprintsPerSegment: 2 ** 16,
  /** A load holds 32 bytes for each fingerprint. Larger tables are compared by value. */
  maxFingerprints: 20_000_000,
};
