import type { ObjectSource } from '@red/core';
import { type FileInput, fileWithOptions } from '../files/file-input.js';
import { batchedRows } from '../values/batched-rows.js';
import { type ParquetOptions, parquetOptionsSchema } from './parquet-options.js';

/** A row of a Parquet file. Decimals, 64-bit integers and times are exact text. */
export type ParquetRow = Record<string, unknown>;

/**
 * Reads a Parquet file, one row group at a time. Nothing is opened until it is read.
 *
 * @example await historise(db, customer, parquet('customers.parquet'));
 */
export function parquet(
  input: FileInput,
  options: ParquetOptions = {},
): ObjectSource & AsyncIterable<ParquetRow> {
  const file = fileWithOptions('parquet', input, parquetOptionsSchema, options);
  let header: readonly string[] = [];
  let checksum = '';
  return {
    fileName: file.fileName,
    valueFormat: {
      dateFormat: file.dateFormat,
      timeZone: file.timeZone,
      formats: file.formats,
      hasTypedNumbers: true,
    },
    header: () => header,
    checksum: () => checksum,
    ...batchedRows(async function* () {
      // Only programs that read Parquet load its library.
      const { openParquet, parquetFailure } = await import('./open-parquet.js');
      const opened = await openParquet(file);
      ({ header, checksum } = opened);
      try {
        yield* opened.batches;
      } catch (error) {
        throw parquetFailure(error, file);
      }
    }),
  };
}
