import { limits, type RecordBatch } from '@red/core/internal';
import { checkedLines, recordTooLong } from './lines.js';
import type { Chunk, Content } from './open-content.js';

/** The whole records of a chunk. `rest` is the beginning of the next record, which is on `line`. */
export interface FoundRecords {
  readonly batch: RecordBatch;
  readonly rest: Buffer;
  readonly line: number;
}

/** The records of a file of lines, from the chunk `first` on. The content is closed afterwards. */
export async function* recordBatches(
  content: Content,
  fileName: string | undefined,
  findRecords: (chunk: Chunk, text: string, line: number) => FoundRecords,
  first: Chunk = { bytes: Buffer.alloc(0), last: false },
  firstLine: number = 1,
): AsyncGenerator<RecordBatch> {
  try {
    for (let chunk = first, line = firstLine; ; ) {
      const found = findRecords(chunk, checkedLines(chunk, fileName, line), line);
      if (found.batch.starts.length > 0) yield found.batch;
      if (chunk.last) return;
      line = found.line;
      // The extra byte may be the CR of a line end.
      if (found.rest.length > limits.recordBytes + 1) throw recordTooLong({ fileName, line });
      chunk = await content.readMore(found.rest);
    }
  } finally {
    await content.close();
  }
}
