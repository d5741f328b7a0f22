import type { RecordBatch } from '@red/core/internal';
import { DatedRecord, type ReadRecord, RowRecord } from '../parse/row-record.js';

type Batches<Item> = AsyncIterable<readonly Item[]>;

/** A batch is closed when its records keep about this many bytes in memory. */
export const maxBatchBytes: number = 32 * 1024 * 1024;

export async function* mapBatches<From, To>(
  batches: AsyncIterable<From>,
  map: (batch: From) => readonly To[] | Promise<readonly To[]>,
): Batches<To> {
  for await (const batch of batches) yield map(batch);
}

/**
 * Joins small batches until they have at least `size()` records. With `datedSize`, dated records that are still bytes
 * count only against that.
 */
export async function* regroup<Item extends ReadRecord>(
  batches: Batches<Item>,
  size: () => number,
  datedSize?: number,
  maxBytes: number = maxBatchBytes,
): Batches<Item> {
  let records: Item[] = [];
  let [dated, bytes] = [0, 0];
  let source: RecordBatch | undefined;
  for await (const batch of batches) {
    for (const record of batch) {
      records.push(record);
      if (!(record instanceof RowRecord)) bytes += (record as ReadRecord).text.length;
      else if (datedSize && record instanceof DatedRecord) dated++;
      else if (record.batch !== source) {
        // One such record keeps its whole part of the delivery, and at most as much again for the rows.
        source = record.batch;
        bytes += 2 * source.bytes.length;
      }
    }
    const hasRoom = records.length - dated < size() && dated < (datedSize ?? 1) && bytes < maxBytes;
    if (records.length === 0 || hasRoom) continue;
    yield records;
    [records, dated, bytes, source] = [[], 0, 0, undefined];
  }
  if (records.length > 0) yield records;
}
