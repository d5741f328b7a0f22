/** A mirror that waits for nothing for long. */
export const quickSizes = {
  batchInterval: 10,
  catalogueInterval: 100,
  heartbeatInterval: 100,
  snapshotWait: 200,
  retryDelay: 10,
};
