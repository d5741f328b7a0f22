import type { BatchedObjects, ColumnBatch } from '@red/core/internal';
import { type Row, rowMaker } from './row-maker.js';

/** Rows that a program iterates one by one, and that a load takes in the batches in which they are read. */
export function batchedRows(
  inBatches: () => AsyncIterable<readonly Row[] | ColumnBatch>,
): BatchedObjects<Row> {
  async function* rows(): AsyncGenerator<Row> {
    for await (const batch of inBatches())
      for (const row of 'columns' in batch ? rowsOf(batch) : batch) yield row;
  }
  return { [Symbol.asyncIterator]: Object.assign(rows, { inBatches }) };
}

function rowsOf({ length, columns }: ColumnBatch): Row[] {
  const [makeRow, values] = [rowMaker(Object.keys(columns)), Object.values(columns)];
  return Array.from({ length }, (_, index) => makeRow((place) => values[place]?.[index]));
}
