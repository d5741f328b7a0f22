import type { RecordBatch } from '@red/core/internal';

/** A batch of the records whose indexes pass a test. */
export function pickRecords(
  { bytes, starts, ends, lines }: RecordBatch,
  keeps: (index: number) => boolean,
): RecordBatch {
  const kept = (all: readonly number[]): number[] => all.filter((_, index) => keeps(index));
  return { bytes, starts: kept(starts), ends: kept(ends), lines: kept(lines) };
}
