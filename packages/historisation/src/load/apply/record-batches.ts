import type { ParsedRecord } from '../../delivery/parsed-record.js';

type Batches<Item> = AsyncIterable<readonly Item[]>;

/** A batch of very long records is closed at this many characters. */
const maxBatchLength = 32 * 1024 * 1024;

export async function* mapBatches<From, To>(
  batches: Batches<From>,
  map: (batch: readonly From[]) => readonly To[] | Promise<readonly To[]>,
): Batches<To> {
  for await (const batch of batches) yield map(batch);
}

/** Joins small batches until they have at least `size` records. */
export async function* regroup(batches: Batches<ParsedRecord>, size: number): Batches<ParsedRecord> {
  let records: ParsedRecord[] = [];
  let length = 0;
  for await (const batch of batches) {
    for (const record of batch) {
      records.push(record);
      length += record.text.length;
    }
    if (records.length < size && length < maxBatchLength) continue;
    yield records;
    [records, length] = [[], 0];
  }
  if (records.length > 0) yield records;
}
