import type { TextSource } from '@red/core';
import type { RecordBatch } from '@red/core/internal';

/** Skips the first `count` records. The others keep their line numbers, and the checksum is that of the whole file. */
export function appendedRecords(source: TextSource, count: number): TextSource {
  async function* after(batches: AsyncIterable<RecordBatch>): AsyncIterable<RecordBatch> {
    let left = count;
    for await (const { bytes, starts, ends, lines } of batches) {
      if (left < lines.length)
        yield { bytes, starts: starts.slice(left), ends: ends.slice(left), lines: lines.slice(left) };
      left = Math.max(0, left - lines.length);
    }
  }
  const { fileName, filePart, repeatable } = source;
  return {
    fileName,
    filePart,
    repeatable,
    async open(signal, expected) {
      const extract = await source.open(signal, expected);
      return { ...extract, batches: after(extract.batches) };
    },
  };
}
