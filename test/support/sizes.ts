import { sizes } from '@red/historisation/internal';
import { keySizes } from '@red/surrogate-keys/internal';
import fc from 'fast-check';

/** A key writer fetches its map at once, after a few keys or never, and may run out of room for it. */
export const tinyKeySizes = fc.record(
  {
    batch: fc.constantFrom(1000, 2),
    minKeysToFetch: fc.constantFrom(0, 0, 3, Infinity),
    tableBytesPerLookup: fc.constant(Infinity),
    pagesPerFetch: fc.constant(1),
    maxKeys: fc.constantFrom(1000, 1000, 4),
  },
  { noNullPrototype: true },
);

/** Batches of two, with each threshold on either side, so that a few records take every way through a load. */
export const tinySizes = fc.record(
  {
    batch: fc.constant(2),
    recordsPerTurn: fc.constantFrom(1, 2, 3),
    writeBatch: fc.constantFrom(2, 2, 1),
    feedWriteBatch: fc.constantFrom(2, 2, 1),
    datedWriteBatch: fc.constantFrom(1000, 1000, 2),
    sortBatch: fc.constantFrom(Infinity, 0, 2),
    sortBlockBytes: fc.constantFrom(1, 1000),
    recordsPerPartition: fc.constant(2),
    copiesBytes: fc.constantFrom(true, true, true, false),
    minKeysForCases: fc.constantFrom(0, 0, 2, Infinity),
    keysForCases: fc.constantFrom(1000, 2),
    spoolBatchLength: fc.constantFrom(1, 30, 1000),
    spoolMemoryBytes: fc.constantFrom(1000, 1000, 30),
    fingerprintsPerSegment: fc.constant(2),
    maxFingerprints: fc.constantFrom(1000, 1000, 1000, 2),
    keys: tinyKeySizes,
  },
  { noNullPrototype: true },
);

export async function withSizes({ keys = {}, ...given }, work) {
  const [usual, usualKeys] = [{ ...sizes }, { ...keySizes }];
  Object.assign(keySizes, keys);
  Object.assign(sizes, given);
  try {
    return await work();
  } finally {
    Object.assign(sizes, usual);
    Object.assign(keySizes, usualKeys);
  }
}
