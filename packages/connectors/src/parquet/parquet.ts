import type { ObjectSource } from '@red/core';
import { checkInput } from '@red/core/internal';
import { type FileInput, inputFile } from '../files/file-input.js';
import { emptyRow } from '../values/row-maker.js';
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
  const given = checkInput(parquetOptionsSchema, options, 'The options of parquet()');
  const file = inputFile(input, given.fileName);
  let header: readonly string[] = [];
  let checksum = '';
  return {
    fileName: file.name,
    valueFormat: { dateFormat: given.dateFormat, timeZone: given.timeZone },
    header: () => header,
    checksum: () => checksum,
    async *[Symbol.asyncIterator](): AsyncGenerator<ParquetRow> {
      // Only programs that read Parquet load its library.
      const { openParquet } = await import('./open-parquet.js');
      const opened = await openParquet(file, given);
      ({ header, checksum } = opened);
      const empty = emptyRow(header);
      for await (const { rows, columns } of opened.groups) {
        for (let index = 0; index < rows; index++) {
          const row = { ...empty };
          for (const { name, values, convert } of columns) {
            const value = values[index];
            if (value !== null && value !== undefined) row[name] = convert ? convert(value) : value;
          }
          yield row;
        }
      }
    },
  };
}
