/** The sizes and intervals of a mirror. Tests change them, so that a few rows take every way. Times are in milliseconds. */
export const sizes = {
  blockBytes: 128 * 1024,
  /** A batch ends at the first commit after this many bytes. A larger transaction goes to a temporary file. */
  batchBytes: 48 * 1024 * 1024,
  /** A batch of this size or more is loaded in key order, if it fits in memory. */
  minBytesToSort: 2 * 1024 * 1024,
  /** Records whose TOAST values may be needed again go to a temporary file beyond this many bytes. */
  carriedBytes: 16 * 1024 * 1024,
  /** Each batch makes a run for each of its tables, so batches begin no more often than this. */
  batchInterval: 250,
  /** How long a batch may gather a backlog. */
  backlogWait: 3000,
  catalogueInterval: 1000,
  heartbeatInterval: 5000,
  /** How long changes wait while a snapshot waits for open transactions. It doubles with each attempt. */
  snapshotWait: 1000,
  retryDelay: 250,
};
