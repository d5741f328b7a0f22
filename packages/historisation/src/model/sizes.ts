/**
 * Batch sizes and thresholds. They change speed and memory, and never a result. Tests lower them, so that a table
 * of three keys takes the same ways as one of millions.
 */
export const sizes = {
  /** Keys or records in one request to storage. */
  batch: 5_000,
  /** Records that a load reads before it lets the event loop run, so that it hears the database's answers. */
  recordsPerTurn: 512,
  /** Records that a load gathers before it writes them, if few of its records have changed. */
  writeBatch: 1_000,
  /** The same for a change feed. The more records of a key meet in one batch, the fewer are read twice. */
  feedWriteBatch: 50_000,
  /** The same for its records that have their own dates and stay bytes, if the delivery has at most 64 MiB. */
  datedWriteBatch: 320_000,
  /** The same for a delivery that comes key by key. */
  groupedWriteBatch: 8_000,
  /** Once so many records have changed, and an eighth of all, a load writes in key order. It sorts so many at a time. */
  sortBatch: 10_000,
  /** Records that wait to be written in key order are kept in blocks of this size. */
  sortBlockBytes: 64 * 1024,
  /** Records that the second reading of a delivery holds in memory at a time. */
  recordsPerPartition: 10_000,
  /** False makes a load parse every record as text, instead of copying canonical fields as bytes. */
  copiesBytes: true,
  /** From this many keys in a batch on, the timeline rule is asked once for each common case, and not for each key. */
  minKeysForCases: 100,
  /** At most so many keys are fetched, and changed by their cases, in one step. */
  keysForCases: 8_000,
  /** A check looks up the values of at most so many touched keys by index. For more, it makes a pass over the table. */
  maxKeysToProbe: 100_000,
  /** Characters of text in one batch of records that RED has copied from a source. */
  spoolBatchLength: 512 * 1024,
  /** Such copied records beyond this many bytes, in all deliveries of a transaction, go to temporary files. */
  spoolMemoryBytes: 64 * 1024 * 1024,
  /** From this many records on, a worker thread takes their fingerprints. */
  minRecordsForWorker: 400_000,
  /** With fewer cores, the worker only takes time from Postgres and from Node's compiler. */
  minCoresForWorker: 3,
  /** Fingerprints in one stored row. */
  fingerprintsPerSegment: 2 ** 16,
  /** A load holds 32 bytes for each fingerprint. Larger tables are compared by value. */
  maxFingerprints: 20_000_000,
};
