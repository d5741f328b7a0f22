import { sizes } from '../model/sizes.js';

/**
 * Whether a batch should wait until the delivery has been read, to be written in the order of its keys. That takes a
 * second reading, and pays where much of a large delivery has to be written to keys all over the table: Postgres then
 * visits each page once, and not once for each row on it.
 */
export function isBetterInOrder(bsks: readonly number[], toWrite: number, read: number): boolean {
  if (toWrite < sizes.minRecordsToSort || toWrite < read / 4) return false;
  const sorted = Float64Array.from(bsks).sort();
  const leaps = sorted.filter((bsk, index) => bsk - (sorted[index - 1] ?? bsk) > sizes.maxNearbyKeyGap);
  return leaps.length > bsks.length / 2;
}
