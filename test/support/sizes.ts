import { sizes } from '@red/historisation/internal';
import fc from 'fast-check';

/** Batches of two, with each threshold on either side, so that a few records take every way through a load. */
export const tinySizes = fc.record(
  {
    batch: fc.constant(2),
    recordsPerTurn: fc.constantFrom(1, 2),
    writeBatch: fc.constantFrom(2, 2, 1),
    feedWriteBatch: fc.constantFrom(2, 2, 1),
    recordsPerPartition: fc.constant(2),
    minRecordsToSort: fc.constantFrom(Infinity, 0, 3),
    maxNearbyKeyGap: fc.constant(-1),
    spoolBatchLength: fc.constantFrom(1, 30, 1000),
    spoolMemoryBytes: fc.constantFrom(1000, 1000, 30),
    fingerprintsPerSegment: fc.constant(2),
    maxFingerprints: fc.constantFrom(1000, 1000, 1000, 2),
  },
  { noNullPrototype: true },
);

export async function withSizes(given, work) {
  const usual = { ...sizes };
  Object.assign(sizes, given);
  try {
    return await work();
  } finally {
    Object.assign(sizes, usual);
  }
}
